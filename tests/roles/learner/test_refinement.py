"""One learner fits the refinement and publishes it, and every mirror answers with it."""

import json

import pytest

from streambayes import Classifier, LiveClassifier
from streambayes.roles.learner.maintenance import fit_schedule
from tests.admin.helpers import command, samples, started, state, traffic, wipe
from tests.services.waiting import eventually

TEXTS = [sample["text"] for sample in samples("asked", 30)]


def answers(classifier):
    return [result.probabilities for result in classifier.classify_many(TEXTS, top=0)]


def comes_to_answer_as(live, held):
    """Waits until a new mirror gives the very answers of a model in memory that has these samples alone."""
    local = Classifier()
    local.learn(reversed(held))
    expected = answers(local)
    eventually(lambda: answers(LiveClassifier(live.model, live.redis_url)) == expected, 60)


def test_one_learner_fits_under_traffic_and_another_takes_over_when_it_is_killed(live):
    first = started(
        live, "--log-level", "debug", "--kafka-property", "session.timeout.ms=3000", role="learner"
    )
    with traffic(live) as held:
        eventually(lambda: state(live, "refinement"), 60)
        second = started(live, "--log-level", "debug", role="learner")
        before = state(live, "refinement")
        eventually(lambda: state(live, "refinement") != before, 90)
    assert "fitted the refinement" in first.log()
    assert "fitted the refinement" not in second.log()

    first.kill()
    live.redis.delete(live.key("lease:fit"))  # it would run out by itself
    live.learn(noise := samples("noise", len(held), text=lambda n: held[n // 3]["text"]))
    comes_to_answer_as(live, held + noise)


def test_a_taught_mistake_sticks_and_a_forgotten_sample_leaves_no_trace(live):
    started(live)
    live.learn(held := samples("a", 600))
    comes_to_answer_as(live, held)
    before = live.redis.hgetall(live.key("refinement"))
    mistake = {"text": "sport1 sport2 sport3 sport4 lawsuit"}
    assert live.ask(mistake)["class"] == "sport"

    live.learn([{"id": "taught", "class": "law", **mistake}])
    eventually(lambda: live.ask(mistake)["class"] == "law")
    command(live, "forget", "--id", "taught")
    eventually(lambda: live.redis.hgetall(live.key("refinement")) == before)


def test_a_lost_refinement_gives_another_version_until_it_is_fitted_again(live):
    learner = started(live, role="learner")
    live.learn(held := samples("a", 300))
    comes_to_answer_as(live, held)
    learner.stop()
    whole = LiveClassifier(live.model, live.redis_url)
    live.redis.delete(live.key("refinement"))
    without = LiveClassifier(live.model, live.redis_url)
    assert answers(without) == answers(LiveClassifier(live.model, live.redis_url, refine=False))
    assert without.classify(TEXTS[0]).version != whole.classify(TEXTS[0]).version

    learner.start()
    comes_to_answer_as(live, held)
    wipe(live)
    live.wait_learned()
    comes_to_answer_as(live, held)


def test_status_and_metrics_show_the_refinement_and_say_when_it_is_not_used(live):
    worker = started(live)
    live.learn(held := samples("a", 300))
    comes_to_answer_as(live, held)
    shown = json.loads(command(live, "status", "--json"))["refinement"]
    assert (shown["samples"], shown["held_out"], shown["unused"]) == (300, 300, None)
    assert 0.5 < shown["held_out_accuracy"] < 1 and 0 <= shown["age_seconds"] < 60
    eventually(lambda: worker.metric("streambayes_held_out_accuracy_ratio") == shown["held_out_accuracy"])
    assert "another --stem-length or --prior" in command(live, "status", "--prior", "uniform")


@pytest.mark.parametrize(("others", "most"), [(0.1, 0.25), (0.9, 0.1)])
def test_fits_take_a_quarter_of_a_core_at_most_and_less_beside_a_backlog(monkeypatch, others, most):
    class Clock:
        now = own = 0.0
        monotonic = classmethod(lambda cls: cls.now)
        thread_time = classmethod(lambda cls: cls.own)
        process_time = classmethod(lambda cls: cls.own + others * cls.now)

    monkeypatch.setattr(fit_schedule, "time", Clock)
    schedule = fit_schedule.FitSchedule()
    while Clock.now < 3600:
        Clock.now += 0.25
        if schedule.due():
            with schedule.fitting():
                Clock.now, Clock.own = Clock.now + 5, Clock.own + 5
    assert most / 2 < Clock.own / Clock.now <= most
