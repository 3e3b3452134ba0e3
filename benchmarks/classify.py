"""Articles a second from Kafka to Kafka, by one process: streambayes, its peers and a bare echo."""

import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import DataSet
from benchmarks.harness import (
    PATIENCE,
    RUNS,
    Services,
    Topic,
    Work,
    answering,
    learn,
    median_cpu,
    median_rate,
    services,
)
from benchmarks.peers import ECHO, PEERS
from benchmarks.peers.environments import PeerProcess, timed
from benchmarks.tables import Table, percent, progress, rate
from streambayes.demo.processes import Process
from tests.services.topics import follow

OURS = "streambayes"
CONTENDERS = [OURS, *PEERS, ECHO]
_MODEL = "benchmark"
_MEGABYTES, _MOST_ARTICLES = 400, 1_200_000
_PEER_BATCH_MEGABYTES, _PEER_BATCH_ARTICLES = 8, 10_000


class Figures(NamedTuple):
    runs: list[Work]
    accuracy: float | None


def compare(data: DataSet, names: Sequence[str]) -> dict[str, Figures]:
    """Every contender reads the same topic. They take turns, so that a noisy minute falls on all alike."""
    total = min(data.articles_in(_MEGABYTES), _MOST_ARTICLES)
    figures: dict[str, Figures] = {}
    with services() as on, tempfile.TemporaryDirectory() as models:
        Topic(on.kafka, f"{_MODEL}.articles").fill(data.articles(total))
        results = Topic(on.kafka, f"{_MODEL}.results")
        processes = {name: _train(name, data, on, Path(models, name)) for name in names}
        for name in [*names] * RUNS:
            work = answering(processes[name](), results, total)
            progress(f"{data.name}: {name}, {work.records:,} in {work.seconds:.1f} s")
            if name not in figures:
                figures[name] = Figures([], None if name == ECHO else _accuracy(data, results, work.records))
            figures[name].runs.append(work)
    return figures


def table(sets: dict[str, dict[str, Figures]]) -> Table:
    yield "set", "contender", "articles/s", "CPU µs each", "accuracy, %", "× fastest peer", "% of echo"
    for data, figures in sets.items():
        rates = {name: median_rate(runs) for name, (runs, _) in figures.items()}
        fastest_peer = max((each for name, each in rates.items() if name in PEERS), default=None)
        for name, (runs, accuracy) in figures.items():
            yield (
                data if name == next(iter(figures)) else "",
                name,
                rate(rates[name]),
                median_cpu(runs),
                "" if accuracy is None else percent(accuracy),
                f"**{rates[name] / fastest_peer:.1f}**" if name == OURS and fastest_peer else "",
                f"{100 * rates[name] / rates[ECHO]:.0f}" if name != ECHO and ECHO in rates else "",
            )


def _train(name: str, data: DataSet, on: Services, folder: Path) -> Callable[[], Process]:
    """Trains a contender, and returns the way to make a process that classifies with it."""
    if name == OURS:
        learn(on, _MODEL, data.train)
        return lambda: on.worker(_MODEL, "classifier")
    if name in PEERS:
        folder.mkdir()
        timed(name, "train", data.train, data.language, folder)
    batch = min(_PEER_BATCH_ARTICLES, data.articles_in(_PEER_BATCH_MEGABYTES))
    return lambda: PeerProcess(name, on.kafka, _MODEL, data.language, folder, batch)


def _accuracy(data: DataSet, results: Topic, count: int) -> float:
    with closing(follow(results.kafka, results.name, PATIENCE)) as messages:
        return data.accuracy(json.loads(message.value()) for message in islice(messages, count))
