"""A loss that cannot be repaired is loud, and the way out that its message gives really leads out."""

import pytest

from streambayes.errors import Loss
from streambayes.settings import Services
from streambayes.store.store import Store
from tests import reference
from tests.faults.harness.helpers import complaint, end, expire, frozen, recreate, trained
from tests.live import BASE
from tests.services.checking import check
from tests.services.topics import create_topic, send
from tests.services.waiting import eventually
from tests.services.workers import SLOW_CHECKS

LOST = {"id": "lost", "class": "art", "text": "paint brush"}
LATER = {"id": "later", "class": "law", "text": "court judge"}


def recover(live, *options):
    done = live.run("recover", *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def problem(live):
    return check(live.kafka, live.redis_url, live.model).problem


def refusal(worker):
    """The last words of a worker that will not start."""
    earlier = len(worker.log())
    worker.start()
    assert worker.wait(120) == 1
    return worker.log()[earlier:]


def holds(live, samples, algorithm="weighted"):
    return eventually(lambda: live.counters() == reference.recount(samples, algorithm), 90)


def test_retention_that_passes_a_cursor_stops_the_learner_until_the_loss_is_accepted(live):
    worker = trained(live)
    assert "nothing to do" in recover(live)
    worker.stop()
    live.send("samples", [LOST], partition=0)
    expire(live, "samples")
    live.send("samples", [LATER], partition=0)
    assert "retention has removed offsets" in problem(live)
    worker.start()
    worker.wait_until(lambda: "retention has removed offsets" in worker.log(), "say so", 120)
    assert "`streambayes recover`" in complaint(worker, "retention has removed offsets")
    assert live.counters() == reference.recount(BASE)
    assert live.ask({"text": "goal"})["class"] == "sport"

    assert f"{live.topic('samples')}:0 goes on from offset" in recover(live)
    holds(live, [*BASE, LATER])
    worker.wait_ready()

    live.redis.flushall()  # the topics no longer hold what the model was made of
    complaint(worker, "the topics cannot restore it")
    assert "the topics cannot restore it" in problem(live)
    assert "the topics cannot restore it" in live.run("recover").stderr


def test_a_recreated_topic_is_noticed_even_if_the_old_cursors_are_in_its_range(live):
    worker = trained(live, *SLOW_CHECKS, "--kafka-property", "topic.metadata.refresh.interval.ms=1000")
    anew = [LATER | {"id": f"later {number}"} for number in range(40)]
    with frozen(worker):
        recreate(live, "samples", partitions=2)
        live.send("samples", anew)
    assert "`streambayes recover`" in complaint(worker, "was created anew")
    assert "was created anew" in problem(live)
    assert live.counters() == reference.recount(BASE)
    recover(live)
    holds(live, [*BASE, *anew])
    worker.wait_ready()


def test_a_wiped_redis_is_refilled_with_the_settings_that_the_group_remembers(live):
    trained(live, "--algorithm", "bernoulli").stop()
    live.redis.flushall()
    check(live.kafka, live.redis_url, live.model).passes()
    worker = live.start("learner")
    holds(live, BASE, "bernoulli")
    assert "it will be learned again from Kafka" in worker.log()


@pytest.mark.parametrize(("obstacle", "left"), [("retention has removed", []), ("is compacted", BASE)])
def test_a_wipe_that_the_topics_cannot_undo_is_never_taken_for_a_new_model(live, obstacle, left):
    create_topic(live.kafka, live.topic("samples"), config={"cleanup.policy": "compact"} if left else {})
    worker = trained(live, role="learner")
    worker.stop()
    if not left:
        expire(live, "samples")
    live.send("samples", [LATER])
    live.redis.flushall()
    said = refusal(worker)
    assert obstacle in said and "`streambayes recover --start-over`" in said
    assert live.redis.keys() == []

    assert live.run("recover", "--start-over", input="n\n").returncode == 1
    assert live.redis.keys() == []
    recover(live, "--start-over", "--yes")
    worker.start()
    holds(live, [*left, LATER])


def test_a_missing_key_is_noticed_while_idle_and_starting_over_brings_it_back(live):
    worker = trained(live, "--algorithm", "bernoulli")
    for key in "counts:sport", "state":
        assert live.redis.delete(live.key(key))
        assert "`streambayes recover --start-over`" in complaint(worker, "is damaged")
        recover(live, "--start-over", "--yes")
        holds(live, BASE, "bernoulli")
        worker.wait_ready()
    assert live.ask({"text": "goal"})["class"] == "sport"


def test_check_and_recover_name_a_missing_key_and_change_nothing(live):
    trained(live, role="learner").stop()
    before = live.redis.hgetall(live.key("state"))
    check(live.kafka, live.redis_url, live.model).passes()
    assert live.redis.hgetall(live.key("state")) == before
    live.redis.delete(live.key("counts:sport"))
    assert "is damaged" in problem(live)
    assert "is damaged" in live.run("recover").stderr


def test_starting_over_from_latest_goes_back_to_where_the_model_began(live):
    create_topic(live.kafka, outside := f"cms-{live.model}")
    send(live.kafka, outside, [LOST])
    options = "--samples-from", outside, "--start", "latest"
    worker = trained(live, *options, role="learner")
    send(live.kafka, outside, [LATER])
    holds(live, [*BASE, LATER])
    worker.stop()
    assert outside in recover(live, "--start-over", "--yes", *options)
    worker.start()
    holds(live, [*BASE, LATER])


def test_no_key_can_go_missing_unnoticed(live):
    learner = trained(live, role="learner")
    live.learn([{"id": "gone", "forget": True}])
    learner.stop()
    store = Store(Services(redis=live.redis_url, model=live.model))
    for name in "counts:sport", "classes", "spellings", "samples", "times", "markers":
        live.redis.rename(live.key(name), "aside")
        with pytest.raises(Loss, match="is damaged"):
            store.check_whole(store.live_state())
        live.redis.rename("aside", live.key(name))
        store.check_whole(store.live_state())


def test_a_new_classifier_refuses_a_model_that_lacks_a_counter(live):
    trained(live, role="learner").stop()
    live.redis.hdel(live.key("counts:sport"), "goal")
    classifier = live.start("classifier")
    assert classifier.wait(120) == 1
    assert "its counters do not add up" in classifier.log()


def test_an_eviction_policy_that_could_drop_the_model_stops_learning_until_it_is_changed(live):
    worker = trained(live)
    live.redis.config_set("maxmemory-policy", "allkeys-lru")
    live.send("samples", [LATER])
    assert "Set maxmemory-policy to noeviction" in complaint(worker, "allkeys-lru")
    assert live.counters() == reference.recount(BASE)
    live.redis.config_set("maxmemory-policy", "volatile-lru")
    holds(live, [*BASE, LATER])
    assert all(live.redis.ttl(key) < 0 for key in live.redis.scan_iter() if b":lease:" not in key)

    worker.stop()
    live.redis.config_set("maxmemory-policy", "allkeys-random")
    assert "allkeys-random" in refusal(worker)


def test_articles_that_retention_removed_are_counted_and_a_new_topic_is_read_from_its_start(live):
    worker = trained(live)
    live.ask({"text": "goal"})
    worker.stop()
    live.send("articles", [{"id": number, "text": "goal"} for number in range(7)])
    expire(live, "articles")
    worker.start()
    worker.wait_ready()
    eventually(lambda: worker.metric("streambayes_lost_articles_total") == 7, 90)
    assert "retention removed unclassified articles" in worker.log()

    with frozen(worker):
        recreate(live, "articles")
        live.send("articles", [{"id": f"anew {number}", "text": "goal"} for number in range(60)])
    wanted = {f"anew {number}" for number in range(60)}
    eventually(lambda: wanted <= {result["id"] for result in live.results(end(live, "results"))}, 90)
