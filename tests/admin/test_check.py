"""`streambayes check` on plain servers, and the settings that name things in Kafka."""

from confluent_kafka.admin import AdminClient

from streambayes.demo.services import embedded_broker
from tests.live import BASE
from tests.services.checking import check, closed_port
from tests.services.redis import RedisServer
from tests.services.serving import assert_serves, started
from tests.services.topics import create_topic, send


def topics_of(kafka, model):
    admin = AdminClient({"bootstrap.servers": kafka})
    return sorted(topic for topic in admin.list_topics(timeout=30).topics if model in topic)


def test_good_settings_pass_and_nothing_is_created(apache_kafka, model):
    with RedisServer() as server:
        checked = check(apache_kafka, server.url, model).passes()
        assert server.client().dbsize() == 0
    assert sum("does not exist yet" in note for note in checked.lines("note")) == 5
    assert topics_of(apache_kafka, model) == []


def test_embedded_broker_passes(redis_url, model):
    with embedded_broker() as kafka:
        create_topic(kafka, "cms")
        send(kafka, "cms", BASE)
        checked = check(kafka, redis_url, model, "--samples-from", "cms", "--peek", 5).passes()
    assert len(checked.lines("sample")) == 2


def test_one_fault_does_not_hide_the_next(model):
    kafka, redis = closed_port(), closed_port()
    checked = check(kafka, f"redis://{redis}", model, "--samples-from", "cms", "--where", "a = b")
    for_redis, *for_filter, for_kafka = checked.lines("problem")
    assert redis in for_redis and "Check the address in --redis" in for_redis
    assert "--where is not valid" in for_filter[0]
    assert kafka in for_kafka and "Check the address in --kafka" in for_kafka
    assert checked.code == 1 and "found 3 problems" in checked.output


def test_eviction_and_a_full_redis_are_named(kafka, model):
    with RedisServer("maxmemory-policy allkeys-lru") as server:
        assert "allkeys-lru" in check(kafka, server.url, model).problem
        server.client().config_set("maxmemory-policy", "volatile-lru")
        check(kafka, server.url, model).passes()
        server.client().config_set("maxmemory", 1000)
        assert "nearly full" in check(kafka, server.url, model).problem
        check(kafka, server.url, model, "--role", "classifier").passes()


def test_missing_topics_are_named_and_not_created(live_on_apache):
    live, outside = live_on_apache, f"cms-{live_on_apache.model}"
    place = live.kafka, live.redis_url, live.model
    assert f"{outside!r} does not exist" in check(*place, "--articles-from", outside).problem
    assert len(check(*place, "--no-create-topics").lines("problem")) == 4

    worker = live.start("learner", "--no-create-topics")
    assert worker.wait(120) == 1
    assert f"topic '{live.topic('samples')}' does not exist" in worker.log()
    assert topics_of(live.kafka, live.model) == []


def test_samples_topic_that_forgets_gets_a_note(apache_kafka, redis_url, model):
    create_topic(apache_kafka, f"{model}.samples", config={"retention.ms": "86400000"})
    assert any(
        "retention.ms=-1" in note for note in check(apache_kafka, redis_url, model).passes().lines("note")
    )


def test_groups_and_properties_reach_the_broker_and_the_model_is_compared(live_on_apache):
    live, groups = live_on_apache, [f"team.{live_on_apache.model}.{role}" for role in "lc"]
    properties = ["--kafka-property", "client.id=newsroom", "--kafka-property", "group.protocol=consumer"]
    started(live, "both", "--learner-group", groups[0], "--classifier-group", groups[1], *properties)
    assert_serves(live)
    admin = AdminClient({"bootstrap.servers": live.kafka})
    for future in admin.describe_consumer_groups(groups).values():
        group = future.result()
        assert (group.type.name, [member.client_id for member in group.members]) == ("CONSUMER", ["newsroom"])

    place = live.kafka, live.redis_url, live.model, "--learner-group", groups[0]
    assert "(weighted, 2 samples)" in check(*place).passes().output
    assert "made with weighted" in check(*place, "--algorithm", "bernoulli").problem
