"""What an operator does about a loss: find it, accept it, or start over."""

from contextlib import suppress

from streambayes.errors import Conflict, Loss
from streambayes.models.bookkeeping import Partition, Window
from streambayes.store.commit import Move
from streambayes.store.durability import replicated
from streambayes.store.state import State
from streambayes.stream.continuity import Continuity, aiming
from streambayes.stream.notes import Note, read_notes
from streambayes.stream.topics import EARLIEST, LATEST


class Recovery(Continuity):
    def examine(self) -> None:
        """Raises the `Loss` that would stop a learner, if there is one. Changes nothing."""
        ids = self._topics.ids(list(filter(self._topics.exists, self._inputs.topics)))
        partitions = self._topics.partitions(ids)
        notes = read_notes(self._topics.committed(partitions))
        if (state := self._store.state()) is None:
            if notes:
                settings = next(iter(notes.values())).settings or self._given.new()
                self._check_refill(notes, settings, ids, self._topics.offsets(partitions, EARLIEST))
        elif not state.dropped:
            self.check_ids(state, ids)
            self._check_cursors({p: state.cursors[p] for p in partitions if p in state.cursors})
            with suppress(Conflict):
                self._store.check_whole(state)

    def recover(self) -> list[str]:
        """Move every cursor that its topic no longer holds to the earliest record. Says what was given up.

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
        if moves:
            ends = {partition: move.end for partition, move in moves.items()}
            with replicated(self._store):
                self._store.commit(
                    state, None, moves, topic_ids=ids, starts=ends, imported=True, **aiming(ends, state)
                )
        else:
            self.examine()
        return [
            f"{partition} goes on from offset {move.end}, not {move.start}"
            for partition, move in moves.items()
        ]

    def start_over(self) -> None:
        """Replace whatever is in Redis by an empty model that learns all that the topics still hold."""
        ids = self._topics.ids(self._inputs.topics)
        partitions = self._topics.partitions(ids)
        try:
            state = self._store.state()
        except Loss:
            state = None
        notes = read_notes(self._topics.committed(partitions))
        former: State | Note | None = next(iter(notes.values()), None)
        if state and not state.dropped:
            former, notes = state, {p: Note.of(state, p) for p in partitions if p in state.cursors}
        stored, window = (former.settings, former.window) if former else (None, Window())
        settings = self._given.new() if stored is None or self._given.counting else self._given.adopt(stored)
        starts = self._inputs.first_offsets(self._topics, partitions) | self._former_starts(notes, ids)
        with replicated(self._store):
            self._store.drop()
            self._make(self._store.state(), ids, starts, settings=settings, window=window)

    def _former_starts(self, notes: dict[Partition, Note], ids: dict[str, str]) -> dict[Partition, int]:
        """`--start latest` meant the end of a topic as it was then. Today's end would leave nothing to learn."""
        if self._inputs.start != LATEST:
            return {}
        read = [p for p, note in notes.items() if not note.dropped and p.topic != self._inputs.own]
        return {
            p: max(first, notes[p].start) if notes[p].topic_id == ids[p.topic] else first
            for p, first in self._topics.offsets(read, EARLIEST).items()
        }
