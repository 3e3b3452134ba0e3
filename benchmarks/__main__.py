"""Runs the benchmarks that benchmarks/README.md reports, on a new Apache Kafka and Redis. With no name, all."""

import click

from benchmarks import learn
from benchmarks.chart import chart
from benchmarks.classify import CONTENDERS, compare, table
from benchmarks.commands import files, interfaces, start_up, upkeep
from benchmarks.datasets import LANGUAGES, OTHERS, DataSet
from benchmarks.growth import growth
from benchmarks.harness import median_rate
from benchmarks.large import large
from benchmarks.latency import latency
from benchmarks.memory import memory
from benchmarks.peers import ECHO
from benchmarks.replicas import replicas
from benchmarks.tables import HERE, Table, machine, show
from benchmarks.topics import topics

_PLAIN = [machine, latency, large, growth, start_up, memory, replicas, topics, interfaces, files, upkeep]
_NAMES = ["classifying", "learning", "in_memory", *(each.__name__ for each in _PLAIN)]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(_NAMES))
@click.option(
    "--set", "sets", type=click.Choice([*LANGUAGES, *OTHERS]), multiple=True, default=list(LANGUAGES)
)
@click.option("--contender", "contenders", type=click.Choice(CONTENDERS), multiple=True, default=CONTENDERS)
@click.option("--write", is_flag=True, help="Put the tables and the chart into benchmarks/.")
def main(names: tuple[str, ...], sets: tuple[str, ...], contenders: tuple[str, ...], write: bool) -> None:
    def classifying() -> Table:
        figures = {name: compare(DataSet.read(name), contenders) for name in sets}
        if write:
            rates = {
                data: {name: median_rate(each.runs) for name, each in rows.items() if name != ECHO}
                for data, rows in figures.items()
            }
            (HERE / "speed.svg").write_text(chart(rates))
        return table(figures)

    def learning() -> Table:
        return learn.live(sets)

    def in_memory() -> Table:
        return learn.in_memory(sets)

    benchmarks = {each.__name__: each for each in [classifying, learning, in_memory, *_PLAIN]}
    for name in names or _NAMES:
        show(name, benchmarks[name], HERE / "README.md" if write else None)


if __name__ == "__main__":
    main()
