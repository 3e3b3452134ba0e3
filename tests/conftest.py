"""The servers that tests share. A run has one Kafka, each pytest process a Redis, and each test a model."""

import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from streambayes.demo.services import embedded_broker, local_redis
from streambayes.model.settings import ALGORITHMS
from tests.data import SHARED_DATA
from tests.live import Live
from tests.services.containers import has_docker, kafka_container, redis_container
from tests.services.java import has_java
from tests.services.kafka import KafkaServer
from tests.services.needs import in_ci, require

# Seeded, and with no deadline: a first call may compile a loop.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("fuzz", settings.get_profile("seeded"), max_examples=1_000)
settings.load_profile("seeded")

TABULAR_OR_INDEXED = {"mixed", "binned", "hidden", "bags"}
KAFKA = pytest.StashKey[str | None]()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Also run the long tests. With -m long, only those.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """In a run of several processes, the one that directs them starts Kafka for all.

    Meanwhile it has the algorithms compiled, which each of them would otherwise do for itself.
    """
    config = node.config
    if KAFKA not in config.stash:
        config.add_cleanup((running := ExitStack()).close)
        with ExitStack() as compiling:
            for names in (ALGORITHMS.keys() - TABULAR_OR_INDEXED), TABULAR_OR_INDEXED:
                warming = [sys.executable, "-m", "deploy.image.warm", *sorted(names, reverse=True)]
                compiling.enter_context(subprocess.Popen(warming, cwd=config.rootpath))
            can_run = has_docker() or has_java()
            config.stash[KAFKA] = running.enter_context(new_apache_kafka()) if can_run else None
    node.workerinput["kafka"] = config.stash[KAFKA]


@contextmanager
def new_apache_kafka() -> Iterator[str]:
    if has_docker():
        with kafka_container() as address:
            yield address
    else:
        with KafkaServer() as server:
            yield server.address


@pytest.fixture(scope="session")
def apache_kafka(pytestconfig: pytest.Config) -> Iterator[str]:
    """The "host:port" of a real broker, which creates no topic unasked."""
    require(has_docker() or has_java(), "needs Apache Kafka: install Docker, or Java 25 and Maven")
    if shared := getattr(pytestconfig, "workerinput", {}).get("kafka"):
        yield shared
    else:
        with new_apache_kafka() as address:
            yield address


@pytest.fixture(scope="session")
def kafka(request: pytest.FixtureRequest) -> Iterator[str]:
    """The "host:port" of Apache Kafka where it can run, and otherwise of the embedded broker."""
    if has_docker() or has_java() or in_ci():
        yield request.getfixturevalue("apache_kafka")
    else:
        with embedded_broker() as address:
            yield address


@pytest.fixture(scope="session")
def redis_url() -> Iterator[str]:
    with redis_container() if has_docker() else local_redis() as url:
        yield url


@pytest.fixture
def model() -> str:
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def shared_data() -> Path:
    require(SHARED_DATA.is_dir(), "needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def live(kafka, redis_url, model) -> Iterator[Live]:
    with Live(kafka, redis_url, model) as system:
        yield system


@pytest.fixture
def live_on_apache(apache_kafka, redis_url, model) -> Iterator[Live]:
    """For tests that need more of a broker than the embedded one has."""
    with Live(apache_kafka, redis_url, model) as system:
        yield system
