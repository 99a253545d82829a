"""A failover in which the old host says nothing at all."""

import ctypes
import selectors
import socket
import struct
import time
from contextlib import closing, suppress
from threading import Thread

from tests.api.caller import Api, expect
from tests.faults.support import cloud, until_answered
from tests.processes import Server

_SO_ATTACH_FILTER = 26


class Host:
    """A way to the database that can fall silent: it drops every packet, and closes nothing."""

    def __init__(self, port):
        self._listener, self._target = socket.create_server(("127.0.0.1", 0)), ("127.0.0.1", port)
        self.port, self._ends = self._listener.getsockname()[1], {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._is_open = True
        self._relay = Thread(target=self._pass_on)
        self._relay.start()

    def _pass_on(self):
        while self._is_open:
            for ready, _ in self._selector.select(0.05):
                if (end := ready.fileobj) is self._listener:
                    near, far = end.accept()[0], socket.create_connection(self._target)
                    self._ends |= {near: far, far: near}
                    for each in (near, far):
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        self._selector.register(each, selectors.EVENT_READ)
                    continue
                with suppress(OSError):
                    if data := end.recv(2**16):
                        self._ends[end].sendall(data)
                        continue
                    self._ends[end].shutdown(socket.SHUT_WR)
                self._selector.unregister(end)

    def fall_silent(self):
        self._is_open = False
        self._relay.join()
        drop_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
        for end in (self._listener, *self._ends):
            program = struct.pack("HP", 1, ctypes.addressof(drop_all))
            end.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)

    def close(self):
        self.fall_silent()
        for end in (self._listener, *self._ends):
            end.close()


def seconds_to_resume(cluster):
    """Those until a request is answered, and until a new job has ended, once a host is silent."""
    with closing(Host(cluster.port)) as first:
        hosts = f"127.0.0.1:{first.port},127.0.0.1:{cluster.port}"
        url = (direct := cluster.new_database()).replace(f"127.0.0.1:{cluster.port}", hosts)
        with Server(url) as server:
            server.database_url = direct
            with Api(server) as api:
                api.upload("rows", cloud(300))
                api.run("rows", "edit")
                first.fall_silent()
                began = time.monotonic()
                expect(until_answered(lambda: api.get("/v1/datasets/rows")), 200)
                answered = time.monotonic() - began
                job = expect(until_answered(lambda: api.start("rows", "edit")), 202)
                assert (
                    until_answered(lambda: api.get(f"/v1/jobs/{job['id']}?wait=60")).json()["state"]
                    == "succeeded"
                )
                return answered, time.monotonic() - began
