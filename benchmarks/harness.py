"""What every benchmark needs: services, a trained model, and one way to time a process from outside."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import psutil
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from redis import Redis

from streambayes import settings
from streambayes.algorithms.weighted.sample_selection import SAMPLES
from streambayes.demo.processes import Process
from streambayes.demo.services import local_redis
from streambayes.learning.refinement import is_refined
from streambayes.model.metadata import random_id
from streambayes.records.times import now_ms
from streambayes.store.store import Store
from tests.services.kafka import FULL_SPEED_JVM, KafkaServer
from tests.services.topics import create_topic, partitions_of, send
from tests.services.workers import PlainWorker

RUNS = 3
SECONDS = 4
"""The longest that one run is timed."""
WARM_UP_SHARE = 0.1
WARM_UP_SECONDS = 1
SETTLE_SECONDS = 0.1
PATIENCE = 600


@dataclass(frozen=True)
class Services:
    kafka: str
    redis_url: str

    @cached_property
    def redis(self) -> Redis:
        return Redis.from_url(self.redis_url)

    def worker(self, model: str, role: str, *flags: object) -> PlainWorker:
        notes = "--notes-topic", f"notes-{random_id()}"  # so that an emptied Redis is taken for a new model
        return PlainWorker(self.kafka, self.redis_url, model, role, *notes, *flags)

    def flags(self, model: str) -> list[str]:
        return ["--kafka", self.kafka, "--redis", self.redis_url, "--model", model]

    def learned(self, model: str) -> int:
        return int(self.redis.hget(f"streambayes:{{{model}}}:state", "samples") or 0)


@contextmanager
def services() -> Iterator[Services]:
    """A new Apache Kafka and a new Redis, as local processes."""
    with KafkaServer(jvm=FULL_SPEED_JVM) as kafka, local_redis() as redis_url:
        yield Services(kafka.address, redis_url)


class Topic:
    """A new topic, to fill and to watch."""

    def __init__(self, kafka: str, name: str) -> None:
        create_topic(kafka, name, partitions=4)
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


def learn(on: Services, model: str, samples: list[dict], *flags: object, topic: Topic | None = None) -> None:
    """Returns once a real learner has committed every sample, and fitted any refinement on them."""
    (topic or Topic(on.kafka, f"{model}.samples")).fill(samples)
    with passing_groups(on.kafka), on.worker(model, "learner", *flags) as learner:
        learner.wait_until(lambda: on.learned(model) == len(samples), "learn the samples", PATIENCE)
        store, since = Store(settings.Services(redis=on.redis_url, model=model)), now_ms()

        def is_fitted() -> bool:
            state = store.live_state()
            if not (state.refinement and (refinement := store.refinement(state.refinement.id))):
                return not is_refined(state.settings)
            return refinement.samples == len(samples) or (
                len(samples) > SAMPLES and state.refinement.time > since
            )

        learner.wait_until(is_fitted, "fit the refinement", PATIENCE)
        learner.stop()


@dataclass(frozen=True)
class Work:
    """Records done, and the wall time and CPU time spent on them."""

    records: int
    seconds: float
    cpu_seconds: float

    def __sub__(self, earlier: Work) -> Work:
        return Work(
            self.records - earlier.records,
            self.seconds - earlier.seconds,
            self.cpu_seconds - earlier.cpu_seconds,
        )


def median_rate(runs: Sequence[Work]) -> float:
    return median(run.records / run.seconds for run in runs)


def median_cpu(runs: Sequence[Work]) -> str:
    """Microseconds a record."""
    return f"{median(1e6 * run.cpu_seconds / run.records for run in runs):,.1f}"


def steady_state(processes: Sequence[Process], done: Callable[[], int], total: int) -> Work:
    """Watches processes work through `total` records, of which they have finished `done()`.

    Start-up is left out: timing begins after a tenth of the records, or a second after the first if that
    is sooner. It ends with the last record, or after `SECONDS`. Both ends fall on moments of progress, so
    that large batches are not cut in half. CPU time covers all their threads.
    """
    process, usages = processes[0], [psutil.Process(each.pid) for each in processes]

    def reading() -> Work:
        return Work(done(), time.perf_counter(), sum(sum(usage.cpu_times()[:2]) for usage in usages))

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
    while end.records < total and (end - start).seconds < SECONDS:
        end = advance(end.records)
    return end - start


def answering(process: Process, results: Topic, total: int) -> Work:
    """One pass of a new process over the articles. Its results are left in their topic."""
    results.clear()
    earlier = results.written()
    with passing_groups(results.kafka), process:
        work = steady_state([process], lambda: results.written() - earlier, total)
        process.stop(PATIENCE)
    return work


def learning(on: Services, model: str, total: int, *flags: object) -> Work:
    """One pass of a new learner over the samples, into an empty Redis."""
    on.redis.flushall()
    with passing_groups(on.kafka), on.worker(model, "learner", *flags) as learner:
        work = steady_state([learner], lambda: on.learned(model), total)
        learner.stop(PATIENCE)
    return work
