"""What a broker says about a topic, and what is made of its silence."""

import socket
from contextlib import closing

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from streambayes.errors import Outage
from streambayes.models.bookkeeping import Partition
from streambayes.settings import Services
from streambayes.stream.clients import Kafka
from streambayes.stream.topics import Topics
from tests import reference
from tests.live import BASE
from tests.services.kafka import KafkaBroker, KafkaServer
from tests.services.topics import create_topic
from tests.services.waiting import eventually


def test_a_setting_that_could_not_be_asked_for_is_not_taken_for_the_default(apache_kafka, model, monkeypatch):
    create_topic(apache_kafka, model, 1, {"max.message.bytes": "5000"})
    with (
        closing(Topics(Kafka(Services(kafka=apache_kafka)), model)) as topics,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        assert 3000 < topics.largest_record([model]) < 5000
        # An admin client whose broker has fallen silent, while the topic is still known.
        monkeypatch.setattr(
            topics, "_proven_admin", Kafka(Services(kafka=f"127.0.0.1:{silent.getsockname()[1]}")).admin()
        )
        with pytest.raises(Outage):
            topics.setting(model, "cleanup.policy")
        assert topics.setting(model, "cleanup.policy") == "delete"  # that client is not asked again


def test_offsets_that_wait_for_a_transaction_are_not_taken_for_a_broker_that_is_down(apache_kafka, model):
    create_topic(apache_kafka, model, 1)
    kafka, partition = Kafka(Services(kafka=apache_kafka)), Partition(model, 0)
    producer = Producer({"bootstrap.servers": apache_kafka, "transactional.id": model})
    producer.init_transactions(60)
    producer.begin_transaction()
    with closing(kafka.consumer(model)) as member, closing(Topics(kafka, model)) as topics:
        producer.send_offsets_to_transaction(
            [TopicPartition(model, 0, 7)], member.consumer_group_metadata(), 60
        )
        with pytest.raises(Outage, match="an open transaction holds the offsets"):
            topics.committed([partition])
        producer.commit_transaction(60)
        assert topics.committed([partition])[partition].offset == 7
    with socket.create_server(("127.0.0.1", 0)) as silent:
        kafka = Kafka(Services(kafka=f"127.0.0.1:{silent.getsockname()[1]}"))
        with closing(Topics(kafka, model)) as topics, pytest.raises(Outage, match="is unavailable"):
            topics.committed([partition])


def test_a_new_samples_topic_keeps_every_record_in_three_copies_whatever_the_brokers_defaults():
    with (
        KafkaServer({"log.retention.bytes": 1 << 20, "log.cleanup.policy": "compact"}) as broker,
        KafkaBroker(broker, 2),
        KafkaBroker(broker, 3),
        closing(Topics(Kafka(Services(kafka=broker.address)), "group")) as topics,
    ):
        eventually(lambda: len(topics.brokers()) == 3)
        topics.ensure(["default.samples"])
        admin = AdminClient({"bootstrap.servers": broker.address})
        partitions = admin.list_topics("default.samples", 30).topics["default.samples"].partitions
        assert [len(partition.replicas) for partition in partitions.values()] == [3] * 6
        names = "retention.ms", "retention.bytes", "cleanup.policy"
        assert [topics.setting("default.samples", name) for name in names] == ["-1", "-1", "delete"]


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
