"""What an operator does about a loss: find it, accept it, or start over."""

from contextlib import suppress

from streambayes.errors import Conflict, Loss
from streambayes.kafka.clients import Kafka
from streambayes.kafka.range_reader import RangeReader
from streambayes.kafka.topics import EARLIEST, LATEST
from streambayes.model.metadata import Window
from streambayes.model.settings import Settings
from streambayes.offsets import Move, Partition
from streambayes.records.times import now_ms
from streambayes.roles.learner.compaction import missed_tombstones
from streambayes.roles.learner.continuity import Continuity, catch_up_targets
from streambayes.roles.learner.offset_metadata import LearnerOffsetMetadata
from streambayes.store.durability import replicated
from streambayes.store.state import State


class Recovery(Continuity):
    def examine(self) -> None:
        """Raises the `Loss` that would stop a learner, if there is one. Changes nothing."""
        ids = self._topics.ids(list(filter(self._topics.exists, self._inputs.topics)))
        partitions = self._topics.partitions(ids)
        if (state := self._store.state()) is None:
            if notes := self._notes(partitions):
                settings = next(iter(notes.values())).settings or self._given.new()
                self._check_refill(notes, settings, ids, self._topics.offsets(partitions, EARLIEST))
        elif not state.dropped:
            self.check_ids(state, ids)
            self._check_cursors({p: state.cursors[p] for p in partitions if p in state.cursors})
            if gaps := self._gaps(state, partitions):
                raise missed_tombstones(gaps[0])
            with suppress(Conflict):
                self._store.check_whole(state)

    def recover(self) -> list[str]:
        """Move every cursor that its topic no longer holds to the earliest record, and give up on
        tombstones that compaction has removed. Says what was given up.

        Raises any `Loss` that this cannot repair.
        """
        if self._store.state() is None:
            self.examine()
        state = self._store.live_state()
        ids = self._topics.ids(
            list(dict.fromkeys([*self._inputs.topics, *filter(self._topics.exists, state.topic_ids)]))
        )
        earliest = self._topics.offsets(self._topics.partitions(ids), EARLIEST)
        latest = self._topics.offsets(earliest, LATEST)
        moves = {
            partition: Move(cursor, earliest.get(partition, 0))
            for partition, cursor in state.cursors.items()
            if partition.topic in ids
            and (
                ids[partition.topic] != state.topic_ids[partition.topic]
                or not earliest.get(partition, 0) <= cursor <= latest.get(partition, 0)
            )
        }
        gaps = self._gaps(state, [partition for partition in earliest if partition not in moves])
        if excused := {partition: latest.get(partition, 0) for partition in (*moves, *gaps)}:
            with replicated(self._store):
                self._store.commit(state, excused=excused, learned_until=dict.fromkeys(excused, now_ms()))
        if moves:
            ends = {partition: move.end for partition, move in moves.items()}
            with replicated(self._store):
                self._store.commit(
                    state,
                    None,
                    moves,
                    topic_ids=ids,
                    starts=ends,
                    imported=True,
                    **catch_up_targets(ends, state),
                )
        else:
            self.examine()
        return [
            *(f"{p} goes on from offset {move.end}, not {move.start}" for p, move in moves.items()),
            *(f"{p} goes on; samples that were deleted there may stay in the model" for p in gaps),
        ]

    def _gaps(self, state: State, partitions: list[Partition]) -> list[Partition]:
        """Where a learner would find that tombstones may be missing. Reads the backlog of overdue partitions."""
        self._compaction.inspect(state, partitions)
        overdue = self._compaction.overdue
        starts, ends = ({p: stretch[side] for p, stretch in overdue.items()} for side in (0, 1))
        archive = RangeReader(Kafka(self._store.services), self._topics)
        return self._compaction.gaps(overdue, archive.read(starts, ends))

    def start_over(self) -> None:
        """Replace whatever is in Redis by an empty model that learns all that the topics still hold."""
        ids = self._topics.ids(self._inputs.topics)
        partitions = self._topics.partitions(ids)
        try:
            state = self._store.state()
        except Loss:
            state = None
        if state and not state.dropped:
            notes = {p: LearnerOffsetMetadata.of(state, p) for p in partitions if p in state.cursors}
            stored: Settings | None = state.stated
            window = state.window
        else:
            notes = self._notes(partitions)
            stored, window = next(((note.settings, note.window) for note in notes.values()), (None, Window()))
        settings = self._given.new() if stored is None or self._given.counting else self._given.adopt(stored)
        starts = self._inputs.first_offsets(self._topics, partitions) | self._former_starts(notes, ids)
        with replicated(self._store):
            self._store.drop()
            self._make(self._store.state(), ids, starts, settings=settings, window=window)

    def _former_starts(
        self, notes: dict[Partition, LearnerOffsetMetadata], ids: dict[str, str]
    ) -> dict[Partition, int]:
        """`--start latest` meant the end of a topic as it was then. Today's end would leave nothing to learn."""
        if self._inputs.start != LATEST:
            return {}
        read = [p for p, note in notes.items() if not note.dropped and p.topic != self._inputs.own]
        return {
            p: max(first, notes[p].start) if notes[p].topic_id == ids[p.topic] else first
            for p, first in self._topics.offsets(read, EARLIEST).items()
        }
