"""A reverse proxy on loopback that serves a server under a path prefix, which it strips."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx

PREFIX = "/tools/vicinal"
_OF_ONE_HOP = {"connection", "content-length", "transfer-encoding"}


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, headers = self.path.removeprefix(PREFIX), self.headers.items()
        answer = self.server.behind.request(self.command, path, headers=headers, content=body)
        self.send_response_only(answer.status_code)
        for name, value in answer.headers.items():
            if name not in _OF_ONE_HOP:
                self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(answer.content)

    do_GET = do_POST = do_PUT = do_DELETE = forward


@contextmanager
def proxied(server):
    """The server's address behind the proxy, without a slash at its end."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy,
        httpx.Client(base_url=server.url, timeout=120, verify=False) as proxy.behind,
    ):
        proxy.socket.listen(128)  # A page asks for dozens of modules at once.
        Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        finally:
            proxy.shutdown()
