"""A linear SVM for one class, with a squared hinge loss and an offset for each sample.

Dual coordinate descent, after Hsieh, Chang, Lin, Keerthi and Sundararajan (2008).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Floats, Ints, compiled, in_place
from streambayes.text.matrices import run

PASSES = 5


class Design(NamedTuple):
    """Samples by columns. Narrow numbers, since reading them is most of the work."""

    starts: Ints
    columns: np.ndarray
    values: np.ndarray
    squares: Floats
    """‖z‖² of each sample."""
    width: int


class Problem(NamedTuple):
    """The samples that count for one class, in the order in which they are visited."""

    rows: Ints
    signs: Floats
    offsets: Floats
    costs: Floats


def solve(design: Design, problem: Problem, go_on: Callable[[], object]) -> np.ndarray:
    """The R that minimises ½‖R‖² + Σ cost · max(0, 1 − sign · (offset + z · R))², near enough."""
    weights, duals = np.zeros(design.width, np.float32), np.zeros(len(problem.rows))
    for _ in range(PASSES):
        _descend(design, problem, duals, weights)
        go_on()
    return weights


@compiled
def products(design: Design, rows: Ints, weights: np.ndarray) -> Floats:
    """z · R for some samples."""
    sums = np.empty(len(rows))
    for at, row in enumerate(rows):
        sums[at] = _product(design, row, weights)
    return sums


@in_place
def _descend(design: Design, problem: Problem, duals: Floats, weights: np.ndarray) -> None:
    for at, row in enumerate(problem.rows):
        sign, slack = problem.signs[at], 0.5 / problem.costs[at]
        gradient = sign * (problem.offsets[at] + _product(design, row, weights)) - 1 + slack * duals[at]
        step = max(-gradient / (design.squares[row] + slack), -duals[at])
        if step:
            duals[at] += step
            signed = np.float32(sign * step)
            for entry in run(design.starts, row):
                weights[design.columns[entry]] += signed * design.values[entry]


@in_place
def _product(design: Design, row: int, weights: np.ndarray) -> float:
    """Two sums, so that one addition need not wait for the last. Their order is fixed, unlike fast math's."""
    entry, end = np.uint64(design.starts[row]), np.uint64(design.starts[row + 1])
    even = odd = np.float32(0)
    while entry + np.uint64(1) < end:
        even += design.values[entry] * weights[design.columns[entry]]
        odd += design.values[entry + np.uint64(1)] * weights[design.columns[entry + np.uint64(1)]]
        entry += np.uint64(2)
    if entry < end:
        even += design.values[entry] * weights[design.columns[entry]]
    return float(even + odd)
