"""From Kafka records to operations."""

from collections.abc import Mapping, Sequence
from typing import Any

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.learning.operations import Forget, Operation, Validator
from streambayes.model.settings import Counting
from streambayes.records.batch import RecordBatch
from streambayes.records.expressions import key_value
from streambayes.records.times import milliseconds, now_ms
from streambayes.records.types import Statement, Upkeep
from streambayes.roles.decoding import TOMBSTONE, decode_messages
from streambayes.roles.inputs import Inputs

CLOCK_ERROR = 3_600_000
"""How far ahead a Kafka timestamp may be, which is also the default limit of Kafka 4."""


class OperationDecoder:
    def __init__(
        self, inputs: Inputs[Statement], model: str, counting: Counting, topic_ids: Mapping[str, str]
    ) -> None:
        self._inputs = inputs
        self._model = model
        self._validator = Validator(counting)
        self._topic_ids = topic_ids
        self._now = now_ms()

    def decode(self, messages: Sequence[Any]) -> RecordBatch[Operation]:
        return decode_messages(self._inputs, messages).map(self.operation, messages)

    def operation(self, statement: Statement, message: Any) -> Operation | None:
        """None if the statement is meant for another model, or for the history alone. Raises `BadRecord`."""
        if statement is TOMBSTONE:
            return self._tombstone(message)
        if statement.upkeep and (statement.upkeep.withdraws or not self.is_ours(statement.upkeep, message)):
            return None
        topic, time, key, default_id = message.topic(), message.timestamp()[1], message.key(), ""
        if statement.id is None:
            default_id = position_id(topic, self._topic_ids[topic], message.partition(), message.offset())
        made = time if 0 < time <= self._now else made_at(time, statement.time)
        return self._validator.validate(statement, default_id, time, self._id_in(key, topic), made)

    def is_ours(self, upkeep: Upkeep, message: Any) -> bool:
        return upkeep.model == self._model and message.topic() == self._inputs.own

    def _tombstone(self, message: Any) -> Forget | None:
        topic, time = message.topic(), message.timestamp()[1]
        try:
            id_ = (self._id_in(message.key(), topic) or b"").decode()
        except UnicodeDecodeError:
            id_ = ""
        if 0 < len(id_) <= limits.NAME_LENGTH:
            return Forget(id_, time, tombstone=True, made=made_at(time, None))
        if topic == self._inputs.own:
            raise BadRecord(Cause.MALFORMED, "a tombstone's key must be the id of the sample to forget")
        return None

    def _id_in(self, key: bytes | None, topic: str) -> bytes | None:
        """The id that a key stands for. On an outside topic the key may be JSON, and the mapping may look into it."""
        if topic == self._inputs.own:
            return key
        mapping = self._inputs.decoders[topic].mapping
        try:
            id_ = mapping.id_in(key) if mapping and mapping.id_from_key else key_value(key)
        except BadRecord, ValueError, RecursionError:
            return None
        return str(id_).encode() if type(id_) in (str, int) else None


def made_at(timestamp: int, time: str | float | None) -> int:
    """When a record with this Kafka timestamp and this `time` was made. Raises `BadRecord` if neither can say.

    The learner's own clock stands in for small errors only, since a refill would read it differently.
    """
    now = now_ms()
    if timestamp > now + CLOCK_ERROR and (time is None or milliseconds(time) > now + CLOCK_ERROR):
        raise BadRecord(
            Cause.INVALID_FIELD,
            f"the record's Kafka timestamp {timestamp} is in the future, or out of range for epoch milliseconds: "
            "correct the producer's clock or unit, or give the record a `time`",
        )
    return timestamp if 0 < timestamp < now else now


def position_id(topic: str, topic_id: str, partition: int, offset: int) -> str:
    """The id of a record that has none. A broker that gives no topic ids leaves the topic's name to stand in."""
    return f"kafka:{topic_id.partition('/')[2] or topic}:{partition}:{offset}"
