"""What a model keeps, and what an article or a batch of them may cost."""

import gc
import random
import tracemalloc
import weakref

import numpy as np
import pytest

from streambayes.model import work_limits as budget
from streambayes.model.answering import answer
from streambayes.model.settings import ALGORITHMS
from tests.algorithms.building import (
    CLASSES,
    articles,
    draw_row,
    draw_text,
    probabilities,
    settings_for,
    teach,
    trained,
)

WORDS = [f"w{word}" for word in range(100_000)]
MOST_BYTES = 300e6


def peak_bytes(model, records):
    """Of answering with explanations, once the scorer is built and its loops are compiled."""
    asked = articles(model, records)
    answer(model, articles(model, [{"text": "w1 w2", "features": {"x": 1}}]), "test", 1, explain=True)
    tracemalloc.start()
    try:
        assert all(result.explanation for result in answer(model, asked, "test", 1, explain=True))
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_learning_answering_and_replacing_a_scorer_leave_nothing_for_the_cycle_collector(algorithm):
    """A worker seldom collects cycles."""
    rng = random.Random(1)

    def draw(class_):
        return draw_text(rng, class_) | (draw_row(rng, class_) if algorithm in ("mixed", "binned") else {})

    def use():
        samples = [{"id": at, "class": c, **draw(c)} for at, c in enumerate(CLASSES[:2] * 30)]
        model = trained(settings_for(algorithm), samples)
        answer(model, articles(model, samples), "test", 1, explain=True)
        scorer = weakref.ref(model.scorer())
        teach(model, [{"id": at, "forget": True} for at in range(10)])
        answer(model, articles(model, samples), "test", 1, explain=True)
        teach(model, [{"streambayes": {"model": "test", "merge": "ham", "into": "eggs"}}])
        assert model.scorer() is not scorer()
        return scorer()

    use()  # compiling leaves cycles of its own
    gc.collect()
    gc.disable()
    try:
        assert use() is None
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("algorithm", ["hidden", "bags"])
def test_memory_stays_level_while_samples_are_replaced(algorithm):
    rng = random.Random(2)
    rounds = [
        [{"id": at, "class": c, **draw_text(rng, c)} for at, c in enumerate(CLASSES * 50)] for _ in range(2)
    ]
    model = trained(settings_for(algorithm), rounds[0])
    scorer, held = model.scorer(), []
    probabilities(teach(model, rounds[1]), rounds[1][:1])
    tracemalloc.start()
    try:
        for records in rounds * 30:
            probabilities(teach(model, records), records[:1])
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert model.scorer() is scorer
    assert max(held[50:]) < 1.2 * max(held[:30])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_long_articles_in_a_thousand_classes_are_explained_in_bounded_memory(algorithm):
    classes = 2 if algorithm == "fisher" else 1_000
    samples = [{"class": at % classes, "text": " ".join(WORDS[at::1_000])} for at in range(1_000)]
    model = trained(settings_for(algorithm), samples)
    asked = [{"text": " ".join(WORDS)}, *({"text": " ".join(WORDS[at::25])} for at in range(10))]
    assert peak_bytes(model, asked) < MOST_BYTES


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("field", ["text", "tags"])
def test_a_batch_of_large_articles_takes_no_more_memory_than_one(algorithm, field):
    model = trained(settings_for(algorithm), [{"class": c, "text": c, "tags": [c]} for c in CLASSES[:2]])
    large = {field: "ham     " * 375_000 if field == "text" else ["ham", *["x" * 1_000] * 3_000]}
    assert peak_bytes(model, [large] * 4) < 1.2 * peak_bytes(model, [large])


@pytest.mark.parametrize(
    ("algorithm", "estimator"), [("mixed", "normal"), ("mixed", "kernel"), ("binned", "normal")]
)
def test_a_wide_row_and_a_column_of_many_values_take_bounded_memory_in_a_thousand_classes(
    algorithm, estimator
):
    samples = [{"class": at % 1_000, "features": {"x": at}} for at in range(40_000)]
    model = trained(settings_for(algorithm, estimator=estimator), samples)
    row = {"x": 5} | {word: 1 if at % 2 else "text" for at, word in enumerate(WORDS)}
    assert peak_bytes(model, [{"features": row}]) < MOST_BYTES


@pytest.mark.parametrize("algorithm", ["mixed", "binned"])
def test_a_wide_sample_takes_no_room_in_the_classes_that_it_does_not_have(algorithm):
    row = {word: 1 if at % 2 else "text" for at, word in enumerate(WORDS[:10_000])}

    def growth(classes):
        model = trained(
            settings_for(algorithm), [{"class": at, "features": {"x": at}} for at in range(classes)]
        )
        probabilities(model, [{"features": {"x": 1}}])
        tracemalloc.start()
        try:
            teach(model, [{"class": 0, "features": row}])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    growth(2)  # compiling takes memory too
    assert growth(1_000) < 1.2 * growth(2)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_article_over_the_budget_is_scored_on_the_features_that_it_uses_most(algorithm, monkeypatch):
    rng = random.Random(2)
    samples = [{"class": c, **draw_text(rng, c)} for c in CLASSES[:2] * 40]
    model = trained(settings_for(algorithm), [*samples, {"id": 1, "class": "ham", "text": "gone"}])
    teach(model, [{"id": 1, "forget": True}])
    expected = probabilities(model, [{"text": "w1 w2 w7 w7"}, {"text": "w3 w4"}])
    monkeypatch.setattr(budget, "CELLS", 3 * budget.LEAST_CELLS)
    answers = probabilities(model, [{"text": "unknown gone w1 w2 w3 w7 w4 w7"}, {"text": "w3 w4"}])
    np.testing.assert_array_equal(answers, expected)


@pytest.mark.parametrize("algorithm", ["mixed", "binned"])
def test_a_row_over_the_budget_is_scored_on_its_first_values(algorithm, monkeypatch):
    rng = random.Random(2)
    model = trained(settings_for(algorithm), [{"class": c, **draw_row(rng, c)} for c in CLASSES * 20])
    expected = probabilities(model, [{"features": {"size": 1, "colour": "red"}}])
    monkeypatch.setattr(budget, "CELLS", 2 * len(CLASSES))
    answers = probabilities(model, [{"features": {"rare": None, "size": 1, "colour": "red", "x=y": True}}])
    np.testing.assert_array_equal(answers, expected)
