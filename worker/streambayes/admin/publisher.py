"""Changing a live model the way any producer does: through its own samples topic."""

import secrets
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import msgspec

from streambayes.errors import BadRecord, Cause, Misconfigured, Outage, StreambayesError
from streambayes.kafka.rejects import headers_of, read_rejects
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.kafka.writer import Headers, TooLarge, Writer
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Operation
from streambayes.learning.rules import Outcome
from streambayes.model.samples import Entry
from streambayes.offsets import Offsets
from streambayes.progress import Progress
from streambayes.records.times import now_ms
from streambayes.records.types import Statement
from streambayes.roles.learner.decoding import CLOCK_ERROR
from streambayes.settings import Services
from streambayes.store.state import State
from streambayes.store.store import Full, Store

PATIENCE = 60.0
"""Seconds without progress. Longer than a group takes to replace a learner that was killed."""

_WHEN_FULL = 5.0
"""The same while Redis is full: long enough for a window to make room."""
_SMALL_COMMIT = 4_096
_HEADER = "streambayes.sent"
_encode = msgspec.json.Encoder().encode


class Rejected(NamedTuple):
    place: str
    """As it was given to `send`."""
    cause: str
    reason: str


class Publisher(ExitStack):
    """Use it in a `with` block. Until `confirm` or `wait` returns, no record is sure to have arrived."""

    def __init__(self, services: Services, store: Store | None = None, patience: float = PATIENCE) -> None:
        super().__init__()
        self.services = services
        self.topic = services.topic("samples")
        self.store = store or Store(services)
        self.sent = 0
        self._patience = patience
        self._writers: dict[str, Writer] = {}
        self._token = secrets.token_hex(4).encode()
        self._rejects_before: Offsets = {}
        self._not_before = 0
        self.topics = self.enter_context(closing(Topics(services)))

    def send(self, statement: Statement, place: str = "") -> None:
        """Publish a statement keyed by its id. Raises `BadRecord` for this one, after which others can follow.

        `place` says where it came from, such as a file and line, and comes back if it is rejected.
        """
        try:
            value, key = _encode(statement), _key(statement)
        except UnicodeEncodeError:
            raise BadRecord(
                Cause.MALFORMED, "the record holds a lone surrogate, which is no character"
            ) from None
        if statement.upkeep and statement.upkeep.merge is not None and isinstance(statement.time, int):
            self.not_before(statement.time)
        self.send_bytes(value, key, place)

    def not_before(self, time: int) -> None:
        """Stamp records no earlier. A command's statement must win even if this clock is behind the model's."""
        self._not_before = max(self._not_before, min(time, now_ms() + CLOCK_ERROR // 2))

    def send_bytes(self, value: bytes | None, key: bytes | None, place: str = "") -> None:
        """As `send`, for a record that is encoded already."""
        if not self.sent:
            rejects = filter(self.topics.exists, [self.services.topic("rejects")])
            self._rejects_before = self.topics.offsets(self.topics.partitions(rejects), LATEST)
        headers = [(_HEADER, self._token + place.encode(errors="replace"))]
        self.write(self.topic, value, key, headers, timestamp=max(self._not_before, now_ms()))
        self.sent += 1

    def write(
        self, topic: str, value: bytes | None, key: bytes | None, headers: Headers, **options: Any
    ) -> None:
        """To any of the model's own topics, which is created if that is needed and allowed. Raises `BadRecord`."""
        if (writer := self._writers.get(topic)) is None:
            self.topics.ensure([topic])
            writer = self._writers[topic] = Writer(self.topics.kafka)
            writer.most_bytes = self.topics.largest_record([topic])
            self.callback(writer.abandon)
        try:
            writer.send(topic, value, key, headers, **options)
        except TooLarge:
            raise BadRecord(
                Cause.TOO_LARGE,
                f"the record has {len(value or b''):,} bytes, and topic {topic!r} takes about "
                f"{writer.most_bytes:,}: shorten it, or raise the topic's max.message.bytes",
            ) from None

    def confirm(self) -> None:
        """Block until Kafka holds all that was sent."""
        for writer in self._writers.values():
            writer.confirm()

    def wait(self, progress: Progress = lambda done, total: None) -> State:
        """Block until the model has taken in all that was sent. Raises `Outage` if no learner makes progress."""
        self.confirm()
        kept = " What was sent is in Kafka, and takes effect once they work." if self.sent else ""
        self.topics.ensure([self.topic])
        return self._wait_for([self.topic], progress, kept)

    def wait_for_backlog(self, progress: Progress = lambda done, total: None) -> State:
        """As `wait`, for all that is now in any topic that the model learns from."""
        self.confirm()
        topics = filter(self.topics.exists, {self.topic, *self.store.live_state().topic_ids})
        return self._wait_for(topics, progress, "")

    def rejected(self) -> Iterator[Rejected]:
        """Those of the records sent that the learners rejected. Complete once `wait` has returned."""
        for reject in read_rejects(self.topics, "learner", self._rejects_before) if self.sent else ():
            mark = dict(headers_of(reject.message) or ()).get(_HEADER) or b""
            if mark.startswith(self._token):
                yield Rejected(mark.removeprefix(self._token).decode(), reject.cause, reject.reason)

    def foresee(
        self, state: State, operations: Sequence[Operation], stored: Mapping[str, Entry]
    ) -> list[Outcome | BadRecord]:
        """What the learners would make of these now. Only they know their limit of classes."""
        summary = msgspec.structs.replace(self.store.summary(state), max_classes=sys.maxsize)
        return PreparedBatch(operations, state.settings.counting.named).outcomes(stored, summary)

    def _wait_for(self, topics: Iterable[str], progress: Progress, kept: str) -> State:
        ends = self.topics.ends(self.topics.partitions(topics))
        firsts = self.topics.offsets(ends, EARLIEST)
        total, last, deadline = 0, -1, 0.0
        while True:
            try:
                state, trouble = self.store.state(), None
            except Outage as outage:
                state, trouble = None, outage
            if state and state.dropped:
                self.store.live_state()
            cursors = {**firsts, **(state.cursors if state else {})}
            behind = {p: end - cursors[p] for p, end in ends.items() if end > cursors[p]}
            left = sum(behind.values())
            total = max(total, left)
            progress(total - left, total)
            if state and not left:
                return state
            if left != last and not trouble:
                last, deadline = left, time.monotonic() + self._patience
            elif time.monotonic() > deadline:
                raise trouble or self._stalled(state, behind, kept)
            elif time.monotonic() > deadline - self._patience + _WHEN_FULL and not trouble:
                try:
                    self.store.check_room(_SMALL_COMMIT)
                except Full as full:
                    raise Full(f"{full}.{kept}") from None
            time.sleep(0.05)

    def _stalled(self, state: State | None, behind: Offsets, kept: str) -> Exception:
        model = self.services.model
        if state is None:
            return Misconfigured(
                f"no learner has created model {model!r} in Redis at {self.store.redis.address}. Start one with "
                f"`streambayes run --model {model}`.{kept}"
            )
        names = ", ".join(sorted({partition.topic for partition in behind}))
        return Outage(
            f"no learner has made progress for {self._patience:g} s, with {sum(behind.values()):,} records left in "
            f"{names}. Start one with `streambayes run --model {model}`, or see in the learners' logs what "
            f"holds them up.{kept}"
        )


def _key(statement: Statement) -> bytes | None:
    """Statements about one id, or one class, share a partition and so keep their order."""
    if statement.upkeep and statement.upkeep.merge is not None:
        return f"streambayes:merge:{statement.upkeep.model}:{statement.upkeep.merge}".encode()
    return None if statement.id is None else str(statement.id).encode()


def settled(publisher: Publisher, ignore_backlog: bool, progress: Progress) -> State:
    """The model's state, once it has taken in what its topics hold now."""
    state = publisher.store.live_state()
    if ignore_backlog:
        return state
    try:
        return publisher.wait_for_backlog(progress)
    except Outage as outage:
        if len(state.topic_ids) > 1:
            raise Outage(f"{outage} If a topic is no longer read, add --ignore-backlog.") from None
        raise


def carry_out(publisher: Publisher, statements: Iterable[Statement], progress: Progress) -> None:
    """Publish statements, and block until the model has taken them in. Raises if it refused any."""
    for statement in statements:
        publisher.send(statement)
    publisher.wait(progress)
    if rejected := list(publisher.rejected()):
        raise StreambayesError(
            f"the learners rejected {len(rejected):,} of {publisher.sent:,} statements: {rejected[0].reason}"
        )
