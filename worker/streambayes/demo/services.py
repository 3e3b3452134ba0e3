"""A broker and a Redis on loopback that need nothing installed beforehand."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from streambayes.demo.redis_server import RedisProcess


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Runs librdkafka's mock broker in this process and yields its "host:port".

    Other processes can use it too. It creates topics on first use, keeps only the last 5 MiB of a
    partition, does not answer admin requests and only pretends to do transactions.
    """
    # The broker lives as long as the client that asked for it.
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    try:
        (broker,) = owner.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        owner.close()


@contextmanager
def local_redis() -> Iterator[str]:
    """Runs a real, empty Redis and yields its URL. Fetches the server if none is on the PATH."""
    with RedisProcess() as server:
        yield server.url
