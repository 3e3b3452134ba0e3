"""Numbers for features, so that a batch of documents becomes a sparse matrix."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from streambayes.compiled import (
    Array,
    Flags,
    Floats,
    Hashes,
    Indices,
    Ints,
    compiled,
    grown,
    offsets,
    run_sums,
)
from streambayes.features.tokens import Tokens, hash_names

UNKNOWN = -1


class Matrix(NamedTuple):
    """Documents by features. Document d has the entries from `starts[d]` to `starts[d + 1]`."""

    starts: Ints
    features: Indices
    amounts: Floats

    def sums(self, values: Floats) -> Floats:
        """For each document, the sum of a value given for each entry."""
        return run_sums(self.starts, values)

    def spread(self, values: Array) -> Array:
        """For each entry, a value given for each document."""
        return cast(Array, np.repeat(values, np.diff(self.starts)))

    def where(self, keep: Flags) -> "Matrix":
        """The same documents with only some of the entries."""
        if keep.all():
            return self
        return Matrix(offsets(keep)[self.starts], self.features[keep], self.amounts[keep])


class Vocabulary:
    """Numbers features from 0 in the order in which they were added. Not thread-safe.

    Features are told apart by a 64-bit hash. Among ten million, two share one with a chance of 3 in a million.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self._slots = np.zeros((1024, 2), np.uint64)  # open addressing: hash, and number + 1
        self._scratch = np.zeros(0, np.uint32)

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: Sequence[str]) -> Indices:
        """The number of each name, or `UNKNOWN`."""
        return _find(self._slots, hash_names(names))

    def add(self, names: Sequence[str]) -> Indices:
        """The number of each name, new or not."""
        return self._add(hash_names(names), lambda new: [names[at] for at in new.tolist()])

    def matrix(self, tokens: Tokens, *, add: bool = False) -> Matrix:
        """Sum each document's tokens by feature, in order of first use. Unknown ones are added or skipped."""
        features = self._add(tokens.hashes, tokens.names) if add else _find(self._slots, tokens.hashes)
        self._scratch = grown(self._scratch, len(self))
        return Matrix(*_tally(tokens.starts, features, tokens.amounts, self._scratch))

    def _add(self, hashes: Hashes, names_at: Callable[[Ints], list[str]]) -> Indices:
        features = np.empty(len(hashes), np.int32)
        self._slots, new = _insert(self._slots, len(self), hashes, features)
        self.names += names_at(new)
        return features


@compiled
def _slot(slots: Hashes, value: np.uint64) -> np.uint64:
    """The slot that holds this hash, or the empty one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = value >> np.uint64(34) & mask  # a product's high bits are the well-mixed ones
    while slots[slot, 0] != value and slots[slot, 1]:
        slot = slot + np.uint64(1) & mask
    return slot


@compiled
def _find(slots: Hashes, hashes: Hashes) -> Indices:
    features = np.empty(len(hashes), np.int32)
    for at in range(len(hashes)):
        features[at] = np.int32(slots[_slot(slots, hashes[at]), 1]) - 1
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
    starts: Ints, tokens: Indices, amounts: Floats, entry_of: np.ndarray
) -> tuple[Ints, Indices, Floats]:
    ends = np.zeros(len(starts), np.int64)
    features = np.empty(len(tokens), np.int32)
    sums = np.empty(len(tokens), np.float64)
    count = 0
    for d in range(len(starts) - 1):
        first = count
        for token in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            feature = tokens[token]
            if feature == UNKNOWN:
                continue
            # What `entry_of` says is checked before it is believed, so it never needs clearing.
            entry = entry_of[np.uint32(feature)]
            if first <= entry < count and features[entry] == feature:
                sums[entry] += amounts[token]
            else:
                entry_of[np.uint32(feature)] = count
                features[np.uint64(count)], sums[np.uint64(count)] = feature, amounts[token]
                count += 1
        ends[d + 1] = count
    return ends, features[:count], sums[:count]
