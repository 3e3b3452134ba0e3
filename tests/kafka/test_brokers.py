"""Topics on three brokers, of which one is slow to hear of them, or is down."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from streambayes.errors import Misconfigured, Outage
from streambayes.kafka.topics import LATEST, Topics
from streambayes.settings import Services
from tests.faults.harness.relay import Network
from tests.services.kafka import KafkaBroker, KafkaServer
from tests.services.waiting import eventually

DEFAULTS = {
    "log.retention.bytes": 1 << 20,
    "log.cleanup.policy": "compact",
    "broker.session.timeout.ms": 30_000,
}


@pytest.fixture(scope="module")
def cluster():
    """The first broker, which is the controller too, the second, and the network from the third to the first."""
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        network, first = stack.enter_context(Network()), stack.enter_context(KafkaServer(DEFAULTS))
        second, third = KafkaBroker(first, 2), KafkaBroker(first, 3)
        port = int(first.properties["controller.quorum.voters"].rpartition(":")[2])
        third.properties["controller.quorum.voters"] = f"1@{network.relay(port)}"
        list(pool.map(stack.enter_context, [second, third]))
        yield first, second, network


@pytest.fixture
def topics(cluster, model):
    with closing(Topics(Services(kafka=cluster[0].address, model=model))) as topics:
        yield topics


@pytest.fixture
def admin(cluster):
    with AdminClient({"bootstrap.servers": cluster[0].address}) as admin:
        yield admin


def test_a_topic_that_one_broker_has_shown_is_waited_for_at_another(cluster, topics, admin, model):
    old, new = f"{model}.old", f"{model}.new"
    admin.create_topics([NewTopic(old, 2, replica_assignment=[[1], [3]])])[old].result(30)
    both = eventually(lambda: topics.exists(old) and topics.partitions([old]))
    topics.offsets(both, LATEST)
    with ExitStack() as lag:
        lag.enter_context(cluster[2].holding(b"raft-client"))
        time.sleep(1)  # the third broker's last request for news has now been answered
        admin.create_topics([NewTopic(new, 1, replica_assignment=[[1]])])[new].result(30)
        eventually(lambda: topics.offsets(both, LATEST) and topics.exists(new))
        threading.Timer(2, lag.close).start()
        for _ in range(30):
            topics.offsets(both, LATEST)  # the client asks any broker that it has just used
            assert len(topics.partitions([new])) == 1
            assert topics.exists(new) and topics.ids([new])[new] and topics.setting(new, "cleanup.policy")


def test_a_topic_that_is_missing_or_was_deleted_is_said_not_to_exist(topics, admin, model, monkeypatch):
    started = time.monotonic()
    with pytest.raises(Misconfigured, match="does not exist"):
        topics.partitions([model])
    assert time.monotonic() - started < 10
    topics.ensure([model])
    admin.delete_topics([model])[model].result(30)
    monkeypatch.setattr("streambayes.kafka.topics._SETTLING_SECONDS", 0.5)
    eventually(lambda: not topics.exists(model))


def test_a_new_topic_has_three_copies_even_with_a_broker_down_and_samples_are_kept(
    cluster, topics, admin, model
):
    def copies(topic):
        def created():
            with suppress(
                Outage
            ):  # the client may first turn to the broker that is down; a worker tries again
                topics.ensure([topic])
                return True

        eventually(created)
        partitions = eventually(lambda: admin.list_topics(topic, 30).topics[topic].partitions)
        return [len(partition.replicas) for partition in partitions.values()]

    eventually(lambda: len(topics.brokers()) == 3)
    assert copies(f"{model}.samples") == [3] * 6
    names = "retention.ms", "retention.bytes", "cleanup.policy"
    assert [topics.setting(f"{model}.samples", name) for name in names] == ["-1", "-1", "delete"]
    cluster[1].stop()
    eventually(lambda: len(topics.brokers()) == 2)
    assert copies(f"{model}.articles") == [3] * 6
