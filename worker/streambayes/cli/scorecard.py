"""An evaluation's report, laid out for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len, set_cell_size

from streambayes.cli.printing import aligned, plain
from streambayes.evaluation.metrics import Confusion, Figures, commonest_mistakes
from streambayes.evaluation.report import EvaluationReport, percent

_PROSE, _NAME = 100, 32
"""Widths."""
_MATRIX_CLASSES = 15
"""With more, the commonest mistakes stand in for the confusion matrix."""


def scorecard(report: EvaluationReport) -> str:
    """The summary comes last, where it is still on the screen when the command ends."""
    names = [figures.algorithm for figures in report.algorithms]
    blocks = [block for figures in report.algorithms for block in _details(figures)]
    coverage = [
        [least, *(f"{percent(row.coverage):>8}  {percent(row.accuracy):>6}" for row in rows)]
        for least, rows in report.coverage()
    ]
    blocks += [
        _table(
            ["Coverage against accuracy", *names],
            [["--min-probability", *["answered   right"] * len(names)], *coverage],
        ),
        [_bold(f"Evaluation of {plain(report.file)}"), *textwrap.wrap(report.description, _PROSE)],
        _table(["", *names], [[title, *cells] for title, cells in report.summary()]),
        [line for text in (report.baselines(), *report.notes) for line in textwrap.wrap(text, _PROSE)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks)


def _details(figures: Figures) -> Iterator[list[str]]:
    yield _table(
        [f"Classes under {figures.algorithm}", "tested", "precision", "recall", "F1"],
        [
            [_name(name), f"{one.samples:,}", *map(percent, (one.precision, one.recall, one.f1))]
            for name, one in figures.classes.items()
        ],
    )
    if len(figures.classes) <= _MATRIX_CLASSES:
        yield _matrix(figures.confusion)
    elif mistakes := commonest_mistakes(figures.confusion):
        rows = [[_name(truth), _name(answer), f"{count:,}"] for truth, answer, count in mistakes]
        yield _table(["Commonest mistakes", "taken for", "samples"], rows, names=2)
    if figures.abstention_reasons:
        yield [f"No answer for {count:,}: {plain(why)}." for why, count in figures.abstention_reasons.items()]


def _matrix(confusion: Confusion) -> list[str]:
    numbers = [str(number) for number in range(1, len(confusion.classes) + 1)]
    rows = [
        [
            f"{number:>{len(numbers[-1])}} {_name(name)}",
            *(str(count or ".") for count in (*counts, abstained)),
        ]
        for number, name, counts, abstained in zip(
            numbers, confusion.classes, confusion.matrix, confusion.abstained, strict=True
        )
    ]
    return _table(["True class, by answer", *numbers, "none"], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], names: int = 1) -> list[str]:
    """The first columns hold `names`, and the rest figures."""
    titles, *lines = aligned([header, *rows], [column < names for column in range(len(header))])
    return [_bold(titles), *lines]


def _name(name: str) -> str:
    """Cut in the middle, since the names of a hierarchy differ at their ends."""
    name = plain(name)
    if cell_len(name) <= _NAME:
        return name
    tail = set_cell_size(name[::-1], _NAME // 2)[::-1]
    return f"{set_cell_size(name, _NAME // 2 - 1).rstrip()}…{tail.lstrip()}"


def _bold(text: str) -> str:
    return click.style(text, bold=True)
