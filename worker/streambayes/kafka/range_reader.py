"""Reading what topics already hold. It joins no group and commits no offset, so it disturbs no worker."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from streambayes.errors import Outage
from streambayes.kafka.clients import Kafka
from streambayes.kafka.reader import Reader, partition_of
from streambayes.kafka.topics import Topics
from streambayes.offsets import Offsets

_BATCH_BYTES = 4 << 20
_PATIENCE = 30.0


def read_range(topics: Topics, starts: Offsets, ends: Offsets) -> Iterator[Any]:
    """The messages from `starts` up to `ends`, in order within each partition."""
    wanted = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not wanted:
        return
    with closing(Reader(Kafka(topics.services), topics.group)) as reader:
        reader.seek(wanted)
        deadline = time.monotonic() + _PATIENCE
        while any(cursor < ends[partition] for partition, cursor in reader.cursors.items()):
            batch = reader.read(_BATCH_BYTES, wait=0.1)
            yield from (each for each in batch.messages if each.offset() < ends[partition_of(each)])
            if batch.moves:
                deadline = time.monotonic() + _PATIENCE
            elif time.monotonic() > deadline:
                raise Outage(f"Kafka has delivered nothing of {next(iter(wanted)).topic!r}; try again")


def read_topic(topics: Topics, topic: str, since: Offsets | None = None) -> Iterator[Any]:
    """The messages up to now. A topic that does not exist has none."""
    firsts, ends = topics.limits(topics.partitions(filter(topics.exists, [topic])))
    return read_range(topics, {p: max(first, (since or {}).get(p, 0)) for p, first in firsts.items()}, ends)
