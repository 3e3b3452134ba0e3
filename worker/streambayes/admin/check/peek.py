"""A topic's latest records as the model would see them. Nothing is committed, to Redis or to a group."""

import heapq
from typing import Any, Literal, NamedTuple

from streambayes.admin.check.findings import Findings
from streambayes.errors import BadRecord
from streambayes.kafka.range_reader import read_range
from streambayes.kafka.rejects import place_of
from streambayes.kafka.topics import Topics
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Forget, Learn, Operation, Relabel
from streambayes.model.count_table import UNIT
from streambayes.model.settings import Counting
from streambayes.records.markup import without_markup
from streambayes.records.types import Article
from streambayes.roles.decoding import decode_messages
from streambayes.roles.inputs import CONTENT, Inputs
from streambayes.roles.learner.decoding import OperationDecoder
from streambayes.wording import counted

Kind = Literal["sample", "relabel", "forget", "merge", "article", "filtered", "rejected"]
_View = tuple[Kind, dict[str, Any]]


class PeekedRecord(NamedTuple):
    place: str
    kind: Kind
    fields: dict[str, Any]
    """The record after mapping and without markup, or the `reason` of a reject."""


def peek_at(
    topics: Topics, inputs: Inputs[Any], counting: Counting, topic: str, count: int
) -> list[PeekedRecord]:
    """The latest `count` records by timestamp, oldest first."""
    firsts, ends = topics.limits(topics.partitions([topic]))
    # Twice as far back, since a transaction's marker takes an offset too.
    tails = read_range(topics, {p: max(firsts[p], end - 2 * count) for p, end in ends.items()}, ends)
    latest = heapq.nlargest(count, tails, lambda each: (each.timestamp()[1], each.offset()))[::-1]
    if inputs.learns:
        decoder = OperationDecoder(inputs, topics.services.model, counting, topics.ids([topic]))
        batch = decoder.decode(latest).map(lambda operation: _sample(operation, counting))
    else:
        batch = decode_messages(inputs, latest).map(_article)
    views = dict(zip(batch.positions, batch.records, strict=True))
    views |= {at: ("rejected", {"reason": bad.reason}) for at, bad in batch.rejects.items()}
    seen = []
    for at, message in enumerate(latest):
        kind, fields = views.get(at, ("filtered", {}))
        shown = {name: value for name, value in fields.items() if value is not None}
        seen.append(PeekedRecord(place_of(message), kind, shown))
    return seen


def _sample(operation: Operation, counting: Counting) -> _View:
    match operation:
        case Learn(id_, when, sample):
            if isinstance(mass := PreparedBatch([operation], counting).masses[0], BadRecord):
                raise mass
            about = {"id": id_, "class": sample.spelling, "time": when, "weight": sample.weight / UNIT}
            content = {"tags": sample.tags, "features": sample.features, "text": sample.text}
            return "sample", about | {"source": sample.source} | content
        case Relabel():
            return "relabel", {"id": operation.id, "class": operation.spelling, "time": operation.time}
        case Forget():
            return "forget", {"id": operation.id, "time": operation.time}
        case _:
            return "merge", {"class": operation.class_, "into": operation.into, "time": operation.time}


def _article(article: Article) -> _View:
    text = article.text and without_markup(article.text)
    return "article", {"id": article.id, "tags": article.tags, "features": article.features, "text": text}


def judge(inputs: Inputs[Any], topic: str, seen: list[PeekedRecord], findings: Findings) -> None:
    """A topic none of whose latest records can be used is taken to be misconfigured."""
    what = f"the latest {counted(len(seen), 'record')} of {topic!r}"
    role = "samples" if inputs.learns else "articles"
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
