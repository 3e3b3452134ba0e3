"""From Kafka messages to records, each by its topic's decoder."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from confluent_kafka import Message

from streambayes.records.batch import RecordBatch
from streambayes.records.decoding import EMPTY
from streambayes.records.types import Article, Statement
from streambayes.roles.inputs import Inputs

TOMBSTONE = Statement()
"""Stands for a samples topic's message that has no value."""


def decode_messages[Record: (Article, Statement)](
    inputs: Inputs[Record], messages: Sequence[Any]
) -> RecordBatch[Record]:
    """Among articles, a tombstone is filtered out on an outside topic, and rejected on the model's own."""

    def decode(topic: str, run: Sequence[Any], first: int) -> RecordBatch[Record]:
        values = RecordBatch(list(map(Message.value, run)), range(first, first + len(run)))
        tombstone: Any = TOMBSTONE if inputs.learns else EMPTY if topic == inputs.own else None
        return inputs.decoders[topic].decode(values, lambda at: messages[at].key(), tombstone)

    if len(inputs.topics) == 1:
        return decode(inputs.own, messages, 0)
    parts, first = [], 0
    for topic, group in groupby(messages, Message.topic):
        parts.append(decode(topic or "", run := list(group), first))
        first += len(run)
    return RecordBatch(
        [record for part in parts for record in part.records],
        [position for part in parts for position in part.positions],
        {position: bad for part in parts for position, bad in part.rejects.items()},
        sum(part.filtered for part in parts),
    )
