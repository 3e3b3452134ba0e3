"""The product, run as its users run it: in processes of its own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

from prometheus_client.parser import text_string_to_metric_families

from streambayes.demo.processes import LOOPBACK, Process, free_port
from tests.services.forking import Fork, can_fork
from tests.services.waiting import eventually

__all__ = ["Worker", "eventually", "streambayes"]

COMMAND = (sys.executable, "-m", "streambayes")
CHECK_INTERVAL = 0.5
SLOW_CHECKS = "--check-interval", 3
"""The default, for tests of backing off, and of what must not wait for the next check."""


def in_new_interpreter(
    *args: object, env: Mapping[str, str] | None = None, input: str | None = None, timeout: float = 180
) -> subprocess.CompletedProcess[str]:
    """Runs one command to its end, whatever its exit code."""
    return subprocess.run(
        [*COMMAND, *map(str, args)],
        env=os.environ | dict(env or {}),
        input=input or "",
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )


def streambayes(
    *args: object, env: Mapping[str, str] | None = None, input: str | None = None, timeout: float = 180
) -> subprocess.CompletedProcess[str]:
    """The same, in a fork where that will do."""
    if input or not can_fork(env or {}):
        return in_new_interpreter(*args, env=env, input=input, timeout=timeout)
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        fork = Fork(list(map(str, args)), env or {}, *streams)
        try:
            code = fork.wait(timeout)
        finally:
            fork.kill()
        return subprocess.CompletedProcess(args, code, *(path.read_text("utf-8") for path in streams))


class PlainWorker(Process):
    """`streambayes run` in a new interpreter, with `args` added. Entering the block does not wait for it."""

    def __init__(
        self,
        kafka: str,
        redis_url: str,
        model: str,
        role: str = "both",
        *args: object,
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(f"The worker ({role})", env)
        self.port = free_port()
        self.args = ["--kafka", kafka, "--redis", redis_url, "--model", model, "--role", role, *args]

    def prepare(self) -> list[str]:
        return [*COMMAND, "run", "--metrics-port", str(self.port), *map(str, self.args)]

    def wait_ready(self, timeout: float = 120) -> Self:
        """Blocks until /readyz says so. A first start includes compiling."""
        self.wait_until(self.is_ready, "become ready", timeout)
        return self

    def is_ready(self) -> bool:
        try:
            return self.get("/readyz")[0] == 200
        except OSError, HTTPException:
            return False

    def get(self, path: str) -> tuple[int, str]:
        """The status and body of one of the worker's pages."""
        connection = HTTPConnection(LOOPBACK, self.port, timeout=10)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metrics(self) -> list:
        """Every series on /metrics, each with `name`, `labels` and `value`."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [series for family in families for series in family.samples]

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have this name and at least these labels."""
        named = (series for series in self.metrics() if series.name == name)
        return sum(series.value for series in named if labels.items() <= series.labels.items())


class Worker(PlainWorker):
    """One that keeps tests short: it is a fork where that will do, and checks often unless `args` say not to."""

    def start(self) -> None:
        self.env.setdefault("STREAMBAYES_CHECK_INTERVAL", str(CHECK_INTERVAL))
        if self.running or not can_fork(self.env):
            super().start()
        else:
            log = self.folder / "log"
            self._child = Fork(self.prepare()[len(COMMAND) :], self.env, log, log)
