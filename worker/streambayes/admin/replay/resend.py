"""Sending rejects back, each under the identity and time that it first had."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched

import msgspec

from streambayes.admin.publisher import Publisher, too_large
from streambayes.admin.replay.replayed_articles import Replayed
from streambayes.errors import BadRecord, Cause
from streambayes.kafka.clients import Kafka
from streambayes.kafka.rejects import Reject
from streambayes.kafka.writer import TooLarge, Writer
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Merge, Operation, Relabel, Validator
from streambayes.learning.rules import Outcome
from streambayes.model.model import Model
from streambayes.model.settings import Settings
from streambayes.progress import Progress
from streambayes.records.batch import RecordBatch
from streambayes.records.decoding import Decoder, is_messagepack
from streambayes.records.mapping import FieldMapping
from streambayes.records.types import Article, Statement, Upkeep
from streambayes.roles.inputs import Inputs, without_entry
from streambayes.roles.learner.decoding import made_at, position_id
from streambayes.settings import ExternalTopics, Mappings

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


class _Return[Record: (Article, Statement)](ABC):
    """The way back for one kind of record. What is still bad is not sent, so it is not rejected a second time."""

    def __init__(
        self,
        kind: type[Record],
        publisher: Publisher,
        settings: Settings,
        outside: ExternalTopics,
        mappings: Mappings,
        dry_run: bool,
    ) -> None:
        self.account = ReplayCounts()
        self._publisher = publisher
        self._settings = settings
        self._dry_run = dry_run
        inputs: Inputs[Record] = Inputs(kind, publisher.services, outside, mappings)
        self._own = inputs.own
        self._decoders: dict[str, Decoder[Record]] = inputs.decoders
        # Unless `--map` and `--where` are an outside topic's, they can only be meant as a repair.
        if self._own in mappings.inputs or not without_entry(outside, mappings):
            given = mappings.of(self._own)
            mapping = FieldMapping(given.map, given.where, only_mapped=False)
            self._decoders[self._own] = Decoder(
                kind, (mapping if kind is Statement else mapping.for_articles()) or None
            )

    def take(self, reject: Reject) -> None:
        topic, message = reject.partition.topic, reject.message
        if not reject.whole:
            self.account.refuse(
                reject.origin, "gone", "the reject was cut short, and its topic no longer has it"
            )
        elif topic not in self._decoders:
            flag = "--samples-from" if reject.role == "learner" else "--articles-from"
            self.account.refuse(
                reject.origin, "no_mapping", f"give {flag} {topic} and its mapping, as for `run`"
            )
        else:
            batch = self._decoders[topic].decode(
                RecordBatch.of([message.value() or b""]), lambda _: message.key()
            )
            self.account.needless += batch.filtered
            for bad in batch.map(lambda record: self._take(reject, record)).rejects.values():
                self.account.refuse(reject.origin, bad.cause, bad.reason)

    @abstractmethod
    def _take(self, reject: Reject, record: Record) -> None:
        """Raises `BadRecord`."""


_Waiting = tuple[str, Statement, Operation, bytes]
"""A statement's origin, itself, its claim and its Kafka key."""


class Samples(_Return[Statement]):
    """Sends only what would change the model. The learners must have taken in their backlog."""

    def __init__(
        self,
        publisher: Publisher,
        settings: Settings,
        outside: ExternalTopics,
        mappings: Mappings,
        dry_run: bool,
    ) -> None:
        super().__init__(Statement, publisher, settings, outside, mappings, dry_run)
        self._validator = Validator(settings.counting)
        self._page: list[_Waiting] = []
        self._page_bytes = 0
        self._relabels: list[_Waiting] = []
        self._sent: set[tuple[str, int]] = set()
        self._sent_ids: set[str] = set()

    def finish(self, progress: Progress) -> None:
        """Wait until the model holds it all. Relabels go last, since their samples may be among the rejects."""
        self._send(self._page)
        self._wait(progress)
        for page in batched(self._relabels, _PAGE_RECORDS):
            self._send(page)
        self._wait(progress)
        for place, cause, reason in self._publisher.rejected():
            self.account.sent -= 1
            self.account.refuse(place, cause, reason)

    def _wait(self, progress: Progress) -> None:
        if self._publisher.sent:
            self._publisher.wait(progress)

    def _take(self, reject: Reject, record: Statement) -> None:
        model = self._publisher.services.model
        if record.upkeep and (record.upkeep.model != model or reject.partition.topic != self._own):
            self.account.needless += 1
            return
        operation = self._validator.validate(record, _position(reject), reject.timestamp)
        operation.time = min(operation.time, made_at(reject.timestamp, record.time))
        key = reject.message.key()
        record.time, record.upkeep = operation.time, record.upkeep or Upkeep(model=model)
        if not isinstance(operation, Merge):
            record.id = operation.id
            if key != operation.id.encode():  # then a tombstone must not reach it now either
                key = f"streambayes:replay:{operation.id}".encode()
        (self._relabels if isinstance(operation, Relabel) else self._page).append(
            (reject.origin, record, operation, key)
        )
        self._page_bytes += len(reject.message.value())
        if len(self._page) >= _PAGE_RECORDS or self._page_bytes >= _PAGE_BYTES:
            self._send(self._page)
            self._page, self._page_bytes = [], 0

    def _send(self, page: Sequence[_Waiting]) -> None:
        store = self._publisher.store
        prepared = PreparedBatch([operation for _, _, operation, _ in page], self._settings.counting)
        stored = store.entries(prepared.ids)
        # Only the learners know their limit of classes.
        summary = msgspec.structs.replace(store.summary(store.live_state()), max_classes=sys.maxsize)
        for (origin, statement, operation, key), outcome in zip(
            page, prepared.settle(stored, summary)[1], strict=True
        ):
            id_ = operation.class_ if isinstance(operation, Merge) else operation.id
            held = summary.aliases.get(id_) if isinstance(operation, Merge) else stored.get(id_)
            # A tie goes to the later arrival, which a replay only seems to be.
            if (
                outcome is Outcome.STALE
                or (held and held.time >= operation.time)
                or (id_, operation.time) in self._sent
            ):
                self.account.needless += 1
                continue
            try:
                if isinstance(outcome, BadRecord) and not self._awaits_content(id_, outcome):
                    raise outcome
                if not self._dry_run:
                    self._publisher.send_bytes(msgspec.json.encode(statement), key, origin)
            except BadRecord as bad:
                self.account.refuse(origin, bad.cause, bad.reason)
            else:
                self.account.sent += 1
                self._sent.add((id_, operation.time))
                self._sent_ids.add(id_)

    def _awaits_content(self, id_: str, bad: BadRecord) -> bool:
        return self._dry_run and bad.cause is Cause.UNKNOWN_ID and id_ in self._sent_ids


class Articles(_Return[Article]):
    """Sends each once. After an interruption, at most the last page is sent again."""

    def __init__(
        self,
        publisher: Publisher,
        settings: Settings,
        outside: ExternalTopics,
        mappings: Mappings,
        dry_run: bool,
    ) -> None:
        super().__init__(Article, publisher, settings, outside, mappings, dry_run)
        self._model = Model(settings)
        self._writer = Writer(Kafka(publisher.services))
        publisher.callback(self._writer.abandon)
        self._replayed = Replayed(publisher.store)
        self._before = self._replayed.all()
        self._seen: set[str] = set()
        self._unconfirmed: list[str] = []

    def take(self, reject: Reject) -> None:
        self._seen.add(_position(reject))
        if _position(reject) in self._before:
            self.account.needless += 1
        else:
            super().take(reject)

    def finish(self, saw_all: bool) -> None:
        """With `saw_all`, what was not taken has left the rejects topic, and need not be remembered."""
        self._confirm()
        if saw_all and not self._dry_run:
            self._replayed.remove(self._before - self._seen)

    def _take(self, reject: Reject, record: Article) -> None:
        # On a copy, since markup must be removed only once.
        self._model.check(RecordBatch.of([msgspec.structs.replace(record)])).all_good()
        if record.id is None:
            record.id = _position(reject)
        if not self._dry_run:
            self._send(reject, record)
        self.account.sent += 1

    def _send(self, reject: Reject, article: Article) -> None:
        if not self.account.sent:
            self._writer.most_bytes = self._publisher.prepare(self._own)
        value = (msgspec.msgpack if is_messagepack(reject.message.value()) else msgspec.json).encode(article)
        try:
            self._writer.send(self._own, value, reject.message.key(), reject.headers)
        except TooLarge:
            raise too_large(value, self._own, self._writer.most_bytes) from None
        self._unconfirmed.append(_position(reject))
        if len(self._unconfirmed) >= _PAGE_RECORDS:
            self._confirm()

    def _confirm(self) -> None:
        self._writer.confirm()
        self._replayed.add(self._unconfirmed)
        self._unconfirmed = []


def send_back(
    publisher: Publisher,
    outside: ExternalTopics,
    mappings: Mappings,
    only: str | None,
    dry_run: bool,
    progress: Progress,
) -> dict[str, ReplayCounts]:
    """Replay the rejects of "samples", of "articles" or of both, and say what became of each kind."""
    learns, classifies = only != "articles", only != "samples"
    state = publisher.store.live_state()
    samples = Samples(publisher, state.settings, outside, mappings, dry_run)
    articles = Articles(publisher, state.settings, outside, mappings, dry_run)
    for reject in publisher.archive.rejects():
        if reject.role == "learner" and learns:
            samples.take(reject)
        elif reject.role == "classifier" and classifies:
            articles.take(reject)
    articles.finish(saw_all=classifies)
    samples.finish(progress)
    accounts = {"samples": samples.account, "articles": articles.account}
    return {only: accounts[only]} if only else accounts


def _position(reject: Reject) -> str:
    return position_id(reject.partition.topic, reject.topic_id, reject.partition.number, reject.offset)
