"""A worker meets a model that is already in Redis."""

import json
from pathlib import Path

import pytest

from tests import reference
from tests.faults.harness.helpers import state, trained
from tests.live import BASE
from tests.services.waiting import eventually

FORMAT_1 = json.loads(Path(__file__).parent.joinpath("stored", "format_1.json").read_text("utf-8"))
"""The keys that a learner made of `statements`, with bytes as Latin-1. Later versions must go on reading them."""


def restore(live, stored=FORMAT_1):
    for name, fields in stored["hashes"].items():
        raw = {field.encode("latin-1"): value.encode("latin-1") for field, value in fields.items()}
        live.redis.hset(live.key(name), mapping=raw)
    for name, scores in stored["sorted sets"].items():
        live.redis.zadd(live.key(name), scores)


def test_a_stored_model_of_format_1_answers_as_it_should_and_goes_on_learning(live):
    restore(live)
    statements = FORMAT_1["statements"]
    classifier = live.start("classifier", "--top", 0, *reference.UNREFINED)
    for article in {"text": "goal vote match"}, {"text": "选举比赛"}, {"tags": ["Cup"], "text": "court"}:
        expected = reference.weighted_probabilities(
            reference.survivors(statements), article, state(live, "scale") or 4
        )
        found = live.ask(article)["probabilities"]
        assert {class_.casefold(): value for class_, value in found.items()} == pytest.approx(expected)
    classifier.stop()

    later = [
        {"id": "long", "class": "sport", "time": 50},
        {"id": "zh", "forget": True, "time": 50},
        {"id": "gone", "class": "law", "text": "older than its forget", "time": 5},
    ]
    live.start("learner").wait_ready()
    live.learn(later)
    assert live.counters() == reference.recount(reference.survivors([*statements, *later]))
    assert live.run("verify").returncode == 0
    assert state(live, "format") == 2
    eventually(lambda: state(live, "refinement"))  # it gains one with no relearning


def test_a_stored_model_whose_window_is_stuck_in_the_future_comes_right(live):
    stored = json.loads(Path(__file__).parent.joinpath("stored", "format_1_future.json").read_text("utf-8"))
    restore(live, stored)
    _, f1, f2, f3, f4, _, _, _ = stored["statements"]
    live.start("learner").wait_ready()
    new, relabel = {"id": "new", "class": "sport", "text": "cup"}, {"id": "f1", "class": "sport"}
    assert "forgot 1 sample" in live.run("forget", "--id", "last").stdout
    live.run("merge", "games", "--undo")
    live.learn([new, relabel, f4, f1])  # the last two are copies of what was overruled
    assert live.counters() == reference.recount([new, f1 | relabel, f2, f3], "multinomial")
    assert state(live, "aliases")["games"][1] is None


def test_a_newer_format_is_refused_by_name_and_left_as_it_is(live):
    restore(live)
    live.redis.hset(live.key("state"), mapping={"format": 3, "cursors:of:another:shape": "?"})
    before = live.redis.hgetall(live.key("state")), live.counters()
    for worker in [live.start(role) for role in ("learner", "classifier")]:
        assert worker.wait(120) == 1
        assert "stored in format 3, and this streambayes reads up to format 2" in worker.log()
    for command in ("verify",), ("recover", "--start-over", "--yes"):
        done = live.run(*command)
        assert done.returncode == 1 and "stored in format 3" in done.stderr
    assert (live.redis.hgetall(live.key("state")), live.counters()) == before


def test_other_counting_settings_are_refused_and_a_worker_with_none_adopts_the_stored_ones(live):
    trained(live, "--algorithm", "bernoulli", role="learner").stop()
    live.send("samples", later := [{"id": "later", "class": "law", "text": "court court judge"}])
    for worker in [live.start(role, "--algorithm", "multinomial") for role in ("learner", "classifier")]:
        assert worker.wait(120) == 1
        assert "--algorithm is multinomial, but the model was made with bernoulli" in worker.log()
    assert live.counters() == reference.recount(BASE, "bernoulli")

    live.start("learner")
    live.wait_learned()
    assert live.counters() == reference.recount([*BASE, *later], "bernoulli")
