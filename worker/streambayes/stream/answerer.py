"""From a batch of Kafka records to their results."""

from collections.abc import Callable
from typing import Any

import msgspec
from confluent_kafka import KafkaException

from streambayes.errors import BadRecord, Cause
from streambayes.features.decoding import is_messagepack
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
        self._results = plan.services.topic("results")

    def classify(self, batch: Batch, model: Model) -> tuple[list[Any], list[Result]]:
        messages, articles = self._decode(batch, model)
        answers, answering = model.classify(articles), self._plan.answering
        results = answers.results(
            [article.id for article in articles], self._plan.services.model, answering.top
        )
        for message, article, result in zip(messages, articles, results, strict=True):
            if article.id is None:
                result.origin = Origin(message.topic(), message.partition(), message.offset())
            if article.explain is True or answering.explain:
                result.explanation = model.explain(article)
        self._metrics.answers(answers, model.counts.roster.classes)
        return messages, results

    def _decode(self, batch: Batch, model: Model) -> tuple[list[Any], list[Article]]:
        messages, articles = [], []
        decoders, own = self._inputs.decoders, self._inputs.own
        for message, value in zip(batch.messages, batch.values, strict=True):
            try:
                topic = message.topic()
                if topic == own:
                    article = decoders[own].decode(value or b"")
                else:
                    article = None if value is None else decoders[topic].decode(value, message.key())
                if article is None:
                    self._metrics.articles("filtered", 1)
                else:
                    articles.append(model.check(article))
                    messages.append(message)
            except BadRecord as bad:
                self._reject(message, bad)
        return messages, articles

    def publish(self, messages: list[Any], results: list[Result]) -> None:
        produce, topic = self._writer.open(), self._results
        for message, result in zip(messages, results, strict=True):
            value = _MESSAGEPACK(result) if is_messagepack(message.value()) else _JSON(result)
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
                    self._reject(
                        message,
                        BadRecord(Cause.TOO_LARGE, "its result is too large for the results topic"),
                    )
