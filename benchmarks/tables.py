"""A benchmark is a function that yields a table. This prints it, and puts it into its page of figures."""

import os
import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

HERE = Path(__file__).resolve().parent

Table = Iterator[Sequence[str]]
"""The header, then the rows."""
KEPT = "…"
"""A cell that was not measured, and stays as the page has it."""


def machine() -> Table:
    yield "system", "processor", "cores", "Python"
    about = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    processor = name[1] if name else platform.machine()
    yield platform.system(), processor, str(os.cpu_count()), platform.python_version()


def show(name: str, benchmark: Callable[[], Table], page: Path | None) -> None:
    """Run a benchmark. In the page, its table replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    start, rows = time.monotonic(), list(benchmark())
    click.echo(f"{name} ({time.monotonic() - start:.0f} s)\n\n{_markdown(rows)}")
    if page:
        before, opening, rest = page.read_text("utf-8").partition(f"<!-- {name} -->\n")
        table, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise click.ClickException(f"{page} has no markers for {name}")
        held = {cells[0]: cells for cells in (line[2:-2].split(" | ") for line in table.splitlines())}
        rows = [
            [held.get(row[0], row)[at] if cell == KEPT else cell for at, cell in enumerate(row)]
            for row in rows
        ]
        page.write_text(before + opening + _markdown(rows) + closing + after, "utf-8")


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


def progress(text: str) -> None:
    click.echo(text, err=True)


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def rate(records: float, seconds: float = 1) -> str:
    """To three digits, which is more than a rerun repeats."""
    return f"{float(f'{records / seconds:.3g}'):,.0f}"
