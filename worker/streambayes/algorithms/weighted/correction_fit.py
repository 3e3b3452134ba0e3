"""Fits the correction to `weighted`'s scores. S is a sample's score without its own counts, and s the scale.

    o_c = 0.1 · ln softmax(s · S)_c
    R_c = the SVM for class c on z, with the offsets o_c
    F_c = trust · o_c + z · (R_c + D_c)         and the probabilities are softmax(t · F)

D repairs the samples that R leaves wrong. Held-out samples choose the trust, t, and how much D may do.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
lazy from scipy.special import log_softmax

from streambayes.algorithms.weighted import svm
from streambayes.algorithms.weighted.calibration import HeldOut
from streambayes.algorithms.weighted.training_set import TrainingSet
from streambayes.compiled import Floats, Ints

WEIGHTS, REPAIR_WEIGHTS = 750_000, 250_000
"""The most that R and D keep."""
_LEAST_WEIGHT = 0.02
_OFFSET = 0.1
_COST, _REPAIR_COST = 0.5, 10
_RIVALS, _REPAIR_RIVALS = 7, 2
"""A sample counts for its own class and against its likeliest others, so many classes add little time."""
_TRUSTS = 8, 5, 3, 2, 1.5, 1
_MARGIN = 0.2
_BUDGETS = math.inf, 0.1, 0.03, 0.01, 0
_TOLERANCE = 0.005
"""The accuracy that repairs may cost. Repairing a quarter of wrong labels would cost 13 points."""
_FOLDS, _FOLD_ENTRIES = 5, 600_000
"""A small set has every fifth held out in turn, and a large one a single fifth."""
_HELD_OUT, _HELD_OUT_CELLS = 5_000, 2_000_000


class Fitted(NamedTuple):
    """The log odds are gain · s · S + z · weights."""

    gain: float
    weights: sparse.csr_array
    accuracy: float
    held_out: int


class _Pairs(NamedTuple):
    """Some samples, with a value for a few classes each. A sample's own class comes first."""

    rows: Ints
    classes: Ints
    values: Floats

    def where(self, kept: np.ndarray) -> _Pairs:
        return _Pairs(self.rows[kept], self.classes[kept], self.values[kept])

    def highest(self, rivals: int) -> _Pairs:
        """Keep the own class, and so many others."""
        ranks = np.pad(
            1 + np.argsort(-self.values[:, 1:], axis=1, kind="stable")[:, :rivals], ((0, 0), (1, 0))
        )
        classes = np.take_along_axis(self.classes, ranks, 1)
        return _Pairs(self.rows, classes, np.take_along_axis(self.values, ranks, 1))

    def by_class(self, width: int) -> Iterator[tuple[Ints, Ints]]:
        """For each class, the places where it stands."""
        ends = np.cumsum(np.bincount(self.classes.ravel(), minlength=width))
        for places in np.split(np.argsort(self.classes, axis=None, kind="stable"), ends[:-1]):
            yield np.divmod(places, self.classes.shape[1])


class Corrector:
    def __init__(
        self, samples: TrainingSet, design: svm.Design, scale: float, go_on: Callable[[], object]
    ) -> None:
        self._samples, self._design, self._scale, self._go_on = samples, design, scale, go_on
        self._width, rows = len(samples.classes), np.arange(len(samples))
        folds = max(_FOLD_ENTRIES // samples.entries, 1)
        self._held = rows[rows % _FOLDS < folds][: min(_HELD_OUT, 1 + _HELD_OUT_CELLS // self._width)]
        pairs, held_out = [], []
        for page, logs, usable in samples.scores(rows, go_on):
            offsets, held = self._offsets_of(logs), np.isin(page, self._held)
            classes = (samples.columns[page, None] + np.arange(self._width)) % self._width
            pairs.append(_Pairs(page, classes, np.take_along_axis(offsets, classes, 1)).highest(_RIVALS))
            held_out.append((offsets[held], usable[held]))
        self._offsets = _Pairs(*map(np.concatenate, zip(*pairs, strict=True)))
        self._held_offsets, self._usable = map(np.concatenate, zip(*held_out, strict=True))

    def fit(self) -> Fitted:
        folds = [self._held[self._held % _FOLDS == fold] for fold in np.unique(self._held % _FOLDS)]
        others = [self._offsets.where(~np.isin(self._offsets.rows, fold)) for fold in folds]
        solved = [self._solve(each, _COST, WEIGHTS, _LEAST_WEIGHT) for each in others]
        products = self._held_products(folds, solved)

        def calibrated(trust: float, products: Floats) -> tuple[HeldOut, float]:
            logs = trust * self._held_offsets + products
            held = HeldOut(logs[self._usable], self._samples.columns[self._held[self._usable]])
            self._go_on()
            return held, held.scale(1 / (trust * _OFFSET + 0.15))

        trust = min(_TRUSTS, key=lambda trust: HeldOut.brier_score(*calibrated(trust, products)))
        unrepaired, unit = calibrated(trust, products)
        shortfalls = [self._shortfalls(*each, trust) for each in zip(others, solved, strict=True)]
        for budget in _BUDGETS:
            repairs = [self._repair(each, budget / unit**2) for each in shortfalls]
            held, temperature = calibrated(trust, products + self._held_products(folds, repairs))
            if held.right() >= unrepaired.right() - _TOLERANCE * len(self._held):
                break

        weights = self._solve(self._offsets, _COST, WEIGHTS, _LEAST_WEIGHT)
        weights += self._repair(self._shortfalls(self._offsets, weights, trust), budget / unit**2)
        gain, count = temperature * trust * _OFFSET, len(self._held)
        return Fitted(gain, temperature * weights.tocsr(), held.right() / count, count)

    def _shortfalls(self, offsets: _Pairs, weights: sparse.csc_array, trust: float) -> _Pairs:
        """By how much each sample, asked again, falls short of leading its nearest rivals by the margin."""
        products = np.zeros(offsets.values.shape)
        for (at, rank), column in zip(offsets.by_class(self._width), self._columns(weights), strict=True):
            products[at, rank] = svm.products(self._design, offsets.rows[at], column)
        scores = trust * offsets.values + products
        # Its own counts will help it, which need only be worked out where it falls short without them.
        doubtful = offsets.rows[scores[:, 0] - scores[:, 1:].max(axis=1) < _MARGIN]
        for page, logs, _ in self._samples.scores(doubtful, self._go_on, left_out=False):
            at = np.searchsorted(offsets.rows, page)
            scores[at] = (
                trust * np.take_along_axis(self._offsets_of(logs), offsets.classes[at], 1) + products[at]
            )
        return offsets._replace(values=_MARGIN + scores - scores[:, :1]).highest(_REPAIR_RIVALS)

    def _repair(self, shortfalls: _Pairs, budget: float) -> sparse.csc_array:
        """The least weights that make up the shortfalls, cheapest first, and keep the other samples right."""
        prices = np.square(shortfalls.values[:, 1].clip(0)) / self._design.squares[shortfalls.rows]
        cheapest = np.argsort(prices, kind="stable")
        granted = shortfalls.where(np.sort(cheapest[prices[cheapest].cumsum() <= budget * len(prices)]))
        lift = granted.values[:, 1:2] / 2  # of its own class; each rival must fall by the rest
        offsets = np.hstack([1 - lift, granted.values[:, 1:] - lift - 1])
        return self._solve(granted._replace(values=offsets), _REPAIR_COST, REPAIR_WEIGHTS, 0)

    def _solve(self, offsets: _Pairs, cost: float, most: int, least: float) -> sparse.csc_array:
        """Columns of z by classes, with only the `most` largest weights above `least`."""
        parts: list[tuple[Ints, np.ndarray]] = []
        for at, rank in offsets.by_class(self._width):
            rows, signs = offsets.rows[at], np.where(rank, -1.0, 1.0)
            problem = svm.Problem(
                rows, signs, offsets.values[at, rank], cost * self._samples.importance[rows]
            )
            weights = svm.solve(self._design, problem, self._go_on)
            parts.append((kept := np.flatnonzero(np.abs(weights) > least), weights[kept]))
            if sum(len(kept) for kept, _ in parts) > (most if len(parts) == self._width else 2 * most):
                sizes = np.abs(np.concatenate([values for _, values in parts]))
                least = np.partition(sizes, -most - 1)[-most - 1]
                parts = [(kept[abs(values) > least], values[abs(values) > least]) for kept, values in parts]
        kept, values = map(np.concatenate, zip(*parts, strict=True))
        starts = np.cumsum([0, *(len(own) for own, _ in parts)])
        return sparse.csc_array((values, kept, starts), (self._design.width, self._width))

    def _held_products(self, folds: list[Ints], solved: list[sparse.csc_array]) -> Floats:
        """z · R for the held-out samples, each with the weights of its fold."""
        products = np.zeros(self._held_offsets.shape)
        for fold, weights in zip(folds, solved, strict=True):
            own = [svm.products(self._design, fold, column) for column in self._columns(weights)]
            products[np.searchsorted(self._held, fold)] = np.transpose(own)
        return products

    def _columns(self, weights: sparse.csc_array) -> Iterator[np.ndarray]:
        for column in range(self._width):
            yield weights[:, column : column + 1].toarray().ravel()
            self._go_on()

    def _offsets_of(self, logs: Floats) -> Floats:
        offsets: Floats = _OFFSET * log_softmax(self._scale * logs, axis=1)
        return offsets
