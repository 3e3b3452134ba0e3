"""Commands in processes of their own that start at once, as forks of one that has loaded the product.

A new interpreter spends seconds on imports and compiled loops, and the tests start hundreds.
"""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from streambayes.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["__main__", __name__, "tests.services.preload"], on_error="fail")


def can_fork(env: Mapping[str, str]) -> bool:
    """Whether these variables are all the product's. Others may be read as the interpreter starts."""
    return all(name.startswith("STREAMBAYES_") for name in env)


class Fork:
    """`streambayes ARGS`, appending its output to files. It has the methods of `Popen` that `Process` calls."""

    def __init__(self, args: Sequence[str], env: Mapping[str, str], stdout: Path, stderr: Path) -> None:
        self._process = _CONTEXT.Process(
            target=_run, args=(list(args), os.environ | env, stdout, stderr), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("streambayes", timeout)
        return self.poll()

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self) -> None:
        self._process.kill()


def _run(args: list[str], env: Mapping[str, str], stdout: Path, stderr: Path) -> None:
    os.environ.clear()
    os.environ.update(env)
    for stream, path in (sys.stdout, stdout), (sys.stderr, stderr):
        with path.open("ab") as file:
            os.dup2(file.fileno(), stream.fileno())
    main(args, "streambayes")
