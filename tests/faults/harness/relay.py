"""The network between the workers and Redis, where a request can be held up and a reply can be lost."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from socketserver import ThreadingTCPServer

from streambayes.demo.processes import LOOPBACK, free_port

COMMIT = b"#!lua\n"
"""In each commit that stores a sample."""
FEED_READ = b"\r\nXREAD\r\n"
PATIENCE = 240


class Network(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._ports: dict[int, int] = {}
        self._hold: tuple[bytes, threading.Event, threading.Event] | None = None
        self._reply_lost = threading.Event()
        self._reply_lost.set()

    def relay(self, port: int, *, sentinel: bool = False) -> str:
        """An address that leads to this port. A sentinel's replies name the relays in place of the servers."""
        self._ports[port] = free_port()
        server = ThreadingTCPServer(
            (LOOPBACK, self._ports[port]), lambda client, *_: self._serve(client, port, sentinel)
        )
        server.daemon_threads = True
        threading.Thread(target=self.enter_context(server).serve_forever, args=[0.1], daemon=True).start()
        self.callback(server.shutdown)
        return f"{LOOPBACK}:{self._ports[port]}"

    @contextmanager
    def holding(self, sign: bytes) -> Iterator[threading.Event]:
        """Requests that contain `sign` wait for the block's end, and then reach whichever server has the port.

        The event is set once one is waiting.
        """
        self._hold = _, waiting, released = sign, threading.Event(), threading.Event()
        try:
            yield waiting
        finally:
            self._hold = None
            released.set()

    def lose_a_reply(self) -> None:
        """Blocks until a commit has landed and its connection was cut in place of the reply."""
        self._reply_lost.clear()
        assert self._reply_lost.wait(PATIENCE), "no commit landed"

    def _serve(self, client: socket.socket, port: int, sentinel: bool) -> None:
        with suppress(OSError), ExitStack() as stack:
            server, committing = stack.enter_context(_connect(port)), False
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (ready := select.select([server, client], [], [])[0][0]).recv(1 << 20):
                if ready is client:
                    if (hold := self._hold) and hold[0] in data:
                        hold[1].set()
                        hold[2].wait()
                        server = stack.enter_context(_connect(port))
                    committing = committing or COMMIT in data
                    server.sendall(data)
                elif committing and data.endswith(b"\r\nok\r\n") and not self._reply_lost.is_set():
                    self._reply_lost.set()
                    return
                else:
                    committing = False
                    client.sendall(self._renamed(data) if sentinel else data)

    def _renamed(self, reply: bytes) -> bytes:
        for real, relayed in self._ports.items():
            reply = reply.replace(b"port\r\n$5\r\n%d" % real, b"port\r\n$5\r\n%d" % relayed)
        return reply


def _connect(port: int) -> socket.socket:
    server = socket.create_connection((LOOPBACK, port))
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server
