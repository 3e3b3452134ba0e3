"""Articles a second from Kafka to Kafka, by one process: streambayes, its peers and a bare echo."""

import json
import os
import platform
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from statistics import median

import click
from rich.console import Console
from rich.table import Column, Table

from benchmarks.datasets import LANGUAGES, DataSet
from benchmarks.harness import PATIENCE, Services, Topic, Work, learn, passing_groups, services, steady_state
from benchmarks.peers import ECHO, PEERS, peer
from benchmarks.peers.loop import PeerProcess
from streambayes.demo.processes import Process
from tests.data import SHARED_DATA
from tests.services.topics import follow
from tests.services.workers import Worker

OURS = "streambayes"
CONTENDERS = [OURS, ECHO, *PEERS]
MODEL = "benchmark"
PEER_BATCH_MEGABYTES = 8
PEER_BATCH_ARTICLES = 10_000


@dataclass(frozen=True)
class Figures:
    """One contender on one data set. Rates and times are medians; a ratio is None without its base."""

    contender: str
    articles_a_second: float
    cpu_microseconds: float
    accuracy: float | None
    times_fastest_peer: float | None
    share_of_echo: float | None
    runs: list[Work]


def train(name: str, data: DataSet, on: Services, folder: Path) -> Callable[[], Process]:
    """Trains a contender, and returns the way to make a process that classifies with it."""
    if name == OURS:
        learn(on, MODEL, data.train)
        return lambda: Worker(on.kafka, on.redis_url, MODEL, "classifier")
    if name in PEERS:
        folder.mkdir()
        peer(name).train(data.train, data.language, folder)
    batch = min(PEER_BATCH_ARTICLES, data.articles_in(PEER_BATCH_MEGABYTES))
    return lambda: PeerProcess(name, on.kafka, MODEL, data.language, folder, batch)


def run(process: Process, results: Topic, total: int, seconds: float) -> tuple[Work, int]:
    """One pass over the articles: its steady state, and how many results it left in the topic."""
    results.clear()
    earlier = results.written()
    with passing_groups(results.kafka), process:
        work = steady_state(process, lambda: results.written() - earlier, total, seconds)
        process.stop(PATIENCE)
    return work, results.written() - earlier


def accuracy(data: DataSet, results: Topic, count: int) -> float:
    with closing(follow(results.kafka, results.name, PATIENCE)) as messages:
        return data.accuracy(json.loads(message.value()) for message in islice(messages, count))


def compare(data: DataSet, names: list[str], runs: int, megabytes: float, seconds: float) -> list[Figures]:
    """Every contender reads the same topic. They take turns, so that a noisy minute falls on all alike."""
    total = data.articles_in(megabytes)
    work: dict[str, list[Work]] = {name: [] for name in names}
    accuracies = {}
    with services() as on, tempfile.TemporaryDirectory() as models:
        click.echo(f"{data.name}: writing {total:,} articles, then training", err=True)
        Topic(on.kafka, f"{MODEL}.articles").fill(data.articles(total))
        results = Topic(on.kafka, f"{MODEL}.results")
        processes = {name: train(name, data, on, Path(models, name)) for name in names}
        for name in names * runs:
            done, answered = run(processes[name](), results, total, seconds)
            work[name].append(done)
            click.echo(f"{data.name}: {name}, {done.records:,} in {done.seconds:.1f} s", err=True)
            if name != ECHO and name not in accuracies:
                accuracies[name] = accuracy(data, results, answered)
    return summarise(work, accuracies)


def summarise(work: dict[str, list[Work]], accuracies: dict[str, float]) -> list[Figures]:
    rates = {name: median(each.records / each.seconds for each in runs) for name, runs in work.items()}
    fastest_peer = max((rate for name, rate in rates.items() if name in PEERS), default=None)
    return [
        Figures(
            contender=name,
            articles_a_second=rates[name],
            cpu_microseconds=median(1e6 * each.cpu_seconds / each.records for each in runs),
            accuracy=accuracies.get(name),
            times_fastest_peer=rates[name] / fastest_peer if fastest_peer else None,
            share_of_echo=rates[name] / rates[ECHO] if ECHO in rates else None,
            runs=runs,
        )
        for name, runs in work.items()
    ]


def table(title: str, rows: list[Figures]) -> Table:
    columns = {
        "articles_a_second": ("articles/s", ",.0f"),
        "cpu_microseconds": ("CPU µs each", ",.1f"),
        "accuracy": ("accuracy", ".1%"),
        "times_fastest_peer": ("× best peer", ".2f"),
        "share_of_echo": ("of echo", ".0%"),
    }
    shown = Table(title, *(Column(heading, justify="right") for heading, _ in columns.values()))
    for row in rows:
        cells = ((getattr(row, field), style) for field, (_, style) in columns.items())
        shown.add_row(
            row.contender, *("" if value is None else format(value, style) for value, style in cells)
        )
    return shown


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--set", "sets", type=click.Choice(list(LANGUAGES)), multiple=True, default=list(LANGUAGES))
@click.option("--contender", "names", type=click.Choice(CONTENDERS), multiple=True, default=CONTENDERS)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=SHARED_DATA,
    help="Holds en/NAME.train.jsonl.gz, zh/NAME.test.jsonl.gz and so on.",
)
@click.option("--runs", type=click.IntRange(1), default=3, help="Runs to take the median of.")
@click.option("--megabytes", type=click.FloatRange(1), default=400, help="Text in each set's stream.")
@click.option("--seconds", type=click.FloatRange(1), default=8, help="The longest that one run is timed.")
@click.option("--json", "report", type=click.Path(dir_okay=False, path_type=Path), help="Also write here.")
def main(
    sets: tuple[str, ...],
    names: tuple[str, ...],
    data: Path,
    runs: int,
    megabytes: float,
    seconds: float,
    report: Path | None,
) -> None:
    machine = {"platform": platform.platform(), "cores": os.cpu_count(), "python": platform.python_version()}
    figures = {}
    for name in sets:
        rows = compare(DataSet.read(data, name), list(names), runs, megabytes, seconds)
        Console().print(table(name, rows))
        figures[name] = list(map(asdict, rows))
        if report:
            report.write_text(json.dumps({"machine": machine, "sets": figures}, indent=2) + "\n")


if __name__ == "__main__":
    main()
