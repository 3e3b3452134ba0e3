"""From Kafka records to claims."""

from collections.abc import Mapping
from typing import Any

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.features.expressions import key_value
from streambayes.features.records import Statement
from streambayes.models.claims import Claim, Claims, Forget
from streambayes.models.settings import Counting
from streambayes.stream.inputs import Inputs


class RecordClaims:
    def __init__(
        self, inputs: Inputs[Statement], model: str, counting: Counting, topic_ids: Mapping[str, str]
    ) -> None:
        self._inputs = inputs
        self._model = model
        self._claims = Claims(counting)
        self._topic_ids = topic_ids

    def of(self, message: Any, value: bytes | None) -> Claim | None:
        """None if the record is filtered out or meant for another model. Raises `BadRecord`."""
        key, topic, time = message.key(), message.topic(), message.timestamp()[1]
        if value is None:
            return self._tombstone(key, topic, time)
        statement = self._inputs.decoders[topic].decode(value, key)
        if statement is None or (
            statement.upkeep and (statement.upkeep.model != self._model or topic != self._inputs.own)
        ):
            return None
        if statement.time is None:
            check_timestamp(time)
        default_id = ""
        if statement.id is None:
            default_id = position_id(topic, self._topic_ids[topic], message.partition(), message.offset())
        return self._claims.of(statement, default_id, time, self._id_in(key, topic))

    def _tombstone(self, key: bytes | None, topic: str, time: int) -> Forget | None:
        try:
            id_ = (self._id_in(key, topic) or b"").decode()
        except UnicodeDecodeError:
            id_ = ""
        if 0 < len(id_) <= limits.NAME_LENGTH:
            check_timestamp(time)
            return Forget(id_, time, tombstone=True)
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


def check_timestamp(time: int) -> None:
    """No correction or forget could be later than a time in the wrong unit."""
    if time >= limits.TIME:
        raise BadRecord(
            Cause.INVALID_FIELD,
            f"the record's Kafka timestamp {time} is out of range for epoch milliseconds: correct the "
            "producer's unit, or give the record a `time`",
        )


def position_id(topic: str, topic_id: str, partition: int, offset: int) -> str:
    """The id of a record that has none. A broker that gives no topic ids leaves the topic's name to stand in."""
    return f"kafka:{topic_id.partition('/')[2] or topic}:{partition}:{offset}"
