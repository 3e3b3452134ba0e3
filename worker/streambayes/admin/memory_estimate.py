"""How much of Redis's memory a model takes, worked out from the sizes of its names and samples."""

from collections.abc import Iterable, Mapping

import numpy as np

from streambayes.compiled import Ints
from streambayes.model.count_table import CounterBatch
from streambayes.model.samples import Entry

_HASH_ENTRY, _SKIPLIST_NODE, _BUCKET = 24, 53, 8
_COMPACT_FIELDS, _COMPACT_BYTES = 128, 64
"""Up to these, Redis keeps a hash or a sorted set as one plain list."""


def footprint(totals: CounterBatch, entries: Mapping[str, Entry]) -> int:
    """Bytes, without the change feed. It follows the layout of Redis 7.0, and fits 8 as well."""
    ids = _lengths(map(str.encode, entries))
    size = _table(ids, _lengths(entry.pack() for entry in entries.values()))
    size += _table(ids, None)
    for names, values in totals.features.values():
        size += _table(_lengths(map(str.encode, names)), np.char.str_len(values.astype(bytes)))
    return size


def _table(fields: Ints, values: Ints | None) -> int:
    """A hash, or with no values a sorted set."""
    held = np.full(len(fields), 8) if values is None else values
    if len(fields) <= _COMPACT_FIELDS and max(fields.max(initial=0), held.max(initial=0)) <= _COMPACT_BYTES:
        return int((fields + held + 4).sum())
    buckets = 1 << (len(fields) - 1).bit_length()
    beside = _SKIPLIST_NODE * len(fields) if values is None else _strings(values)
    return _BUCKET * buckets + _HASH_ENTRY * len(fields) + _strings(fields) + beside


def _strings(lengths: Ints) -> int:
    """Each has a header and an end mark, and the allocator has four sizes between two powers of two."""
    needed = lengths + np.select([lengths < 32, lengths < 256], [2, 4], 6)
    step = np.where(needed <= 64, 8, np.maximum(2 ** np.floor(np.log2(needed - 1)) // 4, 16))
    return int((np.ceil(needed / step) * step).sum())


def _lengths(items: Iterable[bytes]) -> Ints:
    return np.fromiter(map(len, items), np.int64)
