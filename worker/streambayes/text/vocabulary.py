"""Numbers for features, so that a batch of documents becomes a sparse matrix."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from streambayes.compiled import (
    Flags,
    Floats,
    Hashes,
    Indices,
    Ints,
    compiled,
    grown,
    in_place,
    offsets,
    run_sums,
)
from streambayes.text.tokens import Tokens, hash_names

UNKNOWN = -1
_BLOCK = 256


class Matrix(NamedTuple):
    """Documents by features. Document d has the entries from `starts[d]` to `starts[d + 1]`."""

    starts: Ints
    features: Indices
    amounts: Floats

    def sums(self, values: Floats) -> Floats:
        """For each document, the sum of a value given for each entry."""
        return run_sums(self.starts, values)

    def spread[Array: np.ndarray](self, values: Array) -> Array:
        """For each entry, a value given for each document."""
        return cast(Array, np.repeat(values, np.diff(self.starts)))

    def where(self, keep: Flags) -> Matrix:
        """The same documents with only some of the entries."""
        if keep.all():
            return self
        return Matrix(offsets(keep)[self.starts], self.features[keep], self.amounts[keep])


class HashIndex:
    """Numbers 64-bit hashes from 0 in the order in which they were added."""

    def __init__(self, expected: int = 500) -> None:
        self._slots = np.zeros(
            (2 << expected.bit_length(), 2), np.uint64
        )  # open addressing: hash, number + 1
        self.size = 0

    def find(self, hashes: Hashes) -> Indices:
        """The number of each hash, or `UNKNOWN`."""
        return _find(self._slots, hashes)

    def add(self, hashes: Hashes) -> tuple[Indices, Ints]:
        """The number of each hash, and where each new one first stands."""
        numbers = np.empty(len(hashes), np.int32)
        self._slots, new = _insert(self._slots, self.size, hashes, numbers)
        self.size += len(new)
        return numbers, new


class Vocabulary:
    """Numbers features from 0 in the order in which they were added. Threads may read it together.

    Features are told apart by a 64-bit hash. Among ten million, two share one with a chance of 3 in a million.
    `compact` keeps a short name in a quarter of the memory, and takes longer to give it out.
    """

    def __init__(self, *, compact: bool = False) -> None:
        self._room = np.zeros(0, np.dtypes.StringDType() if compact else object)
        self.names: np.ndarray = self._room
        self.index = HashIndex()
        self._scratch = np.zeros(0, np.uint32)
        self._scratch_lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: Sequence[str]) -> Indices:
        """The number of each name, or `UNKNOWN`."""
        return self.index.find(hash_names(names))

    def add(self, names: Sequence[str]) -> Indices:
        """The number of each name, new or not."""
        return self._add(hash_names(names), lambda new: [names[at] for at in new.tolist()])

    def matrix(self, tokens: Tokens, *, add: bool = False) -> Matrix:
        """Sum each document's tokens by feature, in order of first use. Unknown ones are added or skipped."""
        features = self._add(tokens.hashes, tokens.names) if add else self.index.find(tokens.hashes)
        return self.tally(tokens, features, len(self))

    def tally(self, tokens: Tokens, features: Indices, size: int) -> Matrix:
        """As `matrix`, given each token's number, which is below `size`."""
        with self._scratch_lock:
            self._scratch = grown(self._scratch, size + 1)
            return Matrix(*_tally(tokens.starts, features, tokens.amounts, self._scratch))

    def _add(self, hashes: Hashes, names_at: Callable[[Ints], list[str]]) -> Indices:
        features, new = self.index.add(hashes)
        if len(new):
            first, end = len(self), len(self) + len(new)
            self._room = grown(self._room, end)
            self._room[first:end] = names_at(new)
            self.names = self._room[:end]
        return features


@in_place
def _home(slots: Hashes, value: np.uint64) -> np.uint64:
    return value >> np.uint64(34) & np.uint64(len(slots) - 1)  # a product's high bits are the well-mixed ones


@in_place
def _slot(slots: Hashes, value: np.uint64) -> np.uint64:
    """The slot that holds this hash, or the empty one where it belongs."""
    slot = _home(slots, value)
    while slots[slot, 0] != value and slots[slot, 1]:
        slot = slot + np.uint64(1) & np.uint64(len(slots) - 1)
    return slot


@compiled
def _find(slots: Hashes, hashes: Hashes) -> Indices:
    """Probes in rounds with no branch, so that cache misses overlap, and in blocks that stay in the cache."""
    features, unsettled = np.empty(len(hashes), np.int32), np.empty(_BLOCK, np.uint64)
    for first in range(0, len(hashes), _BLOCK):
        count, probe = np.uint64(min(_BLOCK, len(hashes) - first)), np.uint64(0)
        for place in range(count):
            unsettled[place] = np.uint64(first) + place
        while count:
            left = np.uint64(0)
            for place in range(count):
                at = unsettled[left] = unsettled[place]
                slot = _home(slots, hashes[at]) + probe & np.uint64(len(slots) - 1)
                features[at] = np.int32(slots[slot, 1]) - 1
                left += np.uint64((slots[slot, 0] != hashes[at]) & (slots[slot, 1] != 0))
            count, probe = left, probe + np.uint64(1)
    return features


@compiled
def _doubled(slots: Hashes) -> Hashes:
    larger = np.zeros((2 * len(slots), 2), np.uint64)
    for old in range(len(slots)):
        if slots[old, 1]:
            slot = _slot(larger, slots[old, 0])
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]
    return larger


@compiled
def _insert(slots: Hashes, size: int, hashes: Hashes, features: Indices) -> tuple[Hashes, Ints]:
    """Fill in `features`. Return the slots, which may have moved, and where each new hash first stands."""
    new = np.empty(len(hashes), np.int64)
    added = at = 0
    while at < len(hashes):
        while at < len(hashes) and 2 * (size + added) < len(slots):
            slot = _slot(slots, hashes[at])
            if not slots[slot, 1]:
                new[added] = at
                added += 1
                slots[slot, 0], slots[slot, 1] = hashes[at], size + added
            features[at] = slots[slot, 1] - 1
            at += 1
        if at < len(hashes):
            slots = _doubled(slots)
    return slots, new[:added]


@compiled
def _tally(
    starts: Ints, tokens: Indices, amounts: Floats, first_of: np.ndarray
) -> tuple[Ints, Indices, Floats]:
    """Short passes with no branch, which a processor runs faster than one pass that must guess at repeats."""
    ends = np.zeros(len(starts), np.int64)
    features, sums = np.empty(len(tokens) + 1, np.int32), np.zeros(len(tokens) + 1)
    firsts = np.empty(len(tokens), np.uint32)
    count = np.uint64(0)
    for d in range(len(starts) - 1):
        start, end = np.uint64(starts[d]), np.uint64(starts[d + 1])
        for back in range(end - start):
            at = end - back - np.uint64(1)
            first_of[np.uint32(tokens[at] + 1)] = at
        for token in range(start, end):
            firsts[token] = first_of[np.uint32(tokens[token] + 1)]
        for token in range(start, end):
            sums[firsts[token]] += amounts[token]
        for token in range(start, end):
            features[count], sums[count] = tokens[token], sums[token]
            count += np.uint64((firsts[token] == token) & (tokens[token] != UNKNOWN))
        ends[d + 1] = count
    return ends, features[:count], sums[:count]
