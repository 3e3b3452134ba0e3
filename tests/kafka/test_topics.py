"""What a broker says about a topic, and what is made of its silence."""

import socket
import time
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from streambayes.errors import Outage
from streambayes.kafka.clients import Kafka
from streambayes.kafka.topics import Topics
from streambayes.offsets import Partition
from streambayes.settings import Services
from tests import reference
from tests.live import BASE
from tests.services.topics import create_topic
from tests.services.waiting import eventually


@contextmanager
def impatient():
    """For a question that will get no answer."""
    with patch("streambayes.kafka.topics.TIMEOUT", 0.5):
        yield


def test_a_setting_that_could_not_be_asked_for_is_not_taken_for_the_default(apache_kafka, model, monkeypatch):
    create_topic(apache_kafka, model, 1, {"max.message.bytes": "5000"})
    with (
        closing(Topics(Services(kafka=apache_kafka))) as topics,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        assert 3000 < topics.largest_record([model]) < 5000
        # An admin client whose broker has fallen silent, while the topic is still known.
        with Kafka(Services(kafka=f"127.0.0.1:{silent.getsockname()[1]}")).admin() as deaf:
            monkeypatch.setattr(topics, "_admin", deaf)
            with impatient(), pytest.raises(Outage):
                topics.setting(model, "cleanup.policy")
        assert topics.setting(model, "cleanup.policy") == "delete"  # that client is not asked again


def test_offsets_that_wait_for_a_transaction_are_not_taken_for_a_broker_that_is_down(apache_kafka, model):
    create_topic(apache_kafka, model, 1)
    kafka, partition = Kafka(Services(kafka=apache_kafka, learner_group=model)), Partition(model, 0)
    producer = Producer({"bootstrap.servers": apache_kafka, "transactional.id": model})
    producer.init_transactions(60)
    producer.begin_transaction()
    with closing(kafka.consumer(model)) as member, closing(Topics(kafka.services)) as topics:
        producer.send_offsets_to_transaction(
            [TopicPartition(model, 0, 7)], member.consumer_group_metadata(), 60
        )
        with impatient(), pytest.raises(Outage, match="an open transaction holds the offsets"):
            topics.committed([partition])
        producer.commit_transaction(60)
        assert topics.committed([partition])[partition].offset == 7
    with socket.create_server(("127.0.0.1", 0)) as silent:
        kafka = Kafka(Services(kafka=f"127.0.0.1:{silent.getsockname()[1]}"))
        with (
            closing(Topics(kafka.services)) as topics,
            impatient(),
            pytest.raises(Outage, match="is unavailable"),
        ):
            topics.committed([partition])


def test_an_offset_inside_an_open_transaction_is_not_taken_for_a_topic_created_anew(live_on_apache):
    live, articles = live_on_apache, live_on_apache.topic("articles")
    create_topic(live.kafka, articles, 1)
    live.send("articles", [{"id": "skipped", "text": "goal"}])
    upstream = Producer({"bootstrap.servers": live.kafka, "transactional.id": live.model})
    upstream.init_transactions(60)
    upstream.begin_transaction()
    upstream.produce(articles, b'{"id": "skipped too", "text": "goal"}')
    upstream.flush()
    group = Services(model=live.model).group("classifier")
    with closing(Kafka(Services(kafka=live.kafka)).consumer(group)) as operator:  # as `--to-latest` does
        operator.commit(offsets=[TopicPartition(articles, 0, 2)], asynchronous=False)

    worker = live.start().wait_ready()
    live.learn(BASE)
    eventually(lambda: worker.metric("streambayes_partitions", role="classifier"), 60)
    time.sleep(1)  # for it to find its place
    upstream.commit_transaction(60)
    live.send("articles", [{"id": "new", "text": "goal"}])
    assert live.results(1)[0]["id"] == "new"
    assert "created anew" not in worker.log()


def test_a_timestamp_in_the_wrong_unit_is_rejected_since_nothing_could_correct_it(live):
    unlimited = {"message.timestamp.after.max.ms": str(2**63 - 1)}  # the default before Kafka 4
    create_topic(live.kafka, live.topic("samples"), 1, unlimited)
    live.start("learner").wait_ready()
    microseconds = 1_800_000_000_000_000
    live.learn([BASE[0], BASE[1] | {"time": 5}], timestamp=microseconds)
    live.learn([None], key="p", timestamp=microseconds)
    assert live.counters() == reference.recount(BASE[1:])
    assert all("Kafka timestamp" in headers["reason"] for _, headers in live.rejects(2))


def test_a_limit_that_is_lowered_under_a_running_learner_does_not_stop_it_for_good(live_on_apache):
    live = live_on_apache
    live.start("learner").wait_ready()
    admin = AdminClient({"bootstrap.servers": live.kafka})
    limit = ConfigEntry("max.message.bytes", "5000", incremental_operation=AlterConfigOpType.SET)
    lowered = ConfigResource("topic", live.topic("rejects"), incremental_configs=[limit])
    admin.incremental_alter_configs([lowered])[lowered].result(30)
    eventually(
        lambda: admin.describe_configs([lowered])[lowered].result(30)["max.message.bytes"].value == "5000"
    )
    live.learn([b"x" * 50_000, *BASE])
    ((_, headers),) = live.rejects(1)
    assert headers["truncated"] == "true"
