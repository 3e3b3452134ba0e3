"""Which samples hold each of some features, as bits. A *subset* is any set of samples, with a bit for each slot."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streambayes.algorithms.cooccurrence.sample_index import SampleIndex
from streambayes.compiled import Flags, Floats, Hashes, Indices, Ints, compiled
from streambayes.model.count_table import UNIT
from streambayes.text.matrices import run

_STEPS_PER_CALL = 10
_COMMON = 3
"""A feature is common if it has a sample for every so many blocks."""


def _inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop into its callers: passing `Bitmaps` to it would cost as much as running it."""
    return compiled(function, _nrt=False, forceinline=True)


class Bitmaps(NamedTuple):
    """Feature f has the blocks of 64 slots from `starts[f]` to `starts[f + 1]`.

    A rare feature's empty blocks are left out. A common one has them all, so a loop can take several at once.
    """

    starts: Ints
    blocks: np.ndarray
    bits: Hashes
    everyone: Hashes
    uneven: Hashes
    """The subset whose weight is not 1. It has no blocks if there is no such sample."""
    weights: Ints
    columns: Ints
    steps: Ints
    """For each feature: see `counting_steps`."""
    intersecting_steps: int


def counting_steps(index: SampleIndex, features: Indices) -> Ints:
    """About how long `support` takes for each feature. It depends on the samples alone, and not on their slots."""
    weights, holding = index.weights[index.weights > 0], index.posting_sizes(features)[0]
    uneven = np.minimum(holding, np.count_nonzero(weights != UNIT))
    blocks = np.minimum(_COMMON * holding, len(weights) // 64)
    steps: Ints = _STEPS_PER_CALL + blocks + (blocks + 2 * uneven) * (uneven > 0)
    return steps


def bitmaps_of(index: SampleIndex, features: Indices) -> Bitmaps:
    """The features are numbered by their places."""
    everyone = index.weights > 0
    uneven = everyone & (index.weights != UNIT)
    subsets = _bitmap(everyone), _bitmap(uneven if uneven.any() else uneven[:0])
    rows = _in_blocks(*index.postings(features), len(subsets[0]))
    steps, intersecting = counting_steps(index, features), _STEPS_PER_CALL + int(everyone.sum()) // 64
    return Bitmaps(*rows, *subsets, index.weights, index.columns, steps, intersecting)


@_inlined
def intersect(bitmaps: Bitmaps, feature: int, subset: Hashes, intersection: Hashes) -> None:
    """Write those of a subset that hold a feature."""
    blocks, bits = _row(bitmaps, feature)
    if len(bits) == len(subset):
        for at in range(len(bits)):
            intersection[at] = subset[at] & bits[at]
    else:
        intersection[:] = 0
        for at, block in enumerate(blocks):
            intersection[block] = subset[block] & bits[at]


@_inlined
def support(bitmaps: Bitmaps, feature: int, subset: Hashes) -> int:
    """The weight of those of a subset that hold a feature, in thousandths."""
    blocks, bits = _row(bitmaps, feature)
    count = 0
    if len(bits) == len(subset):
        for at in range(len(bits)):
            count += _ones(subset[at] & bits[at])
    else:
        for at in range(len(bits)):
            count += _ones(subset[blocks[at]] & bits[at])
    weight = UNIT * count
    if len(bitmaps.uneven):
        for at, block in enumerate(blocks):
            rest = subset[block] & bits[at] & bitmaps.uneven[block]
            while rest:
                weight += bitmaps.weights[_lowest(block, rest)] - UNIT
                rest &= rest - np.uint64(1)
    return weight


@_inlined
def weigh_by_column(bitmaps: Bitmaps, subset: Hashes, weights: Floats) -> None:
    """Write the weight of a subset's samples in each column, in thousandths."""
    weights[:] = 0
    for block, rest in enumerate(subset):
        while rest:
            slot = _lowest(block, rest)
            weights[bitmaps.columns[slot]] += bitmaps.weights[slot]
            rest &= rest - np.uint64(1)


def _bitmap(members: Flags) -> Hashes:
    return np.packbits(np.append(members, np.zeros(-len(members) % 64, bool)), bitorder="little").view("<u8")


@compiled
def _in_blocks(starts: Ints, slots: Indices, width: int) -> tuple[Ints, np.ndarray, Hashes]:
    most = np.minimum(_COMMON * np.diff(starts), width).sum()
    ends, blocks, bits = np.zeros(len(starts), np.int64), np.empty(most, np.uint32), np.zeros(most, np.uint64)
    for feature in range(len(starts) - 1):
        first = ends[feature]
        common = _COMMON * (starts[feature + 1] - starts[feature]) >= width
        place, block = first - 1, -1
        for at in run(starts, feature):
            place = first + (slots[at] >> 6) if common else place + (slots[at] >> 6 != block)
            blocks[np.uint64(place)] = block = slots[at] >> 6
            bits[np.uint64(place)] |= np.uint64(1) << np.uint64(slots[at] & 63)
        ends[feature + 1] = first + width if common else place + 1
        for block in range(width if common else 0):
            blocks[first + block] = block
    return ends, blocks, bits


@_inlined
def _row(bitmaps: Bitmaps, feature: int) -> tuple[np.ndarray, Hashes]:
    first, end = bitmaps.starts[feature], bitmaps.starts[feature + 1]
    return bitmaps.blocks[first:end], bitmaps.bits[first:end]


@_inlined
def _lowest(block: int, bits: np.uint64) -> np.uint64:
    """The slot of a block's lowest bit."""
    return np.uint64(64 * block + _ones(~bits & bits - np.uint64(1)))


@_inlined
def _ones(bits: np.uint64) -> int:
    """The number of bits that are set. The compiler makes one instruction of this loop."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count
