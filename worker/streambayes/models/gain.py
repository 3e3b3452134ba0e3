"""Gain ratios: how much a word's presence says about the class, for how much there is to say about it."""

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.models.counts import UNIT, Cells

ROUNDING = 1e-9
"""Gain ratios that are closer than this are equal."""

_FIXED_POINT = 2.0**36
_TABLED = 1 << 16


class GainRatios:
    """GR(t) = (H(class) − H(class | t present or absent)) / H(t present or absent), at given class sizes.

    Every commit moves the class sizes and so every ratio. To make a pass over the vocabulary cheap, an
    entropy is written as sums of x · ln x, which is looked up where x is a whole number of samples.
    """

    def __init__(self) -> None:
        whole = UNIT * np.arange(_TABLED, dtype=np.float64)
        self._table = whole * np.log(np.maximum(whole, 1))

    def of(self, holding: Cells, sizes: Floats) -> Floats:
        """`holding` has the weight of each class's samples that hold each word."""
        return _ratios(*holding[1:], np.rint(sizes * UNIT).astype(np.int64), self._table)


def exact_sum(ratios: Floats) -> float:
    """A sum that is the same in any order, since replicas number their words differently."""
    return int(np.rint(ratios * _FIXED_POINT).astype(np.int64).sum()) / _FIXED_POINT


@compiled
def _ratios(starts: Ints, columns: Indices, holding: Ints, sizes: Ints, table: Floats) -> Floats:
    def x_ln_x(x: int) -> float:
        whole = np.uint64(x) // np.uint64(UNIT)
        return float(table[whole] if whole * UNIT == x and whole < _TABLED else x * np.log(max(x, 1)))

    everything = sizes.sum()
    of_all, of_sizes = x_ln_x(everything), np.array([x_ln_x(size) for size in sizes])
    ratios = np.zeros(len(starts) - 1)
    for word in range(len(ratios)):
        present, within_classes = 0, 0.0
        for cell in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
            column, held = np.uint32(columns[cell]), holding[cell]
            present += held
            within_classes += of_sizes[column] - x_ln_x(held) - x_ln_x(sizes[column] - held)
        if 0 < present < everything:
            # The gain is also H(t) − H(t | class), to which a class that lacks the word adds nothing.
            ratios[word] = 1 - within_classes / (of_all - x_ln_x(present) - x_ln_x(everything - present))
    return ratios
