"""A wipe of Redis after Kafka has dropped the offsets of the learners' group."""

from confluent_kafka.admin import ConfigResource, ResourceType

from tests.faults.harness.helpers import admin, state, trained
from tests.faults.test_losses import holds, problem, refusal
from tests.live import BASE
from tests.services.checking import check
from tests.services.topics import create_topic
from tests.services.waiting import eventually


def wipe_after_a_week(live):
    client, group = admin(live), f"streambayes.{live.model}.learner"
    eventually(lambda: not client.delete_consumer_groups([group])[group].exception(60))
    live.redis.flushall()


def test_settings_window_and_drop_outlast_the_group(live):
    worker = trained(live, "--algorithm", "bernoulli", role="learner")
    worker.stop()
    assert live.run("window", "--samples", "50").returncode == 0
    window = state(live, "window")
    wipe_after_a_week(live)
    worker = live.start("learner")
    holds(live, BASE, "bernoulli")
    assert state(live, "window") == window
    worker.stop()

    assert live.run("drop", "--yes").returncode == 0
    wipe_after_a_week(live)
    assert "it had been dropped" in problem(live)
    assert "it had been dropped" in refusal(worker)

    topic = ConfigResource(ResourceType.TOPIC, live.topic("notes"))
    assert admin(live).describe_configs([topic])[topic].result(60)["cleanup.policy"].value == "compact"


def test_a_deployment_without_the_notes_topic_works_and_is_told(live):
    for kind in "samples", "articles", "results", "rejects":
        create_topic(live.kafka, live.topic(kind), 1)
    worker = trained(live, "--no-create-topics", role="learner")
    holds(live, BASE)
    assert worker.log().count("would look like a new model") == 1
    notes = check(live.kafka, live.redis_url, live.model, "--no-create-topics").passes().lines("note")
    assert any(live.topic("notes") in note and "cleanup.policy=compact" in note for note in notes)
