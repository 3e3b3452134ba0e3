"""The product, run as its users run it: in processes of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException
from typing import Self

from prometheus_client.parser import text_string_to_metric_families

from streambayes.demo.processes import LOOPBACK, Process, free_port
from tests.services.waiting import eventually

__all__ = ["Worker", "eventually", "streambayes"]

COMMAND = (sys.executable, "-m", "streambayes")


def streambayes(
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


class Worker(Process):
    """`streambayes run`, with `args` added. Entering the block does not wait for it to be ready."""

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
