"""Finding each document's correlation bags.

Features are numbered here by falling frequency, then name, and a document's entries are in order of name.
A bag's *head* is its most frequent feature, and the others are the head's *partners*.
"""

import heapq
from typing import NamedTuple

import numpy as np

from streambayes.algorithms.cooccurrence.bitmaps import Bitmaps, intersect, support
from streambayes.compiled import Flags, Hashes, Indices, Ints, compiled, in_place
from streambayes.text.matrices import in_pages, rows_of, run
from streambayes.text.vocabulary import Matrix

NOTHING = -1
"""Pads a bag that is smaller than the largest."""

_SEARCH_STEPS = 600_000_000
"""For a document, shared equally among the sizes of bags: a step for each partner tried, plus its counting."""

_MOST_PAIRS = 10_000_000
"""Pairs of entries that are mined at a time."""


class Thresholds(NamedTuple):
    support: int
    """In thousandths."""
    confidence: float
    size: int


class _Pairs(NamedTuple):
    """The pairs that qualify. Entry e heads those from `firsts[e]` to `ends[e]`, in order of name."""

    firsts: Ints
    ends: Ints
    partners: Indices
    supports: Ints


def take_bags(documents: Matrix, frequencies: Ints, bitmaps: Bitmaps, least: Thresholds) -> Ints:
    """The disjoint bags of each document, as rows of entries in no order."""
    bags = []
    for page in in_pages(np.diff(documents.starts) ** 2 // 2, _MOST_PAIRS):
        starts, features, _ = rows_of(documents, page)
        pairs = _pairs(starts, features, np.argsort(features), frequencies, bitmaps, least)
        taken = _greedy(starts, features, frequencies, pairs, bitmaps, least)
        bags.append(np.where(taken == NOTHING, NOTHING, documents.starts[page.start] + taken))
    return np.concatenate(bags)


@compiled
def _pairs(
    starts: Ints, features: Indices, by_feature: Ints, frequencies: Ints, bitmaps: Bitmaps, least: Thresholds
) -> _Pairs:
    """Head by head, so that a pair which many documents have is counted once.

    Lists are filled with no branch: every item is written, and the end moves on only past those that stay.
    """
    lengths = np.diff(starts)
    documents, most = np.repeat(np.arange(len(lengths)), lengths), (lengths**2).sum() // 2 + 1
    firsts, ends = np.empty(len(features), np.int64), np.empty(len(features), np.int64)
    partners, supports = np.empty(most, np.int32), np.empty(most, np.int64)
    counted_for, counted = np.full(len(frequencies), NOTHING), np.empty(len(frequencies), np.int64)
    subset, head, rarest, needed = np.empty_like(bitmaps.everyone), NOTHING, 0, 0
    end = np.uint64(0)
    for entry in by_feature:
        if features[entry] != head:
            head, needed = features[entry], _needed(frequencies[features[entry]], least)
            intersect(bitmaps, head, bitmaps.everyone, subset)
            while rarest + 1 < len(frequencies) and frequencies[rarest + 1] >= needed:
                rarest += 1
        first = last = end
        for other in run(starts, documents[entry]):
            partners[last] = other
            last += np.uint64((head < features[other]) & (features[other] <= rarest))
        for at in range(first, last):
            partner = features[np.uint32(partners[at])]
            if counted_for[partner] != head:
                counted_for[partner], counted[partner] = head, support(bitmaps, partner, subset)
            partners[end], supports[end] = partners[at], counted[partner]
            end += np.uint64(counted[partner] >= needed)
        firsts[entry], ends[entry] = first, end
    return _Pairs(firsts, ends, partners, supports)


@compiled
def _greedy(
    starts: Ints, features: Indices, frequencies: Ints, pairs: _Pairs, bitmaps: Bitmaps, least: Thresholds
) -> Ints:
    """Take bags by falling size, confidence and support, then name.

    There can be far too many to list. So a head waits with the most support that a bag of it could have, and its
    best bag is looked for only when it comes first, and again if by its turn that bag has lost a feature.
    """
    free = np.ones(len(features), np.bool_)
    best, taken = np.full((len(features), least.size), NOTHING), np.empty(len(features), np.int64)
    subsets = np.empty((least.size, len(bitmaps.everyone)), np.uint64)
    chosen, count = np.empty(least.size, np.int64), 0
    waiting = [(0.0, 0, 0, 0) for _ in range(0)]  # a heap of (−confidence, −support, name, head)
    for d in range(len(starts) - 1):
        first, end = starts[d], starts[d + 1]
        for size in range(least.size, 1, -1):
            steps = _SEARCH_STEPS // (least.size - 1)
            for head in range(first, end):
                most = _most_support(pairs, free, head, size) if free[head] else 0
                if most:
                    heapq.heappush(waiting, (-most / frequencies[features[head]], -most, NOTHING, head))
            while waiting:
                _, _, name, head = heapq.heappop(waiting)
                if not free[head]:
                    continue
                bag, frequency = best[head, :size], frequencies[features[head]]
                if name != NOTHING and _take(bag, free):
                    best[head, size:], taken[count] = NOTHING, head
                    count += 1
                    continue
                needed = _needed(frequency, least)
                found, steps = _best_bag(
                    features, pairs, bitmaps, free, head, needed, bag, subsets, chosen, steps
                )
                if found:
                    heapq.heappush(waiting, (-found / frequency, -found, _name(bag, first, end), head))
    return best[taken[:count]]


@in_place
def _needed(frequency: int, least: Thresholds) -> int:
    """The least support that qualifies under a head of this frequency."""
    needed = max(least.support, int(frequency * least.confidence) - 1)
    while needed / frequency < least.confidence:
        needed += 1
    return needed


@in_place
def _most_support(pairs: _Pairs, free: Flags, head: int, size: int) -> int:
    """No bag has more support than its weakest pair, and one that is no pair has two pairs with its head."""
    best = second = 0
    for pair in range(pairs.firsts[head], pairs.ends[head]):
        own = pairs.supports[pair] * free[pairs.partners[pair]]
        best, second = max(best, own), max(second, min(best, own))
    return best if size == 2 else second


@compiled
def _name(bag: Ints, first: int, end: int) -> int:
    """A number that sorts as the bag's sorted names do. Five digits fit, in a base of up to 6,000 entries."""
    bag.sort()
    name = 0
    for entry in bag:
        name = name * (end - first) + entry - first
    return name


@in_place
def _take(bag: Ints, free: Flags) -> bool:
    """Take a bag's entries, if they are all free."""
    for entry in bag:
        if not free[entry]:
            return False
    for entry in bag:
        free[entry] = False
    return True


@in_place
def _best_bag(
    features: Indices,
    pairs: _Pairs,
    bitmaps: Bitmaps,
    free: Flags,
    head: int,
    needed: int,
    bag: Ints,
    subsets: Hashes,
    chosen: Ints,
    steps: int,
) -> tuple[int, int]:
    """Write the best bag of a head that so many steps find. Return its support, 0 if none, and the steps left.

    A search in depth and by name, which drops a branch once it cannot beat the best so far. `subsets[k]` holds the
    head and the first k partners.
    """
    best, depth, end = 0, 0, pairs.ends[head]
    chosen[0] = pairs.firsts[head] - 1
    if len(bag) > 2:
        steps -= bitmaps.intersecting_steps
        intersect(bitmaps, features[head], bitmaps.everyone, subsets[0])
    while depth >= 0 and steps > 0:
        steps -= 1
        chosen[depth] = pair = chosen[depth] + 1
        if pair == end:
            depth -= 1
        elif pairs.supports[pair] * free[pairs.partners[pair]] >= needed:
            partner = features[pairs.partners[pair]]
            found = support(bitmaps, partner, subsets[depth]) if depth else pairs.supports[pair]
            steps -= bitmaps.steps[partner] if depth else 0
            if found >= needed and depth + 2 < len(bag):
                steps -= bitmaps.intersecting_steps
                intersect(bitmaps, partner, subsets[depth], subsets[depth + 1])
                depth += 1
                chosen[depth] = pair
            elif found >= needed:
                best, needed, bag[0] = found, found + 1, head
                for place in range(1, len(bag)):
                    bag[place] = pairs.partners[chosen[place - 1]]
    return best, steps
