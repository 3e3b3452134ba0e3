"""Every algorithm through Kafka and Redis, against the same model in memory."""

import random

import pytest

from streambayes.model.settings import ALGORITHMS
from tests.algorithms.building import CLASSES, draw_row, draw_text, results, settings_for, teach, trained
from tests.services.waiting import eventually

OF_EACH_KIND = {"weighted", "hidden", "mixed"}
"""What reaches a classifier differs: a fitted scale, the samples, or counters alone."""


def draw(rng, class_, algorithm):
    row = (
        draw_row(rng, class_) if algorithm in ("mixed", "binned") else {"tags": [rng.choice([class_, "any"])]}
    )
    return draw_text(rng, class_) | row


@pytest.mark.parametrize(
    "algorithm",
    [pytest.param(name, marks=() if name in OF_EACH_KIND else pytest.mark.long) for name in ALGORITHMS],
)
def test_a_live_model_answers_as_one_in_memory_through_corrections_and_forgetting(live, algorithm):
    worker = live.start("both", "--algorithm", algorithm, "--word-pairs", "--top", 0)
    rng, classes = random.Random(7), CLASSES[: 2 if algorithm == "fisher" else 3]

    def samples(ids):
        chosen = {id_: rng.choice(classes) for id_ in ids}
        return [
            {"id": id_, "class": class_, "weight": rng.choice([1, 0.25]), **draw(rng, class_, algorithm)}
            for id_, class_ in chosen.items()
        ]

    def assert_answers_as(model):
        model.refit()
        asked = [draw(rng, class_, algorithm) for class_ in classes * 10]
        expected = [(each.class_, each.reason, each.probabilities) for each in results(model, asked)]

        def agrees():  # once the mirror and any calibration have caught up
            first = len(sent)
            sent.extend({"id": id_, **article} for id_, article in enumerate(asked, first))
            live.send("articles", sent[first:])
            answers = sorted(live.results(len(sent)), key=lambda result: int(result["id"]))[first:]
            assert [
                (each["class"], each.get("reason"), each["probabilities"]) for each in answers
            ] == expected
            return True

        eventually(agrees, 90)

    sent, learned = [], samples(range(90))
    changes = [
        *samples(range(20)),
        *({"id": id_, "class": rng.choice(classes)} for id_ in range(20, 40)),
        *({"id": id_, "forget": True} for id_ in range(0, 90, 4)),
    ]
    model = trained(settings_for(algorithm, word_pairs=True), learned)
    worker.wait_until(lambda: live.redis.exists(live.key("state")), "create the model", 120)
    live.learn(learned)
    assert_answers_as(model)
    live.learn(changes)
    assert_answers_as(teach(model, changes))

    verified = live.run("verify")
    assert verified.returncode == 0, verified.stderr
    assert "a recount of 67 samples" in verified.stdout
