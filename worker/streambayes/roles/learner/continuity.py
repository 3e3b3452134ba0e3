"""Making sure that Redis and the topics still belong together, and saying so loudly when they do not.

New, dropped and wiped must not look alike. A drop leaves a marker in Redis. A learner leaves a note on each offset
that it commits to its Kafka group, so notes with no model mean that Redis was wiped.
"""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from streambayes.errors import Loss
from streambayes.kafka.reader import Batch
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.model.settings import ModelOverrides, Settings, fingerprint
from streambayes.offsets import Move, Offsets, Partition
from streambayes.records.times import now_ms
from streambayes.records.types import Statement
from streambayes.roles.inputs import Inputs
from streambayes.roles.learner.compaction import Compaction, missed_tombstones
from streambayes.roles.learner.offset_metadata import (
    LearnerOffsetMetadata,
    find_offset_metadata,
    read_offset_metadata,
    windows_of,
)
from streambayes.store.connection import START_OVER
from streambayes.store.state import State
from streambayes.store.store import Store

log = logging.getLogger(__name__)

_RECOVER = "Run `streambayes recover` to accept the loss and go on from the earliest record that is left"


class Continuity:
    def __init__(
        self, store: Store, topics: Topics, inputs: Inputs[Statement], given: ModelOverrides
    ) -> None:
        self._store = store
        self._topics = topics
        self._inputs = inputs
        self._given = given
        self._last: State | None = None
        self._compaction = Compaction(topics)
        self.partitions: list[Partition] = []
        """Those of the topics that are read, as of the last inspection."""

    def inspect(self, owned: Collection[Partition], reached: Offsets) -> State:
        """The model's state, with a cursor for each partition. Creates or refills the model where that is right.

        `reached` is how far this learner knows that Redis has been. Raises `Loss`, and `Conflict` on losing a race.
        """
        ids = self._topics.ids(self._inputs.topics)
        partitions = self.partitions = self._topics.partitions(ids)
        committed = self._topics.committed(partitions)  # before the state, so that they can only trail it
        notes = read_offset_metadata(committed)
        while (state := self._store.state()) is None:
            self._create(partitions, ids, self._notes(partitions))
        last, self._last = self._last, state
        if state.dropped:
            return state

        counting = state.settings_for(self._given).counting
        if counting != state.settings.counting:  # the algorithm is now named, so numbers can be read
            self._store.commit(state, settings=Settings(counting, state.settings.scoring))
        self.check_ids(state, ids)
        self._check_cursors({p: state.cursors[p] for p in owned if p in state.cursors})
        if fresh := [partition for partition in partitions if partition not in state.cursors]:
            self._start(state, fresh, ids)

        known = [(p, committed[p].offset) for p, note in notes.items() if note.describes(state, p)]
        if last and (last.generation, last.topic_ids) == (state.generation, state.topic_ids):
            known += reached.items()
        self._aim(state, partitions, known)
        self._last = state = self._store.state() or state
        if times := self._compaction.inspect(state, partitions):
            self._store.commit(state, learned_until=times)
        return state

    def check_batch(self, batch: Batch) -> None:
        """Raises `Loss` if a tombstone may be missing from it."""
        stretches = {p: (move.start or 0, move.end) for p, move in batch.moves.items()}
        if gaps := self._compaction.gaps(stretches, batch.messages):
            raise missed_tombstones(gaps[0])

    def check_ids(self, state: State, ids: Mapping[str, str] | None = None) -> None:
        """Raises `Loss` if a topic is not the one that the model has learned from."""
        for topic, id_ in (ids or self._topics.ids(self._inputs.topics)).items():
            if state.topic_ids.get(topic, id_) != id_:
                raise Loss(
                    f"topic {topic!r} was created anew, or is on another cluster, so the model's cursors mean nothing "
                    f"there and samples that were not yet learned are gone. {_RECOVER}"
                )

    def _notes(self, partitions: list[Partition]) -> dict[Partition, LearnerOffsetMetadata]:
        return find_offset_metadata(self._store.services, self._topics, partitions)

    def _create(
        self, partitions: list[Partition], ids: dict[str, str], noted: dict[Partition, LearnerOffsetMetadata]
    ) -> None:
        """Make the model that the notes describe, or with none a new one. Our own memory outlasts the group's."""
        last = self._last
        remembered = {
            p: LearnerOffsetMetadata.of(last, p)
            for p in partitions
            if last and (last.dropped or p in last.cursors)
        }
        if not (notes := remembered | noted):
            starts = self._inputs.first_offsets(self._topics, partitions)
            self._make(None, ids, starts, settings=self._given.new())
            log.info("created the model")
            return

        note = next(iter(notes.values()))
        ours = last.stated if last and last.generation == note.generation else None
        settings = ours or note.settings or self._given.new()
        earliest = self._topics.offsets(partitions, EARLIEST)
        for account in filter(None, (remembered, notes)):
            self._check_refill(account, settings, ids, earliest)
        log.warning("Redis has lost the model; it will be learned again from Kafka")
        starts = earliest | {partition: note.start for partition, note in notes.items()}
        settings = self._given.adopt(settings)
        self._make(
            None,
            ids,
            starts,
            settings=settings,
            generation=note.generation,
            **windows_of(notes),
        )

    def _check_refill(
        self,
        notes: dict[Partition, LearnerOffsetMetadata],
        settings: Settings,
        ids: dict[str, str],
        earliest: Offsets,
    ) -> None:
        if obstacle := self._obstacle(notes, settings, ids, earliest):
            raise Loss(
                f"Redis has lost model {self._store.name!r}, and the topics cannot restore it: {obstacle}. "
                f"{START_OVER}"
            )

    def _obstacle(
        self,
        notes: dict[Partition, LearnerOffsetMetadata],
        settings: Settings,
        ids: dict[str, str],
        earliest: Offsets,
    ) -> str | None:
        topics = len({partition.topic for partition in notes})
        for partition, note in notes.items():
            if note.dropped:
                return "it had been dropped"
            if note.imported:
                return "it held samples that were imported, or that the topics have lost"
            if note.counting != fingerprint(settings.counting.named):
                return "it had other counting settings; start a learner with those to refill it"
            if note.topics > topics:
                return (
                    "it had learned from more topics; start a learner with every --samples-from to refill it"
                )
            if note.topic_id != ids[partition.topic]:
                return f"topic {partition.topic!r} was created anew"
            if earliest.get(partition, 0) > note.start:
                return f"retention has removed {partition} up to offset {earliest[partition]}"
        for topic in ids:
            policy = self._topics.setting(topic, "cleanup.policy")
            if policy and "compact" in policy:
                return f"topic {topic!r} is compacted, so some of its records may be gone"
            if (
                not policy
                and (rights := self._topics.topic_rights(topic))
                and "DescribeConfigs" not in rights
            ):
                return f"topic {topic!r} may be compacted; grant DescribeConfigs on it, so that a learner can tell"
        return None

    def _make(self, replacing: State | None, ids: dict[str, str], starts: Offsets, **values: object) -> None:
        aim = catch_up_targets(self._topics.offsets(starts, LATEST), self._last)
        self._store.create(replacing, topic_ids=ids, cursors=starts, starts=starts, **aim, **values)

    def _start(self, state: State, fresh: list[Partition], ids: dict[str, str]) -> None:
        """A partition added to a known topic is read whole. A new topic is read from `--start`."""
        added = [partition for partition in fresh if partition.topic in state.topic_ids]
        starts = self._topics.offsets(added, EARLIEST)
        starts |= self._inputs.first_offsets(
            self._topics, [partition for partition in fresh if partition not in starts]
        )
        moves = {partition: Move(None, offset) for partition, offset in starts.items()}
        filling = not (state.samples and state.caught_up)
        aim = catch_up_targets(self._topics.offsets(fresh, LATEST), state) if filling else {}
        self._store.commit(state, None, moves, starts=starts, topic_ids=ids, **aim)

    def _aim(self, state: State, partitions: list[Partition], known: list[tuple[Partition, int]]) -> None:
        """Keep the targets, which classifiers wait for, past every `known` offset and within the learners' reach."""
        cursors, targets = state.cursors, state.targets
        if any(offset > max(cursors.get(p, offset), targets.get(p, 0)) for p, offset in known):
            log.warning("Redis has lost its latest commits; they will be learned again from Kafka")
            self._store.commit(state, **catch_up_targets(self._topics.offsets(partitions, LATEST), state))
        if unread := {p: at for p, at in cursors.items() if p not in partitions and at < targets.get(p, 0)}:
            topics = sorted({partition.topic for partition in unread})
            log.warning(
                "the model goes without the rest of topics that are no longer read", extra={"topics": topics}
            )
            self._store.commit(state, **catch_up_targets(unread, state))

    def _check_cursors(self, cursors: Offsets) -> None:
        earliest, latest = self._topics.offsets(cursors, EARLIEST), self._topics.offsets(cursors, LATEST)
        for partition, cursor in cursors.items():
            if cursor < earliest[partition]:
                raise Loss(
                    f"retention has removed offsets {cursor} to {earliest[partition] - 1} of {partition} before they "
                    f"were learned. {_RECOVER}"
                )
            if cursor > latest[partition]:
                raise Loss(
                    f"{partition} ends at offset {latest[partition]}, but was learned up to {cursor}. {_RECOVER}"
                )


def catch_up_targets(targets: Offsets, state: State | None) -> dict[str, Any]:
    """The attributes of a state that has new targets."""
    now = now_ms()
    return {"targets": targets, "targeted": max(now, state.targeted + 1) if state else now}
