"""Topics that will never take a record as it is."""

import json
from contextlib import closing

import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from streambayes.errors import Misconfigured, Refused
from streambayes.kafka.clients import Kafka
from streambayes.kafka.rejects import read_rejects
from streambayes.kafka.topics import Topics
from streambayes.kafka.writer import TooLarge, Writer
from streambayes.settings import Services
from tests.live import BASE
from tests.services.topics import create_topic, follow, receive
from tests.services.waiting import eventually

COMPACTED = {"cleanup.policy": "compact"}


def test_compacted_results_and_rejects_get_keys_under_which_none_is_lost(live_on_apache):
    live = live_on_apache
    for kind in "results", "rejects":
        create_topic(live.kafka, live.topic(kind), 1, COMPACTED)
    worker = live.start().wait_ready()
    live.learn([*BASE, b"{keyless"])
    live.send("articles", [{"id": 7, "text": "goal"}, {"text": "vote"}, b"{keyless"], key=None, partition=0)
    live.send("articles", [{"text": "goal"}, b"{first", b"{second"], key="shared", partition=0)

    keys = [message.key().decode() for message in receive(live.kafka, live.topic("results"), 3)]
    assert keys == ["7", f"{live.topic('articles')}:0@1", "shared"]
    assert len({message.key() for message in receive(live.kafka, live.topic("rejects"), 4)}) == 4
    with closing(Topics(Services(kafka=live.kafka, model=live.model))) as topics:
        as_replay_sees_them = {
            (r.message.value(), r.message.key())
            for role in ("learner", "classifier")
            for r in read_rejects(topics, role)
        }
    assert as_replay_sees_them == {(b"{keyless", None), (b"{first", b"shared"), (b"{second", b"shared")}
    assert "refused" not in worker.log()


@pytest.mark.parametrize("options", [(), ("--exactly-once",)], ids=["at least once", "exactly once"])
def test_topics_that_become_compacted_under_a_worker_do_not_stop_it(live_on_apache, options):
    live = live_on_apache
    worker = live.start("both", *options).wait_ready()
    live.learn(BASE)
    live.ask({"text": "goal"})
    compact = [ConfigEntry("cleanup.policy", "compact", incremental_operation=AlterConfigOpType.SET)]
    with AdminClient({"bootstrap.servers": live.kafka}) as admin:
        for kind in "results", "rejects":
            topic = ConfigResource("topic", live.topic(kind), incremental_configs=compact)
            admin.incremental_alter_configs([topic])[topic].result(30)
        eventually(
            lambda: admin.describe_configs([topic])[topic].result(30)["cleanup.policy"].value == "compact"
        )
    live.send("articles", [{"id": "keyless", "text": "vote"}, b"{broken"], key=None, partition=0)
    live.learn([b"{broken"])

    eventually(lambda: {headers["role"] for _, headers in live.rejects(2)} == {"learner", "classifier"})
    with closing(follow(live.kafka, live.topic("results"))) as results:
        assert any(json.loads(message.value())["id"] == "keyless" for message in results)
    assert '"kind":"refused"' in worker.log() and '"kind":"outage"' not in worker.log()


@pytest.fixture
def writer(apache_kafka):
    yield (writer := Writer(Kafka(Services(kafka=apache_kafka))))
    writer.abandon()


def test_a_limit_that_could_not_be_read_is_learned_from_refusals(apache_kafka, model, writer):
    create_topic(apache_kafka, model, 1, {"max.message.bytes": "300000"})
    writer.send(model, bytes(600_000))
    with pytest.raises(Refused, match="too large"):
        writer.confirm()
    writer.abandon()
    with pytest.raises(TooLarge):  # which makes a reject of a result, and cuts a reject short
        writer.send(model, bytes(600_000))


def test_a_refusal_that_no_change_to_the_record_can_mend_is_no_outage(apache_kafka, model, writer):
    create_topic(apache_kafka, model, 1, {"message.timestamp.before.max.ms": "1000"})
    writer.send(model, b"from a slow clock", timestamp=1)
    with pytest.raises(Misconfigured, match="clock"):
        writer.confirm()
