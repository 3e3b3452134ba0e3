"""Where the marks of the HTML report's charts go. The template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streambayes.evaluation.metrics import Confusion, Figures
from streambayes.evaluation.report import EvaluationReport, percent

MOST_CLASSES = 60
"""In a heat map. A larger one could not be read."""
_FEWEST_ANSWERS = 10


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def place(self, value: float) -> float:
        """From 0 at `low` to 1 at `high`."""
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class Mark(NamedTuple):
    x: float
    y: float
    tip: str
    radius: float = 2.5
    firm: bool = True
    """Otherwise it rests on too few answers, and the line leaves it out."""


class Chart(NamedTuple):
    title: str
    caption: str
    x: Axis
    y: Axis
    lines: list[list[Mark]]
    """One for each algorithm."""
    guide: tuple[float, float] | None = None
    """The heights at which a dashed line starts and ends."""


class HeatRow(NamedTuple):
    name: str
    samples: int
    counts: list[int]
    """For each class shown, then for the rest if some are not shown, then for abstentions."""


class HeatMap(NamedTuple):
    rows: list[HeatRow]
    hidden: int
    """How many classes are not shown."""


def charts(report: EvaluationReport) -> list[Chart]:
    return [_learning_curve(report), _reliability(report.algorithms), _coverage(report.algorithms)]


def heat_map(confusion: Confusion) -> HeatMap:
    matrix = np.array(confusion.matrix)
    samples = matrix.sum(axis=1) + confusion.abstained
    shown = np.sort(np.argsort(-samples, kind="stable")[:MOST_CLASSES])
    hidden = len(matrix) - len(shown)
    rest = [matrix.sum(axis=1) - matrix[:, shown].sum(axis=1)] if hidden else []
    counts = np.column_stack([matrix[:, shown], *rest, confusion.abstained])
    rows = [HeatRow(confusion.classes[row], int(samples[row]), counts[row].tolist()) for row in shown]
    return HeatMap(rows, hidden)


def _learning_curve(report: EvaluationReport) -> Chart:
    lines = [
        [
            Mark(point.samples, point.accuracy, f"{percent(point.accuracy)} at {point.samples:,} samples")
            for point in figures.learning_curve
        ]
        for figures in report.algorithms
    ]
    sizes = [mark.x for mark in lines[0]]
    if report.step is not None:
        caption = "Accuracy over successive stretches of the stream. A dip is drift, or a new class."
        ticks = [step * _round_step(sizes[-1] / 5) for step in range(6)]
        x = Axis("Samples seen", 0, sizes[-1], {tick: f"{tick:,}" for tick in ticks if tick <= sizes[-1]})
    else:
        caption = "Accuracy after learning a random part of the training samples"
        caption += " of the first fold." if report.algorithms[0].fold_accuracies else "."
        caption += " If it is still rising, more samples will help."
        labels = {size: f"{size:,}" for size in sizes[::-2]}
        x = Axis("Samples learned", min(sizes[0], sizes[-1] / 2), sizes[-1], labels, logarithmic=True)
    return Chart("Learning curve", caption, x, _accuracy_axis("Accuracy", lines), lines)


def _reliability(algorithms: Sequence[Figures]) -> Chart:
    largest = max((bin_.samples for figures in algorithms for bin_ in figures.reliability), default=1)
    lines = [
        [
            Mark(
                bin_.probability,
                bin_.accuracy,
                f"{bin_.samples:,} answers at {percent(bin_.probability)}: {percent(bin_.accuracy)} right",
                2 + 5 * math.sqrt(bin_.samples / largest),
                bin_.samples >= _FEWEST_ANSWERS,
            )
            for bin_ in figures.reliability
        ]
        for figures in algorithms
    ]
    caption = (
        "Below the dashed line, the model is too sure of itself. "
        f"A larger dot stands for more answers, and a hollow one for fewer than {_FEWEST_ANSWERS}."
    )
    return Chart(
        "Reliability", caption, _share_axis("Stated probability"), _share_axis("Right"), lines, (0, 1)
    )


def _coverage(algorithms: Sequence[Figures]) -> Chart:
    lines = [
        [
            Mark(
                row.coverage,
                row.accuracy,
                f"at {row.min_probability:g}: {percent(row.coverage)} answered, {percent(row.accuracy)} right",
            )
            for row in figures.coverage
            if row.accuracy is not None
        ]
        for figures in algorithms
    ]
    x = _share_axis("Answered", min((mark.x for line in lines for mark in line), default=0))
    caption = (
        "A higher minimum probability gives fewer answers, and better ones. The table below has the values."
    )
    return Chart("Coverage against accuracy", caption, x, _accuracy_axis("Right, of those", lines), lines)


def _accuracy_axis(title: str, lines: list[list[Mark]]) -> Axis:
    return _share_axis(title, min((mark.y for line in lines for mark in line), default=0))


def _share_axis(title: str, lowest: float = 0) -> Axis:
    """Up to 100%, in round steps from `lowest` or below."""
    step = _round_step(20 * (1 - lowest))
    start = min(100 * lowest // step * step, 100 - step)
    return Axis(title, start / 100, 1, {tick / 100: f"{tick}%" for tick in range(int(start), 101, step)})


def _round_step(least: float) -> int:
    power: int = 10 ** math.floor(math.log10(max(least, 1)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
