"""What an operator can see of a live model, and do to its topics."""

import json
import random
from contextlib import contextmanager
from signal import SIGCONT, SIGSTOP

from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from tests.live import BASE
from tests.services.topics import create_topic, partitions_of
from tests.services.waiting import eventually

MULTINOMIAL = "--algorithm", "multinomial"
"""It has no calibration, so nothing but a sample changes its answers."""


def made_up(count, prefix="m", words=20_000, seed=0):
    choose = random.Random(seed)
    return [
        {
            "id": f"{prefix}{number}",
            "class": choose.choice(["sport", "politics", "law"]),
            "text": " ".join(f"w{word}" for word in choose.choices(range(words), k=20)),
        }
        for number in range(count)
    ]


def trained(live, *options, role="both"):
    """A worker whose model has learned `BASE`."""
    worker = live.start(role, *options).wait_ready()
    live.learn(BASE)
    eventually(lambda: worker.metric("streambayes_model_samples") == len(BASE), 90)
    return worker


@contextmanager
def frozen(*workers):
    """So that they meet all that the block does at once."""
    for worker in workers:
        worker.signal(SIGSTOP)
    yield
    for worker in workers:
        worker.signal(SIGCONT)


def state(live, field):
    return json.loads(live.redis.hget(live.key("state"), field) or "null")


def complaint(worker, words):
    """Why the worker is not ready, once that has these words in it. It must be alive all the same."""
    worker.wait_until(lambda: words in worker.log(), f"log {words!r}", 90)
    status, reason = eventually(lambda: (page := worker.get("/readyz")) and words in page[1] and page, 90)
    assert (status, worker.get("/healthz")[0]) == (503, 200)
    return reason


def admin(live):
    client = AdminClient({"bootstrap.servers": live.kafka})
    live.callback(client.poll, 0)  # it must outlive its requests
    return client


def end(live, kind, isolation=IsolationLevel.READ_UNCOMMITTED):
    """The sum of a topic's end offsets."""
    client, topic = admin(live), live.topic(kind)
    asked = {TopicPartition(topic, number): OffsetSpec.latest() for number in partitions_of(client, topic)}
    return sum(f.result(60).offset for f in client.list_offsets(asked, isolation_level=isolation).values())


def expire(live, kind):
    """What retention does in the end: every record goes."""
    client, topic = admin(live), live.topic(kind)
    everything = [TopicPartition(topic, number, -1) for number in partitions_of(client, topic)]
    for future in client.delete_records(everything).values():
        future.result(60)


def recreate(live, kind, partitions=6):
    client, topic = admin(live), live.topic(kind)
    client.delete_topics([topic])[topic].result(60)
    eventually(lambda: not partitions_of(client, topic))
    create_topic(live.kafka, topic, partitions)
