"""Creating, filling and reading topics from outside the product."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.services.waiting import eventually


def create_topic(
    kafka: str, topic: str, partitions: int = 4, config: Mapping[str, str] | None = None
) -> None:
    """Returns once the topic is there. The embedded broker always gives it four partitions."""
    if not is_embedded(kafka):
        admin = AdminClient({"bootstrap.servers": kafka})
        admin.create_topics([NewTopic(topic, partitions, config=dict(config or {}))])[topic].result(30)
    # A producer's question is what makes the embedded broker create a topic.
    producer = Producer({"bootstrap.servers": kafka})
    eventually(lambda: partitions_of(producer, topic))


def is_embedded(kafka: str) -> bool:
    admin = AdminClient({"bootstrap.servers": kafka})
    return admin.list_topics(timeout=30).cluster_id.startswith("mockCluster")


def partitions_of(client: Consumer | Producer, topic: str) -> list[int]:
    """Empty if there is no such topic."""
    return sorted(client.list_topics(topic, timeout=30).topics[topic].partitions)


def send(kafka: str, topic: str, records: Iterable[object], *, key: object = None, **options: object) -> None:
    """Returns once the broker holds every record. Bytes and None go as they are, anything else as JSON.

    `key` is every record's key, or a function from a record to its key. `options` go to `produce`:
    `partition`, `headers`, `timestamp`.
    """
    failures = []
    # Idempotence takes half a second to start. A lone broker keeps order if it gets one request at a time.
    in_order = {"enable.idempotence": True} if "," in kafka else {"max.in.flight": 1}
    producer = Producer(
        {
            "bootstrap.servers": kafka,
            **in_order,
            "partitioner": "murmur2_random",
            "message.max.bytes": 100 << 20,
            "message.timeout.ms": 60_000,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
        }
    )
    for record in records:
        value = record if record is None or isinstance(record, bytes) else msgspec.json.encode(record)
        arguments = {"key": key(record) if callable(key) else key, **options}
        try:
            producer.produce(topic, value, **arguments)
        except BufferError:
            producer.flush()
            producer.produce(topic, value, **arguments)
    producer.flush()
    if failures:
        raise KafkaException(failures[0])


def observer(kafka: str) -> closing[Consumer]:
    """A consumer that joins no group, commits nothing and sees only committed transactions."""
    settings = {
        "bootstrap.servers": kafka,
        "group.id": "observer",
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 50,
        "fetch.queue.backoff.ms": 10,
    }
    return closing(Consumer(settings))


def follow(kafka: str, topic: str, timeout: float = 30) -> Iterator[Message]:
    """Yields messages from the beginning of the topic, which need not exist yet, until time runs out."""
    deadline = time.monotonic() + timeout
    with observer(kafka) as consumer:
        partitions = eventually(lambda: partitions_of(consumer, topic), timeout)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in partitions])
        while time.monotonic() < deadline:
            for message in consumer.consume(10_000, 0.05):
                if message.error():
                    raise KafkaException(message.error())
                yield message


def receive(kafka: str, topic: str, count: int, timeout: float = 30, *, exact: bool = True) -> list[Message]:
    """The topic's first `count` messages.

    Fails if fewer come in time. With `exact=False` it returns however many came.
    """
    with closing(follow(kafka, topic, timeout)) as stream:
        messages = list(islice(stream, count))
    assert len(messages) == count or not exact, f"{topic} gave {len(messages)} of {count} in {timeout:g} s"
    return messages


def end_offsets(kafka: str, topic: str) -> list[int]:
    """By partition. With no transactions and no retention, their sum is the number of records."""
    with observer(kafka) as consumer:
        partitions = [TopicPartition(topic, number) for number in partitions_of(consumer, topic)]
        return [consumer.get_watermark_offsets(partition, 30)[1] for partition in partitions]
