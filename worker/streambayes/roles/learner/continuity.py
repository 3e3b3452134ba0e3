"""Keeping a model in step with its topics: creating it, refilling it, and giving new partitions their cursors.

New, dropped and wiped must not look alike. A drop leaves a marker in Redis. A learner describes the model in the
metadata of its group's offsets, so such metadata with no model means that Redis was wiped.
"""

import logging
from collections.abc import Collection
from typing import Any

from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.model.settings import ModelOverrides, Settings
from streambayes.offsets import Move, Offsets, Partition
from streambayes.records.times import now_ms
from streambayes.records.types import Statement
from streambayes.roles.inputs import Inputs
from streambayes.roles.learner.compaction import Compaction
from streambayes.roles.learner.losses import check_cursors, check_refill, check_topic_ids
from streambayes.roles.learner.offset_metadata import describe, find_metadata, parse_metadata, windows_of
from streambayes.store.state import State
from streambayes.store.store import Store

log = logging.getLogger(__name__)


class Continuity:
    def __init__(
        self, store: Store, topics: Topics, inputs: Inputs[Statement], overrides: ModelOverrides
    ) -> None:
        self._store = store
        self._topics = topics
        self._inputs = inputs
        self._overrides = overrides
        self._last: State | None = None
        self.compaction = Compaction(topics)
        self.partitions: list[Partition] = []
        """Those of the topics that are read, as of the last inspection."""

    def inspect(self, owned: Collection[Partition], reached: Offsets) -> State:
        """The model's state, with a cursor for each partition. Creates or refills the model where that is right.

        `reached` is how far this learner knows that Redis has been. Raises `Loss`, and `Conflict` on losing a race.
        """
        ids = self._topics.ids(self._inputs.topics)
        partitions = self.partitions = self._topics.partitions(ids)
        committed = self._topics.committed(partitions)  # before the state, so that they can only trail it
        while (state := self._store.state()) is None:
            self._create(ids)
        last, self._last = self._last, state
        if state.dropped:
            return state

        counting = state.settings_for(self._overrides).counting
        if counting != state.settings.counting:  # the algorithm is now named, so numbers can be read
            self._store.commit(state, settings=Settings(counting, state.settings.scoring))
        check_topic_ids(state, ids)
        check_cursors(state, owned, self._topics)
        if fresh := [partition for partition in partitions if partition not in state.cursors]:
            self._start(state, fresh, ids)

        known = [
            (p, committed[p].offset)
            for p, each in parse_metadata(committed).items()
            if each.describes(state, p)
        ]
        if last and (last.generation, last.topic_ids) == (state.generation, state.topic_ids):
            known += reached.items()
        self._retarget(state, known)
        self._last = state = self._store.state() or state
        if times := self.compaction.inspect(state, partitions):
            self._store.commit(state, learned_until=times)
        return state

    def _create(self, ids: dict[str, str]) -> None:
        """Make the model that the group describes, or else a new one. Our own memory outlasts the group's."""
        last, topics = self._last, self._topics
        remembered = describe(last, self.partitions) if last else {}
        if not (metadata := remembered | find_metadata(topics, self.partitions)):
            starts = self._inputs.first_offsets(topics, self.partitions)
            self._store.create(settings=self._overrides.new(), **starting_at(starts, ids, topics, last))
            log.info("created the model")
            return

        lost = next(iter(metadata.values()))
        ours = last.stated if last and last.generation == lost.generation else None
        settings = ours or lost.settings or self._overrides.new()
        for each in filter(None, (remembered, metadata)):
            check_refill(each, settings, ids, topics)
        log.warning("Redis has lost the model; it will be learned again from Kafka")
        starts = topics.offsets(self.partitions, EARLIEST) | {p: each.start for p, each in metadata.items()}
        values = starting_at(starts, ids, topics, last) | windows_of(metadata)
        self._store.create(settings=self._overrides.adopt(settings), generation=lost.generation, **values)

    def _start(self, state: State, fresh: list[Partition], ids: dict[str, str]) -> None:
        """A partition added to a known topic is read whole. A new topic is read from `--start`."""
        added = [partition for partition in fresh if partition.topic in state.topic_ids]
        starts = self._topics.offsets(added, EARLIEST)
        starts |= self._inputs.first_offsets(self._topics, [p for p in fresh if p not in starts])
        moves = {partition: Move(None, offset) for partition, offset in starts.items()}
        filling = not (state.samples and state.caught_up)
        targets = catch_up_targets(self._topics.offsets(fresh, LATEST), state) if filling else {}
        self._store.commit(state, None, moves, starts=starts, topic_ids=ids, **targets)

    def _retarget(self, state: State, known: list[tuple[Partition, int]]) -> None:
        """Keep the targets, which classifiers wait for, past every `known` offset and within the learners' reach."""
        cursors, targets, partitions = state.cursors, state.targets, self.partitions
        if any(offset > max(cursors.get(p, offset), targets.get(p, 0)) for p, offset in known):
            log.warning("Redis has lost its latest commits; they will be learned again from Kafka")
            self._store.commit(state, **catch_up_targets(self._topics.offsets(partitions, LATEST), state))
        if unread := {p: at for p, at in cursors.items() if p not in partitions and at < targets.get(p, 0)}:
            topics = sorted({partition.topic for partition in unread})
            log.warning(
                "the model goes without the rest of topics that are no longer read", extra={"topics": topics}
            )
            self._store.commit(state, **catch_up_targets(unread, state))


def starting_at(
    starts: Offsets, ids: dict[str, str], topics: Topics, last: State | None = None
) -> dict[str, Any]:
    """The attributes of an empty model that must learn from these offsets to the present before it answers."""
    targets = catch_up_targets(topics.offsets(starts, LATEST), last)
    return {"topic_ids": ids, "cursors": starts, "starts": starts, **targets}


def catch_up_targets(targets: Offsets, state: State | None) -> dict[str, Any]:
    """The attributes of a state that has new targets."""
    now = now_ms()
    return {"targets": targets, "targeted": max(now, state.targeted + 1) if state else now}
