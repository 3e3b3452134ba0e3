"""From a batch of Kafka records to their results."""

from collections.abc import Callable, Container, Mapping
from itertools import groupby
from operator import countOf
from typing import Any

import msgspec
from confluent_kafka import KafkaException, Message

from streambayes.errors import BadRecord, Cause
from streambayes.features.decoding import MESSAGEPACK_MAPS
from streambayes.features.records import Article
from streambayes.models.model import Model
from streambayes.models.results import Origin, Result
from streambayes.monitoring.metrics import Metrics
from streambayes.stream.inputs import Inputs
from streambayes.stream.reader import Batch
from streambayes.stream.rejects import headers_of
from streambayes.stream.role import Plan
from streambayes.stream.writer import TooLarge, Writer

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

    def classify(self, batch: Batch, model: Model) -> tuple[list[Any], list[Result]]:
        """The messages that hold articles, and their results. The others are rejected or filtered out."""
        messages, articles = self._decode(batch.messages)
        if bad_ones := model.check_all(articles):
            messages, articles = self._leave_out(messages, bad_ones), _without(articles, bad_ones)
        answers, answering = model.classify(articles), self._plan.answering
        results = answers.results([article.id for article in articles], self._model, answering.top)
        for at, article in enumerate(articles):
            if article.id is None:
                message = messages[at]
                results[at].origin = Origin(message.topic(), message.partition(), message.offset())
            if article.explain is True or answering.explain:
                results[at].explanation = model.explain(article)
        self._metrics.answers(answers, model.counts.roster.classes)
        return messages, results

    def publish(self, messages: list[Any], results: list[Result]) -> None:
        """Each result takes its article's encoding, key and headers."""
        produce, topic = self._writer.open(), self._results
        for message, result in zip(messages, results, strict=True):
            value = _MESSAGEPACK(result) if message.value()[0] in MESSAGEPACK_MAPS else _JSON(result)
            if headers := headers_of(message):
                headers = [header for header in headers if not header[0].lower().startswith(_PAYLOAD_HEADERS)]
            try:
                if headers:
                    produce(topic, value, message.key(), headers=headers)
                else:
                    produce(topic, value, message.key())
            except (BufferError, KafkaException):
                try:
                    self._writer.send(topic, value, message.key(), headers)
                except TooLarge:
                    self._reject(message, _RESULT_TOO_LARGE)

    def _decode(self, messages: list[Any]) -> tuple[list[Any], list[Article]]:
        kept: list[Any] = []
        articles: list[Article] = []
        for topic, run in groupby(messages, Message.topic):
            of_topic, of_run = self._decode_run(str(topic), list(run))
            kept += of_topic
            articles += of_run
        return kept, articles

    def _decode_run(self, topic: str, messages: list[Any]) -> tuple[list[Any], list[Article]]:
        values = [message.value() or b"" for message in messages]
        articles, left_out = self._inputs.decoders[topic].decode_all(values, lambda at: messages[at].key())
        if topic != self._inputs.own:  # there, a tombstone is a deletion and no fault
            left_out |= {at: None for at in left_out if messages[at].value() is None}
        return self._leave_out(messages, left_out) if left_out else messages, articles

    def _leave_out(self, messages: list[Any], left_out: Mapping[int, BadRecord | None]) -> list[Any]:
        """Account for the messages that are left out, and give the rest."""
        for at, bad in left_out.items():
            if bad:
                self._reject(messages[at], bad)
        self._metrics.articles("filtered", countOf(left_out.values(), None))
        return _without(messages, left_out)


def _without(items: list[Any], places: Container[int]) -> list[Any]:
    return [item for at, item in enumerate(items) if at not in places]
