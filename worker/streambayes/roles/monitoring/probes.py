"""The worker's three pages: /metrics, /healthz and /readyz."""

import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler

from streambayes.errors import Misconfigured

log = logging.getLogger(__name__)

Probe = Callable[[], list[str]]
"""Gives whatever is wrong."""


@contextmanager
def serve_probes(
    host: str, port: int, registry: CollectorRegistry, health: Probe, readiness: Probe
) -> Iterator[int]:
    """Serve in the background, and give the port."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif probe := {"/healthz": health, "/readyz": readiness}.get(path):
                problems = probe()
                self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK)
                self.send_header("Content-Type", "text/plain; charset=utf-8")
                self.end_headers()
                self.wfile.write("".join(f"{line}\n" for line in problems or ["ok"]).encode())
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, request: object, client_address: object) -> None:
            """A client that has given up is no news. The library would print a traceback among the log's lines."""
            if not isinstance(sys.exception(), ConnectionError):
                log.exception("a page could not be served")

    Handler.registry = registry
    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise Misconfigured(
            f"cannot serve metrics on {host}:{port}: {error.strerror}. Choose another --metrics-port, or 0 for any"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.2], name="probes", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
