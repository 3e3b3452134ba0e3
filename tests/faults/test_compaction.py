"""A tombstone that the broker's cleaner removes before it is learned."""

from contextlib import closing
from itertools import count, takewhile

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from tests.faults.harness.helpers import admin, complaint, trained
from tests.faults.test_losses import LATER, holds, problem, recover
from tests.live import BASE
from tests.services.checking import check
from tests.services.topics import create_topic, follow
from tests.services.waiting import eventually

EAGER = {
    "cleanup.policy": "compact",
    "delete.retention.ms": "1500",
    "segment.ms": "1",
    "min.cleanable.dirty.ratio": "0",
}


def compacted(live):
    broker = ConfigResource(ResourceType.BROKER, "1")
    broker.add_incremental_config(
        ConfigEntry("log.cleaner.backoff.ms", "200", incremental_operation=AlterConfigOpType.SET)
    )
    admin(live).incremental_alter_configs([broker])[broker].result(60)
    create_topic(live.kafka, live.topic("samples"), 1, EAGER)


def delete_and_clean(live, id_):
    """Returns once the topic has neither the sample nor its tombstone."""
    live.send("samples", [None], key=id_)
    numbers = count()

    def cleaned():
        last = str(next(numbers))
        live.send("samples", [LATER], headers={"n": last})  # only closed segments are cleaned
        with closing(follow(live.kafka, live.topic("samples"))) as messages:
            earlier = takewhile(lambda message: message.headers() != [("n", last.encode())], messages)
            return id_.encode() not in [message.key() for message in earlier]

    eventually(cleaned, 90)


def as_format_1(live):
    live.redis.hset(live.key("state"), "format", 1)
    assert live.redis.hdel(live.key("state"), f"learned_until:{live.topic('samples')}:0")


@pytest.mark.parametrize(
    ("options", "left"), [([], BASE), (["--start-over", "--yes"], BASE[1:])], ids=["accept", "start over"]
)
def test_a_tombstone_that_was_cleaned_away_unread_stops_learning(live, options, left):
    compacted(live)
    worker = trained(live, role="learner")
    worker.stop()
    delete_and_clean(live, BASE[0]["id"])
    assert "may have removed tombstones" in problem(live)
    worker.start()
    assert "`streambayes recover --start-over`" in complaint(worker, "may have removed tombstones")
    holds(live, BASE)

    assert ("may stay in the model" in recover(live, *options)) == (not options)
    holds(live, [*left, LATER])
    worker.wait_ready()


def test_an_old_cursor_is_no_loss_unless_a_record_past_it_is_gone(live):
    compacted(live)
    live.send("samples", BASE)
    delete_and_clean(live, BASE[0]["id"])
    worker = live.start("learner")  # a new model, on a topic with gaps
    holds(live, [*BASE[1:], LATER])
    worker.stop()

    field = f"learned_until:{live.topic('samples')}:0"
    live.redis.hset(live.key("state"), field, 1)
    check(live.kafka, live.redis_url, live.model).passes()
    as_format_1(live)
    check(live.kafka, live.redis_url, live.model).passes()
    live.redis.hset(live.key("state"), field, 1)
    live.send("samples", BASE[:1])
    check(live.kafka, live.redis_url, live.model).passes()
    worker.start()
    holds(live, [*BASE, LATER])
    worker.stop()
    assert "tombstones" not in worker.log()

    as_format_1(live)
    delete_and_clean(live, BASE[0]["id"])
    assert "may have removed tombstones" in problem(live)
