"""These tests break their Redis, so each has its own."""

from collections.abc import Iterator

import pytest

from tests.live import Live
from tests.services.kafka import KafkaServer
from tests.services.redis import RedisServer


@pytest.fixture(scope="package")
def broker() -> Iterator[KafkaServer]:
    with KafkaServer() as server:
        yield server


@pytest.fixture
def redis_server(request) -> Iterator[RedisServer]:
    with RedisServer("appendonly no", build=getattr(request, "param", "default")) as server:
        yield server


@pytest.fixture
def live(request, redis_server, model) -> Iterator[Live]:
    """On the Kafka that all tests share, unless the test asks for `broker`, which it may break."""
    if "broker" in request.fixturenames:
        kafka = request.getfixturevalue("broker").address
    else:
        kafka = request.getfixturevalue("apache_kafka")
    with Live(kafka, redis_server.url, model) as system:
        yield system
