"""Making sure that Redis and the topics still belong together, and saying so loudly when they do not.

New, dropped and wiped must not look alike. A drop leaves a marker in Redis. A learner leaves a note on each offset
that it commits to its Kafka group, so notes with no model mean that Redis was wiped.
"""

import logging
from collections.abc import Collection

import msgspec
from msgspec import Struct

from streambayes.errors import Loss
from streambayes.features.records import Statement
from streambayes.models.settings import Given, Settings, fingerprint
from streambayes.store.commit import Move
from streambayes.store.connection import START_OVER
from streambayes.store.state import Offsets, Partition, State, Window
from streambayes.store.store import Store
from streambayes.stream.inputs import Inputs
from streambayes.stream.topics import EARLIEST, LATEST, Committed, Topics

log = logging.getLogger(__name__)

_NOTE_BYTES = 2_000  # brokers take 4,096 by default
_RECOVER = "Run `streambayes recover` to accept the loss and go on from the earliest record that is left"


class Note(Struct, omit_defaults=True):
    generation: str
    counting: str
    """The fingerprint of the counting settings."""
    topic_id: str
    start: int
    imported: bool = False
    window: Window = Window()
    settings: Settings | None = None
    """Left out if they are too long."""


def note_for(state: State, partition: Partition) -> str:
    short = len(msgspec.json.encode(state.settings)) < _NOTE_BYTES
    note = Note(
        state.generation,
        fingerprint(state.settings.counting.named),
        state.topic_ids[partition.topic],
        state.starts[partition],
        state.imported,
        state.window,
        state.settings if short else None,
    )
    return msgspec.json.encode(note).decode()


class Continuity:
    def __init__(self, store: Store, topics: Topics, inputs: Inputs[Statement], given: Given) -> None:
        self._store = store
        self._topics = topics
        self._inputs = inputs
        self._given = given
        self._last: State | None = None

    def inspect(self, owned: Collection[Partition], reached: Offsets) -> State:
        """The model's state, with a cursor for each partition. Creates or refills the model where that is right.

        `reached` is how far this learner knows that Redis has been. Raises `Loss`, and `Conflict` on losing a race.
        """
        ids = self._topics.ids(self._inputs.topics)
        partitions = self._topics.partitions(ids)
        committed = self._topics.committed(partitions)  # before the state, so that they can only trail it
        notes = _notes(committed)
        if self._store.state() is None:
            self._create(partitions, ids, notes)
        state = self._store.state()
        if state is None or state.dropped:
            self._last = None
            return state or self.inspect(owned, reached)

        counting = self._given.adopt(state.settings).counting
        if counting != state.settings.counting:  # the algorithm is now named, so numbers can be read
            self._store.commit(state, settings=Settings(counting, state.settings.scoring))
        self._check_topics(state, ids, owned)
        if fresh := [partition for partition in partitions if partition not in state.cursors]:
            self._start(state, fresh, ids)

        known = {p: committed[p].offset for p, note in notes.items() if _describes(note, state, p)}
        if self._last and (self._last.generation, self._last.topic_ids) == (
            state.generation,
            state.topic_ids,
        ):
            known = {p: max(known.get(p, 0), reached.get(p, 0)) for p in (*known, *reached)}
        if any(
            offset > max(state.cursors.get(p, offset), state.targets.get(p, 0)) for p, offset in known.items()
        ):
            log.warning("Redis has lost its latest commits; they will be learned again from Kafka")
            self._store.commit(state, targets=self._topics.offsets(partitions, LATEST))
        self._last = self._store.state() or state
        return self._last

    def recover(self) -> list[str]:
        """Move every cursor that its topic no longer holds to the earliest record. Says what was given up."""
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
            self._store.commit(state, None, moves, topic_ids=ids, starts=ends, targets=ends, imported=True)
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
        notes = _notes(self._topics.committed(partitions)).values()
        former = state.settings if state and not state.dropped else next((n.settings for n in notes), None)
        settings = self._given.new() if former is None or self._given.counting else self._given.adopt(former)
        self._store.drop()
        self._make(
            self._store.state(), ids, self._inputs.first_offsets(self._topics, partitions), settings=settings
        )

    def _create(self, partitions: list[Partition], ids: dict[str, str], notes: dict[Partition, Note]) -> None:
        if self._last:  # our own memory is fresher than the group's notes, and outlasts them
            notes = {
                p: msgspec.json.decode(note_for(self._last, p), type=Note)
                for p in self._last.starts
                if p.topic in ids
            }
        if not notes:
            self._make(
                None, ids, self._inputs.first_offsets(self._topics, partitions), settings=self._given.new()
            )
            log.info("created the model")
            return

        note = next(iter(notes.values()))
        settings = self._last.settings if self._last else note.settings or self._given.new()
        earliest = self._topics.offsets(partitions, EARLIEST)
        if obstacle := self._obstacle(notes, settings, ids, earliest):
            raise Loss(
                f"Redis has lost model {self._store.name!r}, and the topics cannot restore it: {obstacle}. {START_OVER}"
            )
        log.warning("Redis has lost the model; it will be learned again from Kafka")
        starts = earliest | {
            partition: note.start for partition, note in notes.items() if partition in earliest
        }
        self._make(
            None,
            ids,
            starts,
            settings=self._given.adopt(settings),
            generation=note.generation,
            window=note.window,
        )

    def _obstacle(
        self, notes: dict[Partition, Note], settings: Settings, ids: dict[str, str], earliest: Offsets
    ) -> str | None:
        for partition, note in notes.items():
            if note.imported:
                return "it held samples that were imported, or that the topics have lost"
            if note.counting != fingerprint(settings.counting.named):
                return "it had other counting settings; start a learner with those to refill it"
            if note.topic_id != ids[partition.topic]:
                return f"topic {partition.topic!r} was created anew"
            if earliest.get(partition, 0) > note.start:
                return f"retention has removed {partition} up to offset {earliest[partition]}"
        for topic in ids:
            if "compact" in (self._topics.setting(topic, "cleanup.policy") or ""):
                return f"topic {topic!r} is compacted, so some of its records may be gone"
        return None

    def _make(self, replacing: State | None, ids: dict[str, str], starts: Offsets, **values: object) -> None:
        targets = self._topics.offsets(starts, LATEST)
        self._store.create(replacing, topic_ids=ids, cursors=starts, starts=starts, targets=targets, **values)

    def _start(self, state: State, fresh: list[Partition], ids: dict[str, str]) -> None:
        """A partition added to a known topic is read whole. A new topic is read from `--start`."""
        added = [partition for partition in fresh if partition.topic in state.topic_ids]
        starts = self._topics.offsets(added, EARLIEST)
        starts |= self._inputs.first_offsets(
            self._topics, [partition for partition in fresh if partition not in starts]
        )
        moves = {partition: Move(None, offset) for partition, offset in starts.items()}
        self._store.commit(state, None, moves, starts=starts, topic_ids=ids)

    def _check_topics(self, state: State, ids: dict[str, str], owned: Collection[Partition]) -> None:
        for topic, id_ in ids.items():
            if state.topic_ids.get(topic, id_) != id_:
                raise Loss(
                    f"topic {topic!r} was created anew, or is on another cluster, so the model's cursors mean nothing "
                    f"there and samples that were not yet learned are gone. {_RECOVER}"
                )
        cursors = {partition: state.cursors[partition] for partition in owned if partition in state.cursors}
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


def _notes(committed: dict[Partition, Committed]) -> dict[Partition, Note]:
    notes = {}
    for partition, (_, text) in committed.items():
        try:
            notes[partition] = msgspec.json.decode(text, type=Note)
        except msgspec.DecodeError:
            continue  # an operator's tool set this offset
    return notes


def _describes(note: Note, state: State, partition: Partition) -> bool:
    return (note.generation, note.topic_id) == (state.generation, state.topic_ids.get(partition.topic))
