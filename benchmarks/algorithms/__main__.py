"""Accuracy and speed of every algorithm, in one process with no services."""

import os
import platform
import re
import time
from pathlib import Path

import click

from benchmarks.algorithms.measurements import elec2_accuracy, elec2_speed, weka_differences
from benchmarks.algorithms.running import Table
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


def markdown(rows: Table) -> str:
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


TIMED = [machine, algorithms, hidden_speed, bags_on_tags, elec2_speed]
TABLES = {each.__name__: each for each in [*TIMED, hidden_accuracy, elec2_accuracy, weka_differences, spam]}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--speed", is_flag=True, help="Only the tables that hold a speed.")
@click.option("--write", is_flag=True, help="Put the tables into docs/algorithms.md.")
def main(names: tuple[str, ...], speed: bool, write: bool) -> None:
    for name in names or ([each.__name__ for each in TIMED] if speed else TABLES):
        start = time.monotonic()
        text = markdown(TABLES[name]())
        click.echo(f"{name} ({time.monotonic() - start:.0f} s)\n\n{text}")
        if write:
            before, opening, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
            _, closing, after = rest.partition(f"<!-- /{name} -->")
            if not closing:
                raise click.ClickException(f"{PAGE} has no markers for {name}")
            PAGE.write_text(before + opening + text + closing + after)


if __name__ == "__main__":
    main()
