"""Child processes that live in a temporary folder and end with their `with` block."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from signal import SIGCONT, SIGTERM
from typing import Self

from streambayes.errors import StreambayesError

LOOPBACK = "127.0.0.1"

# Below the ephemeral range, so that no outgoing connection takes a port while its server restarts.
_unused_ports = iter(random.SystemRandom().sample(range(20_000, 32_000), 12_000))


def free_port() -> int:
    """A loopback port that is free now and that this process has not handed out before."""
    for port in _unused_ports:
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port
    raise ProcessFailed("No loopback port from 20000 to 31999 is free.")


class ProcessFailed(StreambayesError):
    """A child process did not do what was waited for. The message ends with its log."""


class Process(ABC):
    """Starts on entering the block; is killed, and its folder removed, on leaving.

    In between it can be stopped and started again. The folder and the log carry over.
    """

    folder: Path

    def __init__(self, name: str, env: Mapping[str, str] | None = None) -> None:
        self.name = name
        self.env = dict(env or {})
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str]:
        """Puts what the process needs into its folder and returns the command. Runs before every start."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="streambayes-"))
        (self.folder / "log").touch()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        return self._started().pid

    def start(self) -> None:
        if self.running:
            raise ProcessFailed(f"{self.name} is already running.")
        with (self.folder / "log").open("ab") as log:
            self._child = subprocess.Popen(
                self.prepare(), stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | self.env
            )

    def signal(self, number: int) -> None:
        self._started().send_signal(number)

    def wait(self, timeout: float = 30) -> int:
        """Waits for the process to end and returns its exit code."""
        try:
            return self._started().wait(timeout)
        except subprocess.TimeoutExpired:
            raise self._failure(f"was still running after {timeout:g} s") from None

    def stop(self, timeout: float = 30) -> int:
        """Sends SIGTERM, waking the process if it is suspended, and returns its exit code."""
        self.signal(SIGTERM)
        self.signal(SIGCONT)
        return self.wait(timeout)

    def kill(self) -> None:
        """Sends SIGKILL and returns once the process is gone."""
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    def log(self) -> str:
        """Standard output and standard error of every run so far."""
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace")

    def wait_until(self, done: Callable[[], object], goal: str, timeout: float) -> None:
        """Blocks until `done()` is true. Fails at once if the process ends first."""
        deadline = time.monotonic() + timeout
        while not done():
            if not self.running:
                raise self._failure(f"exited with code {self.wait()} and did not {goal}")
            if time.monotonic() > deadline:
                raise self._failure(f"did not {goal} in {timeout:g} s")
            time.sleep(0.02)

    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None:
            raise ProcessFailed(f"{self.name} was never started: use it in a `with` block.")
        return self._child

    def _failure(self, what: str) -> ProcessFailed:
        return ProcessFailed(f"{self.name} {what}. Its log ends:\n{self.log()[-6000:]}")


class Server(Process):
    """A process with a loopback port, whose `start` blocks until it logs `ready_line`."""

    ready_line: str

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"

    def start(self) -> None:
        earlier = len(self.log())
        super().start()
        self.wait_until(lambda: self.ready_line in self.log()[earlier:], "start", timeout=120)
