"""Notes, bad rows and progress on standard error."""

import sys
import time
from collections.abc import Sequence
from typing import Self

import click
lazy from rich.console import Console
lazy from rich.progress import Progress, TaskID

from streambayes.cli.printing import plain
from streambayes.errors import BadRecord, Cause
from streambayes.files.report import Report
from streambayes.files.settings import Reading

_PATIENCE = 0.5
"""Work that is done sooner gets no bar."""


def advice(report: Report, paths: Sequence[str], reading: Reading) -> str:
    """A sentence to append when every row was bad, if their faults point to a missing flag."""
    if report.causes & {Cause.NO_CLASS, Cause.NO_FEATURES, Cause.UNKNOWN_ID}:
        return ". Fields with other names need a mapping, such as --map class=label --map text=content"
    if Cause.MALFORMED in report.causes and "-" in paths and not reading.format:
        return ". Standard input is JSON Lines unless you add --format csv, --format text or another"
    return ""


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
