import pytest

from tests import reference
from tests.admin.helpers import command, holds, kill_when, records_in, samples, started, state, traffic, wipe
from tests.services.waiting import eventually

ARTICLE = {"text": "law1 politics2 sport3 law4"}


def answers_as_if_trained_on(live, held, renamed):
    trained = [{**sample, "class": renamed.get(sample["class"], sample["class"])} for sample in held]

    def agrees():
        answer = live.ask(ARTICLE)["probabilities"]
        expected = reference.weighted_probabilities(trained, ARTICLE, state(live, "scale") or 4)
        assert answer == pytest.approx(expected, abs=1e-4)
        return True

    eventually(agrees, 60)


def test_a_merge_answers_as_if_trained_so_for_late_samples_and_after_a_wipe_and_can_be_undone(live):
    started(live, *reference.UNREFINED)
    held = samples("a", 90)
    live.learn(held)
    said = command(live, "merge", "law", "Politics", "--into", "state", "--dry-run")
    assert said.split() == ["the", "classes", "would", "be", "60", "state", "30", "sport"]
    assert state(live, "aliases") == {}

    with traffic(live) as more:
        command(live, "merge", "law", "Politics", "--into", "state")
    late = samples("late", 9)
    live.learn(late)
    held += more + late
    answers_as_if_trained_on(live, held, {"law": "state", "politics": "state"})

    command(live, "merge", "state", "--into", "public")
    command(live, "merge", "--undo", "law")
    answers_as_if_trained_on(live, held, {"politics": "public"})

    aliases = state(live, "aliases")
    wipe(live)
    live.wait_learned()
    assert state(live, "aliases") == aliases
    answers_as_if_trained_on(live, held, {"politics": "public"})

    command(live, "forget", "--class", "public")
    holds(live, [sample for sample in held if sample["class"] != "politics"])


def test_a_killed_merge_takes_effect_and_mistakes_are_refused(live):
    worker = started(live, role="learner")
    held = samples("a", 30)
    live.learn(held)
    for args, cause in [
        (["sprot", "--into", "games"], "Did you mean 'sport'?"),
        (["sport", "law", "--into", "politics"], "would leave one class"),
        (["--undo", "law"], "was not merged"),
        (["law", "--into", " "], "a class's name has 1 to"),
        (["law", "politics"], "either --into CLASS or --undo"),
    ]:
        assert cause in command(live, "merge", *args, code=1)
    assert records_in(live, "samples") == 30

    worker.stop()
    kill_when(live, lambda: records_in(live, "samples") > 30, "merge", "law", "--into", "politics")
    started(live, role="learner")
    live.wait_learned()
    assert state(live, "aliases")["law"][1] == "politics"
    assert "20  politics" in command(live, "merge", "law", "--into", "politics")
    holds(live, held)
