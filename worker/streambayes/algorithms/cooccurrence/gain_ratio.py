"""Gain ratios: how much a word's presence says about the class, for how much there is to say about it."""

from functools import cache

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.model.count_table import UNIT, Cells
from streambayes.text.matrices import run

_ROUNDING = 1e-9
"""Gain ratios that are closer than this are equal."""
_FIXED_POINT = 2.0**36
"""The ratios are summed as integers, since replicas have their words in different orders."""
_TABLED = 1 << 16


def gain_ratios(holding: Cells, sizes: Floats) -> Floats:
    """Each word's GR(t) = (H(class) − H(class | v)) / H(v), or 0 if that is below the mean. v is t's presence.

    `holding` has, for the whole vocabulary, the weight of each class's samples that hold each word. Every commit
    moves the class sizes and so every ratio. To make that cheap, an entropy is written as sums of x · ln x, which
    is looked up where x is a whole number of samples.
    """
    ratios = _ratios(*holding[1:], np.rint(sizes * UNIT).astype(np.int64), _x_ln_x_table())
    total = int(np.rint(ratios * _FIXED_POINT).astype(np.int64).sum()) / _FIXED_POINT
    mean = total / max(int(holding.seen.sum()), 1)
    return np.where(ratios >= max(mean - _ROUNDING, _ROUNDING), ratios, 0)


@cache
def _x_ln_x_table() -> Floats:
    whole = UNIT * np.arange(_TABLED, dtype=np.float64)
    return whole * np.log(np.maximum(whole, 1))


@compiled
def _ratios(starts: Ints, columns: Indices, holding: Ints, sizes: Ints, table: Floats) -> Floats:
    def x_ln_x(x: int | np.integer) -> float:
        whole = np.uint64(x) // np.uint64(UNIT)
        return float(table[whole] if whole * UNIT == x and whole < _TABLED else x * np.log(max(x, 1)))

    everything = sizes.sum()
    of_all, of_sizes = x_ln_x(everything), np.array([x_ln_x(size) for size in sizes])
    ratios = np.zeros(len(starts) - 1)
    for word in range(len(ratios)):
        present, within_classes = 0, 0.0
        for cell in run(starts, word):
            column, held = np.uint32(columns[cell]), holding[cell]
            present += held
            within_classes += of_sizes[column] - x_ln_x(held) - x_ln_x(sizes[column] - held)
        if 0 < present < everything:
            # The gain is also H(t) − H(t | class), to which a class that lacks the word adds nothing.
            ratios[word] = 1 - within_classes / (of_all - x_ln_x(present) - x_ln_x(everything - present))
    return ratios
