"""From a batch of Kafka records to their results."""

from collections.abc import Callable, Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from operator import countOf
from typing import Any, NamedTuple

import msgspec
from confluent_kafka import Message

from streambayes.errors import BadRecord, Cause
from streambayes.features.decoding import MESSAGEPACK_MAPS
from streambayes.features.records import Article
from streambayes.models.answering import results_of
from streambayes.models.model import Model
from streambayes.models.results import Origin, Result
from streambayes.monitoring.metrics import Metrics
from streambayes.stream.inputs import Inputs
from streambayes.stream.reader import Batch
from streambayes.stream.rejects import headers_of
from streambayes.stream.role import Plan
from streambayes.stream.writer import Headers, Writer

_PART_BYTES = 512 << 10
_PAYLOAD_HEADERS = (
    "content-",
    "ce_datacontenttype",
    "ce_dataschema",
    "contenttype",
    "__typeid__",
    "__contenttypeid__",
    "__value_schema_id",
    "apicurio.value.",
)
_RESULT_TOO_LARGE = BadRecord(Cause.TOO_LARGE, "its result is too large for the results topic")
_JSON, _MESSAGEPACK = msgspec.json.Encoder().encode, msgspec.msgpack.Encoder().encode


class _Part(NamedTuple):
    messages: list[Any]
    articles: list[Article]


class Answerer:
    def __init__(
        self,
        plan: Plan,
        inputs: Inputs[Article],
        writer: Writer,
        metrics: Metrics,
        reject: Callable[[Any, BadRecord], None],
    ) -> None:
        self._plan, self._inputs, self._writer, self._metrics = plan, inputs, writer, metrics
        self._reject = reject
        self._model, self._results = plan.services.model, plan.services.topic("results")

    def answer(self, batch: Batch, model: Model) -> None:
        """Send a result or a reject for each record that is not filtered out. None is confirmed yet.

        A backlog goes in parts. The compiled loops let other threads run, so one part is scored while those
        beside it are decoded and published.
        """
        size = max(len(batch.messages) * _PART_BYTES // batch.size, 1)
        parts = (
            self._decode(batch.messages[first : first + size], batch.values[first : first + size], model)
            for first in range(0, len(batch.messages), size)
        )
        with ThreadPoolExecutor(1, "scorer") as scorer:
            each = scorer.map if batch.size > _PART_BYTES else map
            for messages, results in each(partial(self._classify, model), parts):
                self._publish(messages, results)

    def _decode(self, messages: list[Any], values: list[bytes | None], model: Model) -> _Part:
        part, first = _Part([], []), 0
        for topic, run in groupby(map(Message.topic, messages)):
            end = first + len(list(run))
            own, payloads = messages[first:end], [value or b"" for value in values[first:end]]
            articles, left_out = self._inputs.decoders[topic or ""].decode_all(
                payloads, list(map(Message.key, own))
            )
            if topic != self._inputs.own:  # there, a tombstone is a deletion and no fault
                left_out |= {at: None for at in left_out if own[at].value() is None}
            part.messages.extend(self._leave_out(own, left_out) if left_out else own)
            part.articles.extend(articles)
            first = end
        if bad_ones := model.check_all(part.articles):
            return _Part(self._leave_out(part.messages, bad_ones), _without(part.articles, bad_ones))
        return part

    def _classify(self, model: Model, part: _Part) -> tuple[list[Any], list[Result]]:
        top, explain = self._plan.answering.top, self._plan.answering.explain
        observe = partial(self._metrics.answers, classes=model.counts.roster.classes)
        results = results_of(model, part.articles, self._model, top, explain=explain, observe=observe)
        for at in [at for at, result in enumerate(results) if result.id is None]:
            message = part.messages[at]
            results[at].origin = Origin(message.topic(), message.partition(), message.offset())
        return part.messages, results

    def _publish(self, messages: list[Any], results: list[Result]) -> None:
        """Each result takes its article's encoding, key and headers."""
        values = [
            _MESSAGEPACK(result) if message.value()[0] in MESSAGEPACK_MAPS else _JSON(result)
            for message, result in zip(messages, results, strict=True)
        ]
        headers = [found and _kept(found) for found in map(headers_of, messages)]
        for at in self._writer.send_all(self._results, values, list(map(Message.key, messages)), headers):
            self._reject(messages[at], _RESULT_TOO_LARGE)

    def _leave_out(self, messages: list[Any], left_out: Mapping[int, BadRecord | None]) -> list[Any]:
        """Account for the messages that are left out, and give the rest."""
        for at, bad in left_out.items():
            if bad:
                self._reject(messages[at], bad)
        self._metrics.articles("filtered", countOf(left_out.values(), None))
        return _without(messages, left_out)


def _without(items: list[Any], places: Container[int]) -> list[Any]:
    return [item for at, item in enumerate(items) if at not in places]


def _kept(headers: list[tuple[str, Any]]) -> Headers:
    return [header for header in headers if not header[0].lower().startswith(_PAYLOAD_HEADERS)]
