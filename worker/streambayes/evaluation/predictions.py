"""What a model said of test samples, beside the truth."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from streambayes.compiled import Flags, Floats, Ints
from streambayes.model.classes import class_of
from streambayes.model.results import UNLIKELY, Answers

NO_CLASS = -1


class Predictions(NamedTuple):
    """One entry a test sample. A class is its number in the evaluation's list of classes."""

    truth: Ints
    best: Ints
    """The answer if there were no minimum probability, or `NO_CLASS`."""
    probability: Floats
    """That of `best`."""
    answered: Flags
    reasons: Counter[str]
    """Why the others got no class."""

    @classmethod
    def of(cls, truth: Ints, answers: Answers, numbers: Mapping[str, int]) -> Self:
        columns, probabilities = answers.best(1)
        best = np.array([numbers[class_of(spelling)] for spelling in answers.classes])[columns[:, 0]]
        answered = np.ones(len(truth), np.bool_)
        for row, reason in answers.declined.items():
            answered[row] = False
            if reason != UNLIKELY:
                best[row] = NO_CLASS
        return cls(truth, best, probabilities[:, 0], answered, Counter(answers.declined.values()))

    @classmethod
    def declined(cls, truth: Ints, reason: str) -> Self:
        size = len(truth)
        return cls(
            truth, np.full(size, NO_CLASS), np.zeros(size), np.zeros(size, np.bool_), Counter([reason] * size)
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        truth, best, probability, answered, reasons = zip(*parts, strict=True)
        return cls(
            np.concatenate(truth),
            np.concatenate(best),
            np.concatenate(probability),
            np.concatenate(answered),
            Counter(reason for counted in reasons for reason in counted.elements()),
        )

    @property
    def right(self) -> Flags:
        """An abstention is wrong."""
        right: Flags = self.answered & (self.best == self.truth)
        return right

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())
