"""What an operator does about a loss: find it, accept it, or start over."""

from contextlib import suppress

from streambayes.admin.drop import ExistingModel
from streambayes.errors import Conflict
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.model.metadata import Window
from streambayes.model.settings import ModelOverrides, Settings
from streambayes.offsets import Move
from streambayes.records.times import now_ms
from streambayes.records.types import Statement
from streambayes.roles.inputs import Inputs
from streambayes.roles.learner.compaction import Compaction, missed_tombstones
from streambayes.roles.learner.continuity import catch_up_targets, starting_at
from streambayes.roles.learner.losses import check_cursors, check_refill, check_topic_ids
from streambayes.roles.learner.offset_metadata import describe, find_metadata
from streambayes.store.durability import replicated
from streambayes.store.store import Store


def examine(store: Store, topics: Topics, inputs: Inputs[Statement], overrides: ModelOverrides) -> None:
    """Raises the `Loss` that would stop a learner, if there is one. Changes nothing."""
    ids = topics.ids(filter(topics.exists, inputs.topics))
    partitions = topics.partitions(ids)
    if (state := store.state()) is None:
        if metadata := find_metadata(topics, partitions):
            check_refill(metadata, next(iter(metadata.values())).settings or overrides.new(), ids, topics)
    elif not state.dropped:
        check_topic_ids(state, ids)
        check_cursors(state, partitions, topics)
        if gaps := Compaction(topics).backlog_gaps(state, partitions):
            raise missed_tombstones(gaps[0])
        with suppress(Conflict):
            store.check_whole(state)


def accept_losses(
    store: Store, topics: Topics, inputs: Inputs[Statement], overrides: ModelOverrides
) -> list[str]:
    """Move every cursor that its topic no longer holds to the earliest record, and give up on
    tombstones that compaction has removed. Says what was given up.

    Raises any `Loss` that this cannot repair.
    """
    if store.state() is None:
        examine(store, topics, inputs, overrides)
    state = store.live_state()
    ids = topics.ids([*inputs.topics, *filter(topics.exists, state.topic_ids)])
    earliest, latest = topics.limits(topics.partitions(ids))
    moves = {
        p: Move(cursor, earliest.get(p, 0))
        for p, cursor in state.cursors.items()
        if p.topic in ids
        and (ids[p.topic] != state.topic_ids[p.topic] or not earliest.get(p, 0) <= cursor <= latest.get(p, 0))
    }
    gaps = Compaction(topics).backlog_gaps(state, [p for p in earliest if p not in moves])
    if excused := {partition: latest.get(partition, 0) for partition in (*moves, *gaps)}:
        with replicated(store):
            store.commit(state, excused=excused, learned_until=dict.fromkeys(excused, now_ms()))
            if starts := {partition: move.end for partition, move in moves.items()}:
                targets = catch_up_targets(starts, state)
                store.commit(state, None, moves, topic_ids=ids, starts=starts, imported=True, **targets)
    if not moves:
        examine(store, topics, inputs, overrides)
    return [
        *(f"{p} goes on from offset {move.end}, not {move.start}" for p, move in moves.items()),
        *(f"{p} goes on; samples that were deleted there may stay in the model" for p in gaps),
    ]


def start_anew(store: Store, topics: Topics, inputs: Inputs[Statement], overrides: ModelOverrides) -> None:
    """Replace whatever is in Redis by an empty model that learns all that the topics still hold."""
    ids = topics.ids(inputs.topics)
    partitions = topics.partitions(ids)
    stored: Settings | None
    if (state := ExistingModel.of(store).state) and not state.dropped:
        metadata, stored, window = describe(state, partitions), state.stated, state.window
    else:
        metadata = find_metadata(topics, partitions)
        stored, window = next(((each.settings, each.window) for each in metadata.values()), (None, Window()))
    settings = overrides.new() if stored is None or overrides.counting else overrides.adopt(stored)
    starts = inputs.first_offsets(topics, partitions)
    if (
        inputs.start == LATEST
    ):  # which meant a topic's end as it was then; today's would leave nothing to learn
        read = [p for p, each in metadata.items() if not each.dropped and p.topic != inputs.own]
        for p, first in topics.offsets(read, EARLIEST).items():
            starts[p] = max(first, metadata[p].start) if metadata[p].topic_id == ids[p.topic] else first
    with replicated(store):
        store.drop()
        store.create(store.state(), settings=settings, window=window, **starting_at(starts, ids, topics))
