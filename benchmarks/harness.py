"""What every benchmark needs: services, a trained model, and one way to time a process from outside."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from redis import Redis

from streambayes.demo.processes import Process
from streambayes.demo.services import local_redis
from tests.services.kafka import FULL_SPEED_JVM, KafkaServer
from tests.services.topics import create_topic, partitions_of, send
from tests.services.workers import Worker

WARM_UP_SHARE = 0.1
WARM_UP_SECONDS = 2
SETTLE_SECONDS = 0.1
PATIENCE = 600


@dataclass(frozen=True)
class Services:
    kafka: str
    redis_url: str


@contextmanager
def services() -> Iterator[Services]:
    """A new Apache Kafka and a new Redis, as local processes."""
    with KafkaServer(jvm=FULL_SPEED_JVM) as kafka, local_redis() as redis_url:
        yield Services(kafka.address, redis_url)


class Topic:
    """A new topic, to fill and to watch."""

    def __init__(self, kafka: str, name: str) -> None:
        create_topic(kafka, name)
        self.kafka = kafka
        self.name = name
        self._admin = AdminClient({"bootstrap.servers": kafka, "log_level": 2})
        self._ends = [TopicPartition(name, each, OFFSET_END) for each in partitions_of(self._admin, name)]

    def fill(self, records: Iterator[dict] | list[dict]) -> None:
        send(self.kafka, self.name, records, key=lambda record: str(record["id"]))

    def written(self) -> int:
        """How many records it has ever taken."""
        ends = self._admin.list_offsets(dict.fromkeys(self._ends, OffsetSpec.latest()))
        return sum(end.result().offset for end in ends.values())

    def clear(self) -> None:
        for cleared in self._admin.delete_records(self._ends).values():
            cleared.result()


@contextmanager
def passing_groups(kafka: str) -> Iterator[None]:
    """Deletes the consumer groups that appear inside the block, so that a rerun reads from the beginning."""
    admin = AdminClient({"bootstrap.servers": kafka})

    def groups() -> set[str]:
        return {group.group_id for group in admin.list_consumer_groups().result().valid}

    before = groups()
    yield
    for group in groups() - before:
        admin.delete_consumer_groups([group])[group].result()


def learn(on: Services, model: str, samples: list[dict]) -> None:
    """Returns once a real learner has committed every sample."""
    Topic(on.kafka, f"{model}.samples").fill(samples)
    redis = Redis.from_url(on.redis_url)

    def learned() -> int:
        return sum(map(int, redis.hvals(f"streambayes:{{{model}}}:spellings")))

    with Worker(on.kafka, on.redis_url, model, "learner") as learner:
        learner.wait_until(lambda: learned() == len(samples), f"learn {len(samples)} samples", PATIENCE)
        learner.stop()


@dataclass(frozen=True)
class Work:
    """Records done, and the wall time and CPU time spent on them."""

    records: int
    seconds: float
    cpu_seconds: float

    def __sub__(self, earlier: "Work") -> "Work":
        return Work(
            self.records - earlier.records,
            self.seconds - earlier.seconds,
            self.cpu_seconds - earlier.cpu_seconds,
        )


def steady_state(process: Process, done: Callable[[], int], total: int, seconds: float) -> Work:
    """Watches `process` work through `total` records, of which it has finished `done()`.

    Start-up is left out: timing begins after a tenth of the records, or two seconds after the first if that
    is sooner. It ends with the last record, or after `seconds`. Both ends fall on moments of progress, so
    that large batches are not cut in half. CPU time covers all the process's threads.
    """
    usage = psutil.Process(process.pid)

    def reading() -> Work:
        records, cpu = done(), usage.cpu_times()
        return Work(records, time.perf_counter(), cpu.user + cpu.system)

    def advance(past: int) -> Work:
        process.wait_until(lambda: done() > past, f"get past record {past} of {total}", PATIENCE)
        moved = reading()
        # A batch's results reach the broker in several requests.
        time.sleep(SETTLE_SECONDS)
        settled = reading()
        return settled if settled.records > moved.records else moved

    start = first = advance(0)
    while start.records < total * WARM_UP_SHARE and (start - first).seconds < WARM_UP_SECONDS:
        start = advance(start.records)
    if start.records >= total:
        raise SystemExit(f"{process.name} finished before timing began. Use a longer stream.")
    end = start
    while end.records < total and (end - start).seconds < seconds:
        end = advance(end.records)
    return end - start
