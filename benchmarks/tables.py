"""A benchmark is a function that yields a table. This prints it, and puts it into its page of the docs."""

import os
import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

DOCS = Path(__file__).resolve().parents[1] / "docs"

Table = Iterator[Sequence[str]]
"""The header, then the rows."""


def machine() -> Table:
    yield "system", "processor", "cores", "Python"
    about = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    processor = name[1] if name else platform.machine()
    yield platform.system(), processor, str(os.cpu_count()), platform.python_version()


def show(benchmark: Callable[[], Table], page: Path | None) -> None:
    """Run a benchmark. In the page, its table replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    name, start = benchmark.__name__, time.monotonic()
    header, *body = benchmark()
    text = "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])
    click.echo(f"{name} ({time.monotonic() - start:.0f} s)\n\n{text}")
    if page:
        before, opening, rest = page.read_text().partition(f"<!-- {name} -->\n")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise click.ClickException(f"{page} has no markers for {name}")
        page.write_text(before + opening + text + closing + after)


def progress(text: str) -> None:
    click.echo(text, err=True)


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def rate(records: float, seconds: float = 1) -> str:
    """To three digits, which is more than a rerun repeats."""
    return f"{float(f'{records / seconds:.3g}'):,.0f}"
