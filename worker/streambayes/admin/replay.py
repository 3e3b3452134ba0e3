"""Sending rejects back, each under the identity and time that it first had.

What is still bad is not sent, so it is not rejected a second time.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, NamedTuple

import msgspec

from streambayes.admin.publisher import Publisher
from streambayes.errors import BadRecord, Cause
from streambayes.kafka.rejects import Reject, original_headers, place_of, read_rejects
from streambayes.learning.operations import Merge, Operation, Relabel
from streambayes.learning.rules import Outcome
from streambayes.model.model import Model
from streambayes.progress import Progress
from streambayes.records.batch import RecordBatch
from streambayes.records.decoding import Decoder, is_messagepack
from streambayes.records.mapping import FieldMapping
from streambayes.records.types import Article, Statement, Upkeep
from streambayes.roles.inputs import Inputs, without_entry
from streambayes.roles.learner.decoding import OperationDecoder, position_id
from streambayes.settings import ExternalTopics, Mappings, Services

_PAGE_RECORDS, _PAGE_BYTES = 2_000, 8 << 20
_EXAMPLES = 10


@dataclass
class ReplayCounts:
    """What became of one role's rejects."""

    sent: int = 0
    needless: int = 0
    """Sent back before, overtaken by a later statement, or now filtered out."""
    bad: Counter[str] = field(default_factory=Counter)
    """Cause → how many still cannot be used."""
    examples: list[str] = field(default_factory=list)

    def refuse(self, origin: str, cause: str, reason: str) -> None:
        self.bad[cause] += 1
        if len(self.examples) < _EXAMPLES:
            self.examples.append(f"{origin}: {reason}")

    @contextmanager
    def trying(self, origin: str) -> Iterator[None]:
        """A `BadRecord` ends the block, and is counted."""
        try:
            yield
        except BadRecord as bad:
            self.refuse(origin, bad.cause, bad.reason)


def send_back(
    publisher: Publisher,
    outside: ExternalTopics,
    mappings: Mappings,
    only: str | None,
    dry_run: bool,
    progress: Progress,
) -> dict[str, ReplayCounts]:
    """Replay the rejects of "samples", of "articles" or of both, and say what became of each kind."""
    samples = _repairing(Statement, publisher.services, outside, mappings)
    articles = _repairing(Article, publisher.services, outside, mappings)
    counts = {} if only == "samples" else {"articles": _replay_articles(publisher, articles, dry_run)}
    if only == "articles":
        return counts
    return {"samples": _SampleReplay(publisher, samples, dry_run).run(progress), **counts}


def _repairing[Record: (Article, Statement)](
    kind: type[Record], services: Services, outside: ExternalTopics, mappings: Mappings
) -> Inputs[Record]:
    """Unless `--map` and `--where` are an outside topic's, they can only be meant as a repair."""
    inputs: Inputs[Record] = Inputs(kind, services, outside, mappings)
    if inputs.own in mappings.inputs or not without_entry(outside, mappings):
        entry = mappings.of(inputs.own)
        mapping = FieldMapping(entry.map, entry.where, only_mapped=False)
        inputs.decoders[inputs.own] = Decoder(
            kind, (mapping if inputs.learns else mapping.for_articles()) or None
        )
    return inputs


def _decode(reject: Reject, inputs: Inputs[Any], counts: ReplayCounts) -> Any:
    """The record, or None for one that is counted as bad or needless. Raises `BadRecord`."""
    message, topic = reject.message, reject.message.topic()
    if not reject.whole:
        return counts.refuse(
            place_of(message), "gone", "the reject was cut short, and its topic no longer has it"
        )
    if topic not in inputs.decoders:
        advice = (
            f"give --{'samples' if inputs.learns else 'articles'}-from {topic} and its mapping, as for `run`"
        )
        return counts.refuse(place_of(message), "no_mapping", advice)
    batch = inputs.decoders[topic].decode(RecordBatch.of([message.value() or b""]), lambda _: message.key())
    counts.needless += batch.filtered
    return next(iter(batch.all_good()), None)


def _replay_articles(publisher: Publisher, inputs: Inputs[Article], dry_run: bool) -> ReplayCounts:
    """Redis lists those that were sent back. After an interruption, at most the last page is sent again."""
    store, counts = publisher.store, ReplayCounts()
    model, unconfirmed = Model(store.live_state().settings), list[str]()

    def record(command: str, positions: Collection[str]) -> None:
        publisher.confirm()
        with store.redis() as client:
            for page in batched(() if dry_run else positions, _PAGE_RECORDS):
                client.execute_command(command, store.keys.replayed, *page)

    with store.redis() as client:
        unseen = set(map(bytes.decode, client.smembers(store.keys.replayed)))
    for reject in read_rejects(publisher.topics, "classifier"):
        message = reject.message
        position = position_id(message.topic(), reject.topic_id, message.partition(), message.offset())
        if position in unseen:
            unseen.remove(position)
            counts.needless += 1
            continue
        with counts.trying(place_of(message)):
            if (article := _decode(reject, inputs, counts)) is None:
                continue
            model.check(RecordBatch.of([msgspec.structs.replace(article)])).all_good()  # it removes markup
            article.id = position if article.id is None else article.id
            if not dry_run:
                value = (msgspec.msgpack if is_messagepack(message.value()) else msgspec.json).encode(article)
                publisher.write(inputs.own, value, message.key(), original_headers(reject))
            counts.sent += 1
            unconfirmed.append(position)
        if len(unconfirmed) >= _PAGE_RECORDS:
            record("SADD", unconfirmed)
            unconfirmed.clear()
    record("SADD", unconfirmed)
    record("SREM", unseen)  # these have left the rejects topic
    return counts


class _Resend(NamedTuple):
    origin: str
    operation: Operation
    value: bytes
    key: bytes | None


class _SampleReplay:
    """Sends only what would change the model. The learners must have taken in their backlog."""

    def __init__(self, publisher: Publisher, inputs: Inputs[Statement], dry_run: bool) -> None:
        self._publisher, self._inputs, self._dry_run = publisher, inputs, dry_run
        self._counting = publisher.store.live_state().settings.counting
        self._counts = ReplayCounts()
        self._sent: dict[str, set[int]] = {}
        """Id or merged class → the times of its statements."""

    def run(self, progress: Progress) -> ReplayCounts:
        """Returns once the model holds it all. Relabels go last, since their samples may be among the rejects."""
        page, relabels, size = list[_Resend](), list[_Resend](), 0
        for reject in read_rejects(self._publisher.topics, "learner"):
            with self._counts.trying(place_of(reject.message)):
                if resend := self._restated(reject):
                    (relabels if isinstance(resend.operation, Relabel) else page).append(resend)
                    size += len(resend.value)
            if len(page) >= _PAGE_RECORDS or size >= _PAGE_BYTES:
                self._send(page)
                page, size = [], 0
        for rest in page, relabels:
            for some in batched(rest, _PAGE_RECORDS):
                self._send(some)
            if self._publisher.sent:
                self._publisher.wait(progress)
        for rejected in self._publisher.rejected():
            self._counts.sent -= 1
            self._counts.refuse(*rejected)
        return self._counts

    def _restated(self, reject: Reject) -> _Resend | None:
        """With the id and time that a learner would have given it, for the model's own topic."""
        message, model = reject.message, self._publisher.services.model
        if (statement := _decode(reject, self._inputs, self._counts)) is None:
            return None
        decoder = OperationDecoder(self._inputs, model, self._counting, {message.topic(): reject.topic_id})
        if (operation := decoder.operation(statement, message)) is None:
            self._counts.needless += 1
            return None
        statement.time = operation.time = min(operation.time, operation.made)
        statement.upkeep, key = statement.upkeep or Upkeep(model=model), message.key()
        if not isinstance(operation, Merge):
            statement.id = operation.id
            if key != operation.id.encode():  # then a tombstone must not reach it now either
                key = f"streambayes:replay:{operation.id}".encode()
        return _Resend(place_of(message), operation, msgspec.json.encode(statement), key)

    def _send(self, page: Sequence[_Resend]) -> None:
        store, operations = self._publisher.store, [each.operation for each in page]
        stored = store.entries([each.id for each in operations if not isinstance(each, Merge)])
        outcomes = self._publisher.foresee(state := store.live_state(), operations, stored)
        for (origin, operation, value, key), outcome in zip(page, outcomes, strict=True):
            name = operation.class_ if isinstance(operation, Merge) else operation.id
            held = state.aliases.get(name) if isinstance(operation, Merge) else stored.get(name)
            sent = self._sent.get(name, ())
            # A tie goes to the later arrival, which a replay only seems to be.
            if outcome is Outcome.STALE or (held and held.time >= operation.time) or operation.time in sent:
                self._counts.needless += 1
                continue
            with self._counts.trying(origin):
                # In a dry run, a relabel's sample was only counted as sent.
                if isinstance(outcome, BadRecord) and not (
                    self._dry_run and sent and outcome.cause is Cause.UNKNOWN_ID
                ):
                    raise outcome
                if not self._dry_run:
                    self._publisher.send_bytes(value, key, origin)
                self._counts.sent += 1
                self._sent.setdefault(name, set()).add(operation.time)
