"""Naive Bayes for tables of nominal and numeric attributes, as Weka's NaiveBayesUpdateable defines it."""

import math

import numpy as np

from streambayes.algorithms.multinomial import Multinomial
from streambayes.algorithms.tabular.attribute_values import LogLikelihoods, NumericValues
from streambayes.algorithms.tabular.base import Tabular
from streambayes.algorithms.tabular.histogram import ValueCounts
from streambayes.algorithms.tabular.slots import Slots
from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, grown
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.settings import Settings
from streambayes.text.matrices import distinct

_FLOOR = 1e-75
_LEAST_DEVIATION = 1 / 6
_REACH = 20
"""Deviations past which a bell curve adds nothing to a sum that is above the floor."""


class Mixed(Tabular):
    """A measurement's factor is the mass that a class's curve has over its step.

    The curve is one normal distribution, or with the kernel estimator the mean of one at each value seen.
    A class with no value for an attribute borrows the curve of all classes together. Words and tags are
    scored as by `multinomial`. All lengths here are in steps, so the precision is 1.
    """

    word_algorithm = Multinomial

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self._slots = Slots(self.width + 1)  # the last column is all classes together
        # Σ N, Σ N·v and Σ N·v² as Python's integers, which neither overflow, cancel nor depend on order.
        self._moments = np.zeros((1, 3), object)
        self._curves = np.zeros((1, 2))  # mean and deviation, which is 0 with no values

    def update_numbers(self, cells: Cells, sign: int) -> Flags:
        own = self.numbers.select(cells)
        if self.settings.scoring.estimator == "normal":
            self._add_moments(cells.only(own), sign)
        return own

    def log_likelihoods(self, numbers: NumericValues) -> LogLikelihoods:
        estimate = self._normal if self.settings.scoring.estimator == "normal" else self._kernel
        masses, known = estimate(numbers)
        return LogLikelihoods(np.log(np.maximum(masses, _FLOOR)), known)

    def _add_moments(self, cells: Cells, sign: int) -> None:
        owners = cells.spread(self.numbers.owners[cells.features])
        steps = cells.spread(np.array(list(map(int, self.numbers.steps[cells.features].tolist())), object))
        weights = (sign * cells.thousandths).astype(object)
        moments = np.stack([weights, weights * steps, weights * steps * steps], axis=1)
        own, places = distinct(self._slots.add(owners, cells.columns))
        sums, attributes = np.zeros((len(own), 3), object), np.zeros(len(own), np.int32)
        np.add.at(sums, places, moments)
        attributes[places] = owners
        pooled = self._slots.add(attributes, self.width)
        self._moments = grown(self._moments, len(self._slots))
        self._curves = grown(self._curves, len(self._slots))
        for slots in own, pooled:
            np.add.at(self._moments, slots, sums)
            self._curves[slots] = _curves(self._moments[slots])

    def _normal(self, numbers: NumericValues) -> tuple[Floats, Flags]:
        slots = self._slots.table(self.numbers.find(numbers.attributes))
        known = self._curves[slots[:, -1], 1] > 0
        return _normal_masses(numbers.steps, numbers.owners, slots, self._curves), known[numbers.owners]

    def _kernel(self, numbers: NumericValues) -> tuple[Floats, Flags]:
        bars = self.numbers.bars(numbers.attributes)
        masses = _kernel_masses(numbers.steps, numbers.starts, bars, self.width)
        return masses, bars.known[numbers.owners]


def _curves(moments: np.ndarray) -> Floats:
    """Mean and population deviation, from rows of moments."""
    count, total, squares = moments.T
    divisor = np.maximum(count, 1)
    variance = ((count * squares - total * total) / (divisor * divisor)).astype(np.float64)
    deviation = np.maximum(np.sqrt(variance), _LEAST_DEVIATION) * (count > 0)
    return np.stack([(total / divisor).astype(np.float64), deviation], axis=1)


@compiled
def _mass(distance: float, deviation: float) -> float:
    """What a normal curve has over a step this far from its mean."""
    z, width = abs(distance) / deviation, 1 / deviation
    if width < 1e-4:  # the two tails would cancel, as they do for timestamps, so expand around the middle
        if z > 2 * _REACH:
            return 0.0
        return width * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * (1 + width * width * (z * z - 1) / 24)
    return (math.erfc((z - width / 2) / math.sqrt(2)) - math.erfc((z + width / 2) / math.sqrt(2))) / 2


@compiled
def _normal_masses(steps: Floats, owners: Ints, slots: Indices, curves: Floats) -> Floats:
    masses = np.ones((len(steps), slots.shape[1] - 1))
    for at, owner in enumerate(owners):
        for column in range(masses.shape[1]):
            slot = slots[owner, column] if curves[slots[owner, column], 1] else slots[owner, -1]
            if curves[slot, 1]:
                masses[at, column] = _mass(steps[at] - curves[slot, 0], curves[slot, 1])
    return masses


@compiled
def _kernel_masses(steps: Floats, bounds: Ints, bars: ValueCounts, width: int) -> Floats:
    """Attribute a is asked about `steps[bounds[a] : bounds[a + 1]]`."""
    starts, values, (_, cell_starts, columns, thousandths) = bars
    masses = np.ones((len(steps), width))
    for attribute in np.flatnonzero(np.diff(starts)):
        first, end = starts[attribute], starts[attribute + 1]
        asked = slice(bounds[attribute], bounds[attribute + 1])
        cells = slice(cell_starts[first], cell_starts[end])
        means = np.repeat(values[first:end], np.diff(cell_starts[first : end + 1]))
        weights, order = thousandths[cells] / UNIT, np.argsort(columns[cells], kind="mergesort")
        ends = np.searchsorted(columns[cells][order], np.arange(width + 1))
        if not np.diff(ends).all():
            masses[asked] = _mean_masses(steps[asked], means, weights)[:, None]
        for column in np.flatnonzero(np.diff(ends)):
            own = order[ends[column] : ends[column + 1]]
            masses[asked, column] = _mean_masses(steps[asked], means[own], weights[own])
    return masses


@compiled
def _mean_masses(steps: Floats, means: Floats, weights: Floats) -> Floats:
    """What the weighted mean of a curve at each of `means`, which rise, has over each step."""
    masses, total = np.zeros(len(steps)), weights.sum()
    deviation = max((means[-1] - means[0]) / math.sqrt(total), _LEAST_DEVIATION)
    reach = _REACH * deviation + 1
    for at, step in enumerate(steps):
        near = np.searchsorted(means, step - reach)
        while near < len(means) and means[near] <= step + reach:
            masses[at] += weights[near] * _mass(step - means[near], deviation)
            near += 1
    masses /= total
    return masses
