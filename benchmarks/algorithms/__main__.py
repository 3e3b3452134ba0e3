"""Accuracy and speed of every algorithm, in one process with no services."""

import os
import platform
import re
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from benchmarks.algorithms.measurements import elec2_accuracy, elec2_speed, weka_differences
from benchmarks.algorithms.running import KEPT, Table
from benchmarks.algorithms.spam import spam
from benchmarks.algorithms.text import algorithms, bags_on_tags, hidden_accuracy, hidden_speed

PAGE = Path(__file__).resolve().parents[2] / "docs" / "algorithms.md"


def machine() -> Table:
    yield "system", "processor", "cores", "Python"
    about = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    yield (
        platform.system(),
        name[1] if name else platform.machine(),
        str(os.cpu_count()),
        platform.python_version(),
    )


def markdown(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


def put(name: str, rows: Sequence[Sequence[str]]) -> None:
    """Replace the table between its two markers."""
    before, opening, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
    table, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise click.ClickException(f"{PAGE} has no markers for {name}")
    held = {cells[0]: cells for cells in (line[2:-2].split(" | ") for line in table.splitlines())}
    rows = [
        [held.get(row[0], row)[at] if cell == KEPT else cell for at, cell in enumerate(row)] for row in rows
    ]
    PAGE.write_text(before + opening + markdown(rows) + closing + after, "utf-8")


TIMED = {each.__name__: each for each in [machine, algorithms, hidden_speed, bags_on_tags, elec2_speed]}
TABLES = TIMED | {each.__name__: each for each in [hidden_accuracy, elec2_accuracy, weka_differences, spam]}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--speed", is_flag=True, help="Measure the speeds only.")
@click.option("--write", is_flag=True, help="Put the tables into docs/algorithms.md.")
def main(names: tuple[str, ...], speed: bool, write: bool) -> None:
    tables = TABLES | {"algorithms": partial(algorithms, speed_only=speed)}
    for name in names or (TIMED if speed else TABLES):
        start = time.monotonic()
        rows = list(tables[name]())
        click.echo(f"{name} took {time.monotonic() - start:.0f} s", err=True)
        click.echo(markdown(rows))
        if write:
            put(name, rows)


if __name__ == "__main__":
    main()
