"""A loopback proxy before a real server, which fails in the ways that a network does."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx

from vicinal import Client


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.path)
        mishap = self.server.mishaps.pop(0) if self.server.mishaps else None
        if isinstance(mishap, tuple):
            return self.answer(*mishap, b"<h1>Sorry</h1>")
        url, headers = self.server.behind + self.path, dict(self.headers)
        answer = httpx.request(self.command, url, headers=headers, content=body, verify=False)
        if mishap != "lose the answer":
            self.answer(answer.status_code, {}, answer.content)
        return None

    def answer(self, status, headers, content):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def relayed(client, *mishaps):
    """A client whose first requests meet these mishaps, and the list of the paths that it asks."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as relay:
        relay.behind, relay.mishaps, relay.seen = client.connection.url, list(mishaps), []
        Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{relay.server_port}"
        try:
            with Client(url, client.connection.api_key, retries=2) as unlucky:
                yield unlucky, relay.seen
        finally:
            relay.shutdown()
