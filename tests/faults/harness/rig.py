"""Kafka, Redis behind Sentinel, several workers and traffic: the system that faults are injected into."""

import random
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from http.client import HTTPException
from typing import Self

from redis import Redis, RedisError

from streambayes.demo.processes import LOOPBACK
from tests.faults.harness.relay import PATIENCE, Network
from tests.faults.harness.traffic import ARTICLE_PARTITIONS, SAMPLE_PARTITIONS, WINDOW_SAMPLES, Traffic
from tests.live import Live
from tests.services.kafka import KafkaServer
from tests.services.redis import RedisSentinel, RedisServer
from tests.services.topics import create_topic, end_offsets
from tests.services.waiting import eventually
from tests.services.workers import Worker

PROTOCOLS = {
    "classic": (
        "--kafka-property",
        "session.timeout.ms=4000",
        "--kafka-property",
        "heartbeat.interval.ms=300",
    ),
    "consumer": ("--kafka-property", "group.protocol=consumer"),
}
"""A worker's options for each group protocol, with a dead member noticed in seconds."""
TRANSACTIONS = "--exactly-once", "--kafka-property", "transaction.timeout.ms=5000"


class Rig(ExitStack):
    """Each worker has both roles, so that every mirror gives answers and can be judged by them."""

    def __init__(
        self,
        broker: KafkaServer,
        seed: int,
        options: Sequence[str] = PROTOCOLS["classic"],
        env: Mapping[str, str] | None = None,
        algorithm: str = "multinomial",
    ) -> None:
        super().__init__()
        self.broker, self.options, self.env, self.algorithm = broker, options, env, algorithm
        self.random = random.Random(seed)
        self.model = f"faults-{uuid.uuid4().hex[:8]}"
        self.sentinel = RedisSentinel("appendonly no")
        self.network = Network()
        self.traffic = Traffic(broker.address, self.model, seed)
        self.workers: list[Worker] = []

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._start()
            on_failure.pop_all()
        return self

    def _start(self) -> None:
        self.enter_context(self.sentinel)
        self.enter_context(self.network)
        for server in self.sentinel.servers:
            self.network.relay(server.port)
        sentinels = [self.network.relay(each.port, sentinel=True) for each in self.sentinel.sentinels]
        url = f"redis+sentinel://{','.join(sentinels)}/{self.sentinel.service}"
        self.live = self.enter_context(Live(self.broker.address, url, self.model, self.redis))
        sizes = {"samples": SAMPLE_PARTITIONS, "articles": ARTICLE_PARTITIONS, "results": 1, "rejects": 1}
        for kind, partitions in sizes.items():
            create_topic(self.broker.address, self.live.topic(kind), partitions)
        self.add_worker()
        self.add_worker()
        self.enter_context(self.traffic)

    @property
    def redis(self) -> Redis:
        return self.sentinel.primary().client()

    def add_worker(self) -> None:
        options = "--algorithm", self.algorithm, "--top", 0, *self.options
        self.workers.append(self.live.start("both", *options, env=self.env))

    def command(self, *args: object) -> None:
        """Runs an upkeep command, and again if a server was away."""

        def succeeds() -> bool:
            done = self.live.run(*args)
            assert done.returncode == 0, done.stderr
            return True

        self.servers()
        self.wait(succeeds)
        with self.traffic.quiet():
            self.traffic.ends.update(enumerate(end_offsets(self.broker.address, self.live.topic("samples"))))

    def wait[T](self, check: Callable[[], T]) -> T:
        """Until `check` passes. A server may be away meanwhile, but no worker may end by itself."""

        def passes() -> T:
            for worker in self.workers:
                if not worker.running:
                    raise RuntimeError(
                        f"a worker ended by itself, with {worker.stop()}:\n{worker.log()[-5000:]}"
                    )
            try:
                return check()
            except (OSError, HTTPException, RedisError) as error:
                raise AssertionError(repr(error)) from None

        return eventually(passes, PATIENCE)

    def wait_learned(self) -> None:
        """Until the cursors have passed all that was sent before the call."""
        ends = dict(self.traffic.ends)
        fields = [f"cursors:{self.live.topic('samples')}:{partition}" for partition in ends]

        def learned() -> bool:
            cursors = [int(cursor or -1) for cursor in self.redis.hmget(self.live.key("state"), fields)]
            assert all(map(int.__ge__, cursors, ends.values(), strict=False)), (
                f"cursors are at {cursors}, not {ends}"
            )
            return True

        self.wait(learned)

    def settle(self) -> None:
        """In quiet traffic: until the model has learned all, and its window is full and applied."""
        self.traffic.fill_window()
        self.wait_learned()
        if "--samples" in self.traffic.window:
            self.wait(lambda: self.redis.zcard(self.live.key("times")) <= WINDOW_SAMPLES)

    def wait_shared(self, workers: Sequence[Worker]) -> None:
        """Until these workers have all the partitions, and each has some."""

        def shared() -> bool:
            for role, partitions in ("learner", SAMPLE_PARTITIONS), ("classifier", ARTICLE_PARTITIONS):
                held = [worker.metric("streambayes_partitions", role=role) for worker in workers]
                assert all(held) and sum(held) == partitions, f"the {role}s hold {held} partitions"
            return True

        self.wait(shared)

    def servers(self) -> tuple[RedisServer, RedisServer]:
        """The primary and its replica, once the two and all sentinels agree on which is which."""

        def agreed() -> tuple[RedisServer, RedisServer]:
            primary = self.sentinel.primary()
            (replica,) = (server for server in self.sentinel.servers if server is not primary)
            link = replica.client().info("replication")
            assert (link.get("master_port"), link.get("master_link_status")) == (primary.port, "up")
            for sentinel in self.sentinel.sentinels:
                view = sentinel.client(protocol=2).sentinel_master(self.sentinel.service)
                assert (view["port"], view["flags"]) == (primary.port, "master")
            return primary, replica

        return self.wait(agreed)


def restart(server: RedisServer, following: RedisServer | None = None) -> None:
    """Starts a dead Redis from its last SAVE, as a primary or as a replica."""
    server.options = [option for option in server.options if not option.startswith("replicaof")]
    server.options += [f"replicaof {LOOPBACK} {following.port}"] if following else []
    server.start()
