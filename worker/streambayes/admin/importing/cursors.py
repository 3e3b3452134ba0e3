"""Where the learners of an imported model go on reading."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from streambayes.kafka.topics import Topics
from streambayes.model.file.format import Header
from streambayes.offsets import Partition
from streambayes.records.times import now_ms
from streambayes.settings import Services
from streambayes.store.state import State


class Resumption(NamedTuple):
    cursors: dict[Partition, int]
    topic_ids: dict[str, str]
    backlog: int
    """The records past those cursors."""
    lost: list[Partition]
    """Where the topic no longer holds the cursor."""
    skipped: int
    """The records that only `skip_backlog` keeps from being learned."""
    learned_until: dict[Partition, int]


def resumption(
    services: Services,
    header: Header,
    former: State | None,
    samples_from: Sequence[str],
    *,
    skip_backlog: bool,
    dry_run: bool,
) -> Resumption:
    """For each topic: from the file's cursors, or else those of the model that had this name, or else the start.

    Cursors count only in the very topic that they were taken from. Under a new name, the file's topics are not
    the model's unless they are named again.
    """
    own = services.topic("samples")
    names = {own, *samples_from, *(header.topic_ids if header.name == services.model else ())}
    with closing(Topics(services)) as topics:
        if not dry_run:
            topics.ensure([own])
        ids = topics.ids(sorted(filter(topics.exists, names)))
        firsts, ends = topics.limits(topics.partitions(ids))

    def past(offsets: dict[Partition, int]) -> int:
        return sum(max(ends[p] - max(offset, firsts[p]), 0) for p, offset in offsets.items())

    cursors: dict[Partition, int] = {}
    learned_until: dict[Partition, int] = {}
    skipped = 0
    for topic, id_ in ids.items():
        known = next((k for k in (header, former) if k and k.topic_ids.get(topic) == id_), None)
        if skip_backlog or known or topic == own:  # the learners start any other topic, by their --start
            at = known.cursors if known else {}
            resumed = {p: at.get(p, first) for p, first in firsts.items() if p.topic == topic}
            cursors |= {p: ends[p] for p in resumed} if skip_backlog else resumed
            skipped += past(resumed) if skip_backlog else 0
            if skip_backlog or not known:
                learned_until |= dict.fromkeys(resumed, now_ms())
    return Resumption(
        cursors,
        {partition.topic: ids[partition.topic] for partition in cursors},
        past(cursors),
        [p for p, cursor in cursors.items() if not firsts[p] <= cursor <= ends[p]],
        skipped,
        learned_until,
    )
