"""Accuracy and speed of every algorithm, in one process with no services."""

from functools import partial

import click

from benchmarks.algorithms.measurements import elec2_accuracy, elec2_speed, weka_differences
from benchmarks.algorithms.spam import spam
from benchmarks.algorithms.text import algorithms, bags_on_tags, hidden_accuracy, hidden_speed
from benchmarks.tables import HERE, machine, show

TIMED = {each.__name__: each for each in [machine, algorithms, hidden_speed, bags_on_tags, elec2_speed]}
TABLES = TIMED | {each.__name__: each for each in [hidden_accuracy, elec2_accuracy, weka_differences, spam]}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--speed", is_flag=True, help="Measure the speeds only.")
@click.option("--write", is_flag=True, help="Put the tables into benchmarks/algorithms/README.md.")
def main(names: tuple[str, ...], speed: bool, write: bool) -> None:
    tables = TABLES | {"algorithms": partial(algorithms, speed_only=speed)}
    for name in names or (TIMED if speed else TABLES):
        show(name, tables[name], HERE / "algorithms" / "README.md" if write else None)


if __name__ == "__main__":
    main()
