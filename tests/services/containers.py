"""Kafka and Redis in containers, for machines where a Docker engine answers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

import docker
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import LogMessageWaitStrategy

from streambayes.demo.processes import LOOPBACK, free_port
from streambayes.demo.redis_server import RedisProcess
from tests.services.kafka import VERSION, KafkaServer, node_properties


@cache
def has_docker() -> bool:
    try:
        with closing(docker.from_env(timeout=5)) as engine:
            return engine.ping()
    except docker.errors.DockerException, OSError:
        return False


@contextmanager
def kafka_container() -> Iterator[str]:
    """Yields the broker's "host:port"."""
    port = free_port()
    address = f"{LOOPBACK}:{port}"
    properties = node_properties(client=":9092", internal="localhost:9093", controller="localhost:9094")
    properties["advertised.listeners"] = f"CLIENT://{address},INTERNAL://localhost:9093"
    container = _container(f"apache/kafka:{VERSION}", 9092, port, KafkaServer.ready_line)
    for name, value in properties.items():
        container.with_env(f"KAFKA_{name.upper().replace('.', '_')}", str(value))
    with container:
        yield address


@contextmanager
def redis_container() -> Iterator[str]:
    """Yields the server's URL."""
    port = free_port()
    with _container("redis:8.10.1", 6379, port, RedisProcess.ready_line):
        yield f"redis://{LOOPBACK}:{port}"


def _container(image: str, inside: int, outside: int, ready_line: str) -> DockerContainer:
    container = DockerContainer(image).with_bind_ports(inside, (LOOPBACK, outside))
    return container.waiting_for(LogMessageWaitStrategy(ready_line))
