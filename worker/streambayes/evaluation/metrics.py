"""From predictions to figures. Every share is from 0 to 1, and None where it would be 0 ÷ 0."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from msgspec import Struct

from streambayes.compiled import Flags, Floats, Ints
from streambayes.evaluation.predictions import NO_CLASS, Predictions

BINS = 10
THRESHOLDS = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)
_Z_95 = 1.959963984540054


class ClassFigures(Struct):
    samples: int
    precision: float | None
    recall: float | None
    f1: float | None


class Confusion(Struct):
    classes: list[str]
    matrix: list[list[int]]
    """A row for each true class, and a column for each answer."""
    abstained: list[int]
    """For each true class."""


class Bin(Struct):
    """The answers whose probability is above `low` and at most `high`."""

    low: float
    high: float
    samples: int
    probability: float
    accuracy: float


class Coverage(Struct):
    """The share of samples that a minimum probability leaves answered, and the accuracy of those answers."""

    min_probability: float
    coverage: float
    accuracy: float | None


class Point(Struct):
    """The accuracy after learning this many samples."""

    samples: int
    accuracy: float


class Figures(Struct, kw_only=True):
    """How one algorithm did."""

    algorithm: str
    accuracy: float
    accuracy_interval: tuple[float, float]
    macro_f1: float
    calibration_error: float | None
    abstentions: int
    abstention_reasons: dict[str, int]
    classes: dict[str, ClassFigures]
    confusion: Confusion
    reliability: list[Bin]
    coverage: list[Coverage]
    learning_curve: list[Point] = []
    fold_accuracies: list[float] = []


def measure(algorithm: str, predictions: Predictions, classes: Sequence[str]) -> Figures:
    tested, accuracy = len(predictions.truth), predictions.accuracy
    table = _confusion(predictions, len(classes))
    per_class = {name: _class_figures(table, number) for number, name in enumerate(classes)}
    # The minimum probability is ignored here, since these are the figures to choose it by.
    offered = predictions.best != NO_CLASS
    probability, right = predictions.probability[offered], (predictions.best == predictions.truth)[offered]
    bins = _reliability(probability, right)
    gaps = sum(bin_.samples * abs(bin_.accuracy - bin_.probability) for bin_ in bins)
    return Figures(
        algorithm=algorithm,
        accuracy=accuracy,
        accuracy_interval=_wilson_interval(accuracy, tested),
        macro_f1=fmean(figures.f1 for figures in per_class.values() if figures.f1 is not None),
        calibration_error=_share(gaps, len(right)),
        abstentions=predictions.reasons.total(),
        abstention_reasons=dict(predictions.reasons.most_common()),
        classes=per_class,
        confusion=Confusion(list(classes), table[:, :-1].tolist(), table[:, -1].tolist()),
        reliability=bins,
        coverage=[_coverage(least, right[probability >= least], tested) for least in THRESHOLDS],
    )


def commonest_mistakes(confusion: Confusion, most: int = 10) -> list[tuple[str, str, int]]:
    """True class, answer and count."""
    wrong = np.array(confusion.matrix)
    np.fill_diagonal(wrong, 0)
    cells = sorted(np.argwhere(wrong).tolist(), key=lambda cell: -wrong[*cell])[:most]
    return [
        (confusion.classes[row], confusion.classes[column], int(wrong[row, column])) for row, column in cells
    ]


def _confusion(predictions: Predictions, size: int) -> Ints:
    """The last column holds the abstentions."""
    answers = np.where(predictions.answered, predictions.best, size)
    cells = np.bincount(predictions.truth * (size + 1) + answers, minlength=size * (size + 1))
    return cells.reshape(size, size + 1)


def _class_figures(table: Ints, number: int) -> ClassFigures:
    right = int(table[number, number])
    samples, answers = int(table[number].sum()), int(table[:, number].sum())
    return ClassFigures(
        samples, _share(right, answers), _share(right, samples), _share(2 * right, samples + answers)
    )


def _reliability(probability: Floats, right: Flags) -> list[Bin]:
    edges = np.linspace(0, 1, BINS + 1)
    numbers = np.searchsorted(edges[1:-1], probability)
    return [
        Bin(
            number / BINS,
            (number + 1) / BINS,
            int(inside.sum()),
            float(probability[inside].mean()),
            float(right[inside].mean()),
        )
        for number in range(BINS)
        if (inside := numbers == number).any()
    ]


def _coverage(least: float, right: Flags, tested: int) -> Coverage:
    return Coverage(least, len(right) / tested, _share(int(right.sum()), len(right)))


def _wilson_interval(share: float, size: int) -> tuple[float, float]:
    pull = _Z_95**2 / size
    middle, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (middle - reach) / (1 + pull)), min(1.0, (middle + reach) / (1 + pull))


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
