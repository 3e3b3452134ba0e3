"""A peer's learning, as a process of its own. It reads samples as JSON, and prints the seconds of each run."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.peers import peer


def durations(work: Callable[[], object], runs: int) -> Iterator[float]:
    for _ in range(runs):
        start = time.perf_counter()
        work()
        yield time.perf_counter() - start


def main(name: str, function: str, language: str, folder: str, runs: str) -> None:
    learn, samples = getattr(peer(name), function), json.load(sys.stdin.buffer)
    print(*durations(lambda: learn(samples, language, Path(folder)), int(runs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
