"""From a batch of Kafka records to their results."""

from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import batched
from typing import Any

import msgspec
from confluent_kafka import Message

from streambayes.errors import BadRecord, Cause
from streambayes.kafka.reader import Batch
from streambayes.kafka.rejects import headers_of_all, place_of
from streambayes.kafka.writer import Headers, Writer
from streambayes.model.answering import batch_limit, classify_pipelined, results_of
from streambayes.model.model import Model
from streambayes.model.results import Answers, Origin, Result
from streambayes.records.decoding import MESSAGEPACK_MAPS
from streambayes.records.types import Article
from streambayes.roles.config import WorkerConfig
from streambayes.roles.decoding import decode_messages
from streambayes.roles.inputs import Inputs
from streambayes.roles.monitoring.metrics import Metrics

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
_JSON, _MESSAGEPACK = msgspec.json.Encoder(), msgspec.msgpack.Encoder()


class _Part(list[Article]):
    """Articles, and what results take over from their messages, read while those are in the processor's cache."""

    def __init__(self, messages: list[Any], articles: list[Article]) -> None:
        super().__init__(articles)
        self.messages = messages
        self.keys = list(map(Message.key, messages))
        self.headers = [found and _kept(found) for found in headers_of_all(messages)]
        self.first_bytes = bytes([message.value()[0] for message in messages])

    def filled_keys(self) -> list[bytes | None]:
        """An article that has no key goes by its id, or else by its place."""
        return [
            str(place_of(message) if article.id is None else article.id).encode() if key is None else key
            for key, article, message in zip(self.keys, self, self.messages, strict=True)
        ]

    def encoded(self, results: list[Result]) -> list[bytes]:
        if MESSAGEPACK_MAPS.isdisjoint(self.first_bytes):
            return _JSON.encode_lines(results).split(b"\n")[:-1]  # one buffer, and not one for each
        encoders = (_MESSAGEPACK if byte in MESSAGEPACK_MAPS else _JSON for byte in self.first_bytes)
        return [encoder.encode(result) for encoder, result in zip(encoders, results, strict=True)]


class Answerer:
    def __init__(
        self,
        config: WorkerConfig,
        inputs: Inputs[Article],
        writer: Writer,
        metrics: Metrics,
        reject: Callable[[Any, BadRecord], None],
    ) -> None:
        self._config, self._inputs, self._writer, self._metrics = config, inputs, writer, metrics
        self._reject = reject
        self._model, self._results = config.services.model, config.services.topic("results")

    def answer(self, batch: Batch, model: Model) -> None:
        """Send a result or a reject for each record that is not filtered out. None is confirmed yet."""
        size = min(max(len(batch.messages) * _PART_BYTES // batch.size, 1), batch_limit(model))
        parts = list(batched(batch.messages, size))
        decoded = (self._decode(messages, model) for messages in parts)
        with closing(classify_pipelined(model, decoded, len(parts))) as answered:
            for part, answers in answered:
                values = part.encoded(self._results_of(part, answers, model))
                self._metrics.answers(answers, model.counts.class_index.classes)
                keys = part.filled_keys() if self._results in self._writer.compacted else part.keys
                for at in self._writer.send_all(self._results, values, keys, part.headers):
                    self._reject(part.messages[at], _RESULT_TOO_LARGE)

    def _decode(self, messages: Sequence[Any], model: Model) -> _Part:
        batch = model.check(decode_messages(self._inputs, messages))
        for at, bad in batch.rejects.items():
            self._reject(messages[at], bad)
        if batch.filtered:
            self._metrics.articles("filtered", batch.filtered)
        return _Part(list(batch.pick(messages)), batch.records)

    def _results_of(self, part: _Part, answers: Answers, model: Model) -> list[Result]:
        top, explain = self._config.answering.top, self._config.answering.explain
        results = results_of(model, part, answers, self._model, top, explain=explain)
        for at in [at for at, result in enumerate(results) if result.id is None]:
            message = part.messages[at]
            results[at].origin = Origin(message.topic(), message.partition(), message.offset())
        return results


def _kept(headers: list[tuple[str, Any]]) -> Headers:
    return [header for header in headers if not header[0].lower().startswith(_PAYLOAD_HEADERS)]
