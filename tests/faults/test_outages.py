"""Workers sit out an outage, and classifying goes on from the last whole model."""

import socket
import time
from contextlib import suppress

import pytest

from streambayes.demo.processes import LOOPBACK
from streambayes.errors import Outage
from streambayes.settings import Services
from streambayes.store.store import Store
from tests import reference
from tests.faults.harness.helpers import MULTINOMIAL, admin, complaint, end, made_up, state, trained
from tests.faults.harness.rig import PROTOCOLS
from tests.live import BASE
from tests.services.topics import create_topic
from tests.services.waiting import eventually
from tests.services.workers import SLOW_CHECKS

LATER = {"id": "later", "class": "law", "text": "court judge"}


def answer(live, text="goal w1 w2"):
    """The result of one more article, from whatever model the classifier has."""
    id_ = end(live, "articles")
    live.send("articles", [{"id": id_, "text": text}])
    return eventually(lambda: [r for r in live.results(end(live, "results")) if r["id"] == id_], 90)[0]


def members(live):
    groups = [f"streambayes.{live.model}.{role}" for role in ("learner", "classifier")]
    described = admin(live).describe_consumer_groups(groups).values()
    return [member.member_id for group in described for member in group.result(60).members]


def connections_to(port, seconds):
    """Takes the place of a dead server, and counts who knocks."""
    knocks, until = 0, time.monotonic() + seconds
    with socket.create_server((LOOPBACK, port)) as listener:
        listener.settimeout(0.1)
        while time.monotonic() < until:
            with suppress(TimeoutError):
                listener.accept()[0].close()
                knocks += 1
    return knocks


def test_with_redis_down_a_worker_classifies_backs_off_stays_in_its_groups_and_recovers(live, redis_server):
    impatient = *PROTOCOLS["classic"], "--kafka-property", "max.poll.interval.ms=6000"
    worker = trained(live, *MULTINOMIAL, *SLOW_CHECKS, *impatient)
    before, group = live.ask({"text": "goal w1 w2"}), members(live)
    live.redis.save()
    redis_server.kill()
    live.send("samples", [LATER, {"id": "s", "class": "law"}])
    complaint(worker, "is unavailable")
    assert 0 < connections_to(redis_server.port, seconds=8) < 40
    assert answer(live) | {"id": 0} == before | {"id": 0}

    redis_server.start()
    live.wait_learned()
    assert live.ask({"text": "goal court"})["class"] == "law"
    assert members(live) == group and len(group) == 2
    assert end(live, "rejects") == 0
    worker.wait_ready()


def test_a_worker_that_starts_while_redis_is_down_waits_for_it(live, redis_server):
    redis_server.kill()
    worker = live.start()
    complaint(worker, "is unavailable")
    redis_server.start()
    worker.wait_ready()
    live.learn(BASE)
    assert live.ask({"text": "goal"})["class"] == "sport"


def test_a_scan_fails_rather_than_go_on_in_a_restarted_redis_whose_order_is_another(live, redis_server):
    learner = trained(live, role="learner")
    live.learn(made_up(5_000))
    learner.stop()
    live.redis.save()
    store = Store(Services(redis=live.redis_url, model=live.model))
    pages = store.scan_entries()
    assert len(next(pages)) < 5_000
    redis_server.kill()
    redis_server.start()
    with pytest.raises(Outage):
        next(pages)
    assert len(set().union(*store.scan_entries())) == 5_000 + len(BASE)


def leave_room(live, room):
    live.redis.config_set("maxmemory", int((live.redis.info("memory")["used_memory"] + room) / 0.9))


@pytest.mark.parametrize("redis_server", ["default", "redis-8"], indirect=True)
def test_learning_pauses_short_of_a_full_redis_and_classifying_goes_on(live, redis_server):
    worker, samples = trained(live), made_up(6_000)
    leave_room(live, 2 << 20)
    live.send("samples", samples)
    assert "Raise maxmemory" in complaint(worker, "nearly full")
    assert answer(live, "goal")["class"] == "sport"
    assert len(BASE) < state(live, "samples") < len(samples)
    assert "errorstat_OOM" not in live.redis.info("errorstats")
    eventually(
        lambda: live.redis.info("memory")["used_memory_vm_eval"] < 256 << 10
    )  # no garbage takes the room

    live.redis.config_set("maxmemory", 0)
    live.wait_learned()
    assert live.counters() == reference.recount([*BASE, *samples])


def test_a_bad_record_is_rejected_once_however_often_a_full_redis_refuses_its_batch(live):
    create_topic(live.kafka, live.topic("samples"), 1)
    worker = trained(live, *SLOW_CHECKS)
    live.redis.config_set("maxmemory", 1)
    live.send("samples", [{"id": "bad", "text": "no class"}, LATER])
    complaint(worker, "nearly full")
    tries, earlier = worker.metric("streambayes_commit_duration_seconds_count"), len(worker.log())
    eventually(lambda: worker.metric("streambayes_commit_duration_seconds_count") >= tries + 3, 90)
    assert "working again" not in worker.log()[earlier:]
    live.redis.config_set("maxmemory", 0)
    live.wait_learned()
    assert end(live, "rejects") == 1


def test_while_a_wiped_redis_is_refilled_no_classifier_answers_from_half_a_model(live):
    learner, classifier = trained(live, *MULTINOMIAL, role="learner"), live.start("classifier")
    live.learn(samples := made_up(6_000))
    whole = live.ask({"text": "goal w1 w2"})
    learner.stop()
    live.redis.flushall()
    leave_room(live, 2 << 20)
    learner.start()
    newcomer = live.start("classifier")
    complaint(learner, "nearly full")
    assert 0 < state(live, "samples") < len(samples)
    complaint(newcomer, "the learners to catch up")
    assert classifier.is_ready()
    assert answer(live) | {"id": 0} == whole | {"id": 0}

    live.redis.config_set("maxmemory", 0)
    newcomer.wait_ready()
    assert live.counters() == reference.recount([*BASE, *samples], "multinomial")
    refilled = live.ask({"text": "goal w1 w2"})
    assert refilled["version"] != whole["version"]
    assert refilled["probabilities"] == whole["probabilities"]


def test_a_backlog_does_not_let_a_relabel_overtake_its_sample_on_another_topic(live):
    archive, samples = live.topic("archive"), made_up(6_000)
    relabels = [{"id": sample["id"], "class": "art"} for sample in samples[-50:]]
    create_topic(live.kafka, archive, 1)
    create_topic(live.kafka, live.topic("samples"), 2)
    live.send("archive", samples)
    live.send("archive", [{"id": "unknown there", "class": "art"}])
    live.send("samples", [{"id": "unknown here", "class": "art"}, *relabels])
    live.start("learner", "--samples-from", archive, "--commit-counters", 5_000)
    live.wait_learned()
    live.wait_learned(archive)
    assert live.counters() == reference.recount(reference.survivors([*samples, *relabels]))
    assert end(live, "rejects") == 2
    assert [headers["cause"] for _, headers in live.rejects(2)] == ["unknown_id"] * 2
