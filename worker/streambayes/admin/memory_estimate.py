"""How much of Redis's memory a model takes, estimated from the sizes of its names and samples."""

from collections.abc import Mapping

from streambayes.model.count_table import CounterBatch
from streambayes.model.samples import Entry

_PER_COUNTER, _PER_ENTRY = 50, 150
"""What Redis takes beside the bytes themselves. An id is in a hash, and in a sorted set too."""
_ROUNDING = 1.1
"""The allocator's, on a packed sample."""


def footprint(totals: CounterBatch, entries: Mapping[str, Entry]) -> int:
    """Bytes, without the change feed."""
    counters = sum(
        len("".join(names).encode()) + _PER_COUNTER * len(names) for names, _ in totals.features.values()
    )
    ids, packed = len("".join(entries).encode()), sum(len(entry.pack()) for entry in entries.values())
    return round(counters + _PER_ENTRY * len(entries) + 2 * ids + _ROUNDING * packed)
