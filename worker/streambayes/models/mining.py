"""Finding a document's correlation bags, and counting the samples that hold them."""

from typing import NamedTuple

import numpy as np

from streambayes.compiled import Flags, Floats, Hashes, Indices, Ints, compiled
from streambayes.models.counts import UNIT
from streambayes.models.index import LENGTH, START, Postings

NOTHING = -1
"""Pads a bag that is smaller than the largest."""


class Thresholds(NamedTuple):
    support: int
    """In thousandths."""
    confidence: float
    size: int


class _Holders(NamedTuple):
    """Which samples hold each of a document's features, as rows of bits."""

    bits: Hashes
    uneven: Hashes
    """The samples whose weight is not 1."""
    weighted: Ints
    """The blocks of 64 that have such a sample."""
    weights: Ints


@compiled
def take_bags(
    starts: Ints, features: Indices, frequencies: Ints, postings: Postings, least: Thresholds
) -> Ints:
    """The disjoint bags of each document, as rows of entries. A document's entries must be sorted by name."""
    index, slots, _, _, weights = postings
    uneven = _set(np.zeros((len(weights) + 63) // 64, np.uint64), np.flatnonzero(weights != UNIT))
    weighted = np.flatnonzero(uneven)
    bags = np.full((len(features) // 2, least.size), NOTHING)
    count = 0
    common: dict[
        int, Hashes
    ] = {}  # rows that are quicker to copy than to set, and no larger than their postings
    for d in range(len(starts) - 1):
        first, end = starts[d], starts[d + 1]
        if end - first < 2:
            continue
        bits = np.zeros((end - first, len(uneven)), np.uint64)
        for row, feature in enumerate(features[first:end]):
            start, length = index[feature, START], index[feature, LENGTH]
            if length <= len(uneven):
                _set(bits[row], slots[start : start + length])
                continue
            if feature not in common:
                common[feature] = _set(np.zeros(len(uneven), np.uint64), slots[start : start + length])
            for block, held in enumerate(common[feature]):
                bits[row, np.uint32(block)] = held
        free = np.ones(end - first, np.bool_)
        holders = _Holders(bits, uneven, weighted, weights)
        for size in range(least.size, 1, -1):
            for bag in _greedy(holders, frequencies[first:end], free, size, least):
                bags[count, :size] = first + bag
                count += 1
    return bags[:count]


@compiled
def count_holders(bags: Ints, postings: Postings, width: int) -> Floats:
    """Bags by places by columns: the weight of the samples that hold a bag's features up to each place."""
    index, slots, _, columns, weights = postings
    counts = np.zeros((len(bags), bags.shape[1], width + 1), np.int64)
    reached = np.zeros(len(weights), np.int64)  # the last step, over all bags, that each sample passed
    step = 0
    for bag in range(len(bags)):
        for place, feature in enumerate(bags[bag]):
            if feature == NOTHING:
                break
            start = index[feature, START]
            for slot in slots[start : start + index[feature, LENGTH]]:
                if place == 0 or reached[slot] == step:
                    reached[slot] = step + 1
                    counts[bag, place, columns[slot]] += weights[slot]
            step += 1
    return counts[:, :, :width] / UNIT


@compiled
def _greedy(holders: _Holders, frequencies: Ints, free: Flags, size: int, least: Thresholds) -> Ints:
    """Take bags of one size by falling confidence and support, then name.

    There can be far too many to list. So only the best bag of each *head*, a bag's most frequent feature, is
    known, and it is looked for again when it would be next but has lost a feature to another.
    """
    best = np.empty((len(free), size), np.int64)
    supports = np.zeros(len(free), np.int64)
    for head in range(len(free)):
        if free[head]:
            supports[head] = _best_bag(holders, frequencies, free, head, least, best[head])
    taken = np.empty((len(free) // size, size), np.int64)
    count = 0
    while supports.any():
        head = _leader(best, supports, frequencies)
        bag = best[head]
        if free[bag].all():
            taken[count] = bag[np.argsort(-frequencies[bag], kind="mergesort")]
            count += 1
            free[bag], supports[bag] = False, 0
        else:
            supports[head] = _best_bag(holders, frequencies, free, head, least, bag)
    return taken[:count]


@compiled
def _leader(bags: Ints, supports: Ints, frequencies: Ints) -> int:
    leader, merit = NOTHING, (0.0, 0)
    for head in range(len(bags)):
        if not supports[head]:
            continue
        own = supports[head] / frequencies[head], supports[head]
        if own == merit:
            place = 0
            while bags[head, place] == bags[leader, place]:
                place += 1
            if bags[head, place] < bags[leader, place]:
                leader = head
        elif own > merit:
            leader, merit = head, own
    return leader


@compiled
def _best_bag(
    holders: _Holders, frequencies: Ints, free: Flags, head: int, least: Thresholds, bag: Ints
) -> int:
    """Write a head's best bag, sorted by name, and return its support: 0 if there is none.

    A search in depth and by name, which drops a branch once it cannot beat the best so far.
    """
    bits, uneven, weighted, weights = holders
    frequency, best = frequencies[head], 0
    shared = np.empty((len(bag), len(uneven)), np.uint64)  # who holds the head and the first k partners

    def promising(support: int) -> bool:
        return support >= least.support and support > best and support / frequency >= least.confidence

    def joined(depth: int, partner: int) -> int:
        support = UNIT * _intersect(shared[depth] if depth else bits[head], bits[partner], shared[depth + 1])
        for block in weighted:
            rest = shared[depth + 1, block] & uneven[block]
            while rest:
                support += weights[64 * block + _ones(~rest & rest - np.uint64(1))] - UNIT
                rest &= rest - np.uint64(1)
        return support

    partners, bounds = np.empty(len(free), np.int64), np.empty(len(free), np.int64)
    count = 0
    for other in range(len(free)):
        rarer = frequencies[other] < frequency or (frequencies[other] == frequency and other > head)
        if free[other] and rarer and promising(frequencies[other]):
            partners[count], bounds[count] = other, joined(0, other)
            count += promising(bounds[count])

    chosen = np.full(len(bag) - 1, -1)
    depth = 0
    while depth >= 0 and best < frequency:
        chosen[depth] += 1
        if chosen[depth] >= count:
            depth -= 1
        elif promising(bounds[chosen[depth]]):
            support = joined(depth, partners[chosen[depth]])
            if promising(support) and depth + 1 < len(chosen):
                depth += 1
                chosen[depth] = chosen[depth - 1]
            elif promising(support):
                best, bag[0], bag[1:] = support, head, partners[chosen]
    bag.sort()
    return best


@compiled
def _set(bits: Hashes, slots: np.ndarray) -> Hashes:
    for slot in slots:
        bits[np.uint32(slot >> 6)] |= np.uint64(1) << np.uint64(slot & 63)
    return bits


@compiled
def _intersect(left: Hashes, right: Hashes, both: Hashes) -> int:
    """Write the bits that two rows share, and count them."""
    count = 0
    for block in range(len(both)):
        both[block] = shared = left[block] & right[block]
        count += _ones(shared)
    return count


@compiled
def _ones(bits: np.uint64) -> int:
    """The number of bits that are set. The compiler makes one instruction of this loop."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count
