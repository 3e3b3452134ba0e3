"""Makes probabilities mean what they say, from the scores of samples that had no part in those scores."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize_scalar

from streambayes.compiled import Floats, Ints
from streambayes.model.results import softmax

_REACH = math.log(1_000)
"""A scale is sought within a factor of a thousand of where it starts."""


class HeldOut(NamedTuple):
    logs: Floats
    """Samples by columns."""
    columns: Ints
    """The column of each sample's own class."""

    def right(self) -> int:
        return int((self.logs.argmax(axis=1) == self.columns).sum())

    def brier_score(self, scale: float) -> float:
        """The summed squared error of the probabilities. A few wrong labels sway it less than log loss."""
        errors = softmax(scale * self.logs)
        errors[np.arange(len(errors)), self.columns] -= 1
        return float(np.square(errors).sum())

    def scale(self, initial: float) -> float:
        """The s that minimises the summed log loss + 2 · ln²(s / initial), to four digits."""
        below = self.logs - self.logs.max(axis=1, keepdims=True)
        own = below[np.arange(len(below)), self.columns].sum()

        def loss(stretch: float) -> float:
            scale = initial * math.exp(stretch)
            return float(2 * stretch**2 + np.log(np.exp(scale * below).sum(axis=1)).sum() - scale * own)

        stretch = minimize_scalar(loss, bounds=(-_REACH, _REACH), method="bounded").x
        return float(f"{initial * math.exp(stretch):.4g}")
