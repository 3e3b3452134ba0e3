"""Notes, bad rows and progress on standard error, and tables and JSON on standard output."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

import click
import msgspec

from streambayes.errors import BadRecord, Cause
from streambayes.files.report import Report
from streambayes.files.settings import Reading

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from streambayes.models.classes import Roster

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_PATIENCE = 0.5
"""Work that is done sooner gets no bar."""


def plain(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def size(count: int) -> str:
    """A number of bytes."""
    power = min(max(count.bit_length() - 1, 10) // 10, 3)
    return f"{count / 1024**power:,.1f} {'KMG'[power - 1]}iB"


def by_size(roster: "Roster") -> dict[str, int]:
    """Class → its samples, the largest first."""
    return dict(sorted(zip(roster.spellings, roster.samples, strict=True), key=lambda pair: -pair[1]))


def advice(report: Report, paths: Sequence[str], reading: Reading) -> str:
    """A sentence to append when every row was bad, if their faults point to a missing flag."""
    if report.causes & {Cause.NO_CLASS, Cause.NO_FEATURES, Cause.UNKNOWN_ID}:
        return ". Fields with other names need a mapping, such as --map class=label --map text=content"
    if Cause.MALFORMED in report.causes and "-" in paths and not reading.format:
        return ". Standard input is JSON Lines unless you add --format csv, --format text or another"
    return ""


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_table(titles: Sequence[str], rows: Iterable[Iterable[str | float]]) -> None:
    """Text goes to the left of its column, and numbers to the right."""
    values = [list(row) for row in rows]
    lines = [list(titles), *([_cell(value) for value in row] for row in values)]
    left = [isinstance(value, str) for value in (values[0] if values else titles)]
    click.echo("\n".join(aligned(lines, left)))


def aligned(lines: Sequence[Sequence[str]], left: Sequence[bool]) -> list[str]:
    """Cells in columns, each to the left or to the right. Wide characters count double."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, to_left: bool) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if to_left else gap + cell

    return ["  ".join(map(padded, line, widths, left)).rstrip() for line in lines]


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return plain(value)
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


class Terminal(Report):
    """Leaving `with` takes the bar away. There is a bar only on a terminal."""

    def __init__(self, *, bar: bool = True) -> None:
        super().__init__()
        self._wants_bar = bar and sys.stderr.isatty()
        self._started = time.monotonic()
        self._bar: tuple[Progress, TaskID] | None = None
        self._noted: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar[0].stop()
            self._bar = None

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._say(text)

    def bad(self, place: str, error: BadRecord) -> None:
        super().bad(place, error)
        self._say(f"{place}: {error.reason}")

    def progress(self, what: str, done: int, total: int | None) -> None:
        if not self._wants_bar or time.monotonic() - self._started < _PATIENCE:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.start()
            self._bar = bar, bar.add_task(what, total=total)
        bar, task = self._bar
        if bar.tasks[0].description != what:
            bar.reset(task, description=what)
        bar.update(task, completed=done, total=total)

    def _say(self, text: str) -> None:
        if self._bar:
            self._bar[0].console.out(plain(text), highlight=False)
        else:
            click.echo(plain(text), err=True)
