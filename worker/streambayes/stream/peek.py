"""A topic's latest records as the model would see them. Nothing is committed, to Redis or to a group."""

import heapq
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Literal, NamedTuple

from streambayes.errors import BadRecord, Outage
from streambayes.features.markup import without_markup
from streambayes.features.records import Article
from streambayes.findings import Findings
from streambayes.models.claims import Forget, Learn, Relabel
from streambayes.models.counts import UNIT
from streambayes.models.lesson import Lesson
from streambayes.models.settings import Counting
from streambayes.stream.claims import RecordClaims
from streambayes.stream.clients import TIMEOUT, Kafka
from streambayes.stream.inputs import CONTENT, Inputs
from streambayes.stream.reader import Reader
from streambayes.stream.topics import EARLIEST, LATEST, Topics

Kind = Literal["sample", "relabel", "forget", "merge", "article", "filtered", "rejected"]
_View = tuple[Kind, dict[str, Any]]


class Seen(NamedTuple):
    place: str
    kind: Kind
    fields: dict[str, Any]
    """The record after mapping and without markup, or the `reason` of a reject."""


class Peek:
    def __init__(self, kafka: Kafka, topics: Topics, counting: Counting) -> None:
        self._kafka = kafka
        self._topics = topics
        self._counting = counting

    def at(self, inputs: Inputs[Any], topic: str, count: int) -> list[Seen]:
        """The latest `count` records by timestamp, oldest first."""
        latest = heapq.nlargest(
            count, self._tails(inputs, topic, count), lambda m: (m.timestamp()[1], m.offset())
        )
        claims = RecordClaims(inputs, self._kafka.services.model, self._counting, self._topics.ids([topic]))
        seen = []
        for message in reversed(latest):
            try:
                kind, fields = self._sample(claims, message) if inputs.learns else _article(inputs, message)
            except BadRecord as bad:
                kind, fields = "rejected", {"reason": bad.reason}
            shown = {name: value for name, value in fields.items() if value is not None}
            seen.append(Seen(f"{topic}[{message.partition()}]@{message.offset()}", kind, shown))
        return seen

    def _tails(self, inputs: Inputs[Any], topic: str, count: int) -> Iterator[Any]:
        ends = self._topics.offsets(self._topics.partitions([topic]), LATEST)
        firsts = self._topics.offsets(ends, EARLIEST)
        group = self._kafka.services.group("learner" if inputs.learns else "classifier")
        with closing(Reader(self._kafka, group)) as reader:
            # Twice as far back, since a transaction's marker takes an offset too.
            reader.seek({p: max(firsts[p], end - 2 * count) for p, end in ends.items() if end > firsts[p]})
            deadline = time.monotonic() + 6 * TIMEOUT
            while any(cursor < ends[partition] for partition, cursor in reader.cursors.items()):
                if time.monotonic() > deadline:
                    raise Outage(
                        f"Kafka at {self._kafka.services.kafka} did not hand out the end of {topic!r}"
                    )
                yield from reader.read(4 << 20, wait=0.2).messages

    def _sample(self, claims: RecordClaims, message: Any) -> _View:
        match claim := claims.of(message, message.value()):
            case None:
                return "filtered", {}
            case Learn(id_, when, sample):
                if isinstance(mass := Lesson([claim], self._counting).masses[0], BadRecord):
                    raise mass
                about = {"id": id_, "class": sample.spelling, "time": when, "weight": sample.weight / UNIT}
                content = {"tags": sample.tags, "features": sample.features, "text": sample.text}
                return "sample", about | {"source": sample.source} | content
            case Relabel():
                return "relabel", {"id": claim.id, "class": claim.spelling, "time": claim.time}
            case Forget():
                return "forget", {"id": claim.id, "time": claim.time}
            case _:
                return "merge", {"class": claim.class_, "into": claim.into, "time": claim.time}


def _article(inputs: Inputs[Article], message: Any) -> _View:
    topic, value = message.topic(), message.value()
    if value is None and topic != inputs.own:
        return "filtered", {}
    if (article := inputs.decoders[topic].decode(value or b"", message.key())) is None:
        return "filtered", {}
    text = article.text and without_markup(article.text)
    return "article", {"id": article.id, "tags": article.tags, "features": article.features, "text": text}


def judge(inputs: Inputs[Any], topic: str, seen: list[Seen], findings: Findings) -> None:
    """A topic none of whose latest records can be used is taken to be misconfigured."""
    records = f"{len(seen)} records" if len(seen) > 1 else "record"
    what, role = f"the latest {records} of {topic!r}", "samples" if inputs.learns else "articles"
    rejected = [each for each in seen if each.kind == "rejected"]
    used = [each for each in seen if each.kind in ("sample", "relabel", "article")]
    mapping = inputs.decoders[topic].mapping
    # With no content mapped, a samples topic may well be one of corrections.
    wants_content = not inputs.learns or (mapping and any(map(mapping.fields.get, CONTENT)))
    if not seen:
        findings.note(f"topic {topic!r} holds no {role} yet")
    elif rejected:
        place, _, fields = rejected[-1]
        say = findings.note if used else findings.problem
        say(f"as {role}, {len(rejected)} of {what} would be rejected. {place}: {fields['reason']}")
    elif all(each.kind == "filtered" for each in seen):
        findings.note(f"as {role}, {what} would be filtered out; see whether --where is right")
    elif wants_content and used and not any(each.fields.get(name) for each in used for name in CONTENT):
        findings.problem(f"as {role}, {what} would have no text, tags or features; fill them with --map")
    else:
        findings.ok(f"{what} can be read as {role}")
