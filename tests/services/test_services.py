"""What other tests take for granted about the servers."""

import json
import sys

import pytest

from streambayes.demo.conda import conda_program
from streambayes.demo.processes import ProcessFailed
from streambayes.demo.services import embedded_broker
from streambayes.errors import Misconfigured
from tests.services.redis import RedisServer
from tests.services.topics import create_topic, receive, send


def assert_round_trip(kafka, topic):
    create_topic(kafka, topic)
    send(kafka, topic, [{"id": 1}, b"\xff", None], key="k", partition=2, headers={"trace": "t"})

    record, raw, tombstone = receive(kafka, topic, 3)

    assert (json.loads(record.value()), raw.value(), tombstone.value()) == ({"id": 1}, b"\xff", None)
    assert (record.key(), record.partition(), record.headers()) == (b"k", 2, [("trace", b"t")])


def test_records_come_back_from_kafka_as_sent(kafka, model):
    assert_round_trip(kafka, model)


def test_records_come_back_from_the_embedded_broker_as_sent(model):
    with embedded_broker() as kafka:
        assert_round_trip(kafka, model)


def test_killed_redis_comes_back_with_its_data_and_leaves_nothing_behind():
    with RedisServer() as server:
        server.client().set("word", "goal")
        server.kill()
        server.start()
        assert server.client().get("word") == b"goal"
    assert not server.running
    assert not server.folder.exists()


def test_server_that_cannot_start_fails_with_its_log():
    with pytest.raises(ProcessFailed, match="no-such-option"), RedisServer("no-such-option 1"):
        pass


def test_fetching_redis_without_the_demo_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(Misconfigured, match="demo extra"):
        conda_program("redis-server 8.*", "redis-server")
