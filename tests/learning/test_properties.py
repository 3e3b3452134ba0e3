"""What holds for every algorithm, whatever it is told. Answers are compared to the last bit."""

import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from streambayes.errors import BadRecord
from streambayes.learning.local_model import LocalModel
from streambayes.model.algorithm import algorithm_for
from streambayes.model.answering import classify_pipelined
from streambayes.model.settings import ALGORITHMS
from tests.algorithms.building import CLASSES, articles, results, settings_for, teach
from tests.reference import survivors

VARIANTS = {name: settings_for(name) for name in ALGORITHMS} | {
    "bags": settings_for("bags", min_support=0.5),
    "binned": settings_for("binned", bins=2),
    "binned-term-weights": settings_for("binned", bins=2, term_weights=True),
    "mixed-kernel": settings_for("mixed", estimator="kernel"),
    "weighted-word-pairs": settings_for("weighted", word_pairs=True),
}
TEXTS = [
    "goal",
    "goal goal match",
    "vote law the",
    "the match the vote",
    "law goal the",
    "足球 goal",
    "选举",
    "гол",
]
TAGS = [[], ["x"], ["x", "Y", 7]]
FEATURES = [
    {},
    {"size": 0},
    {"size": 0.004, "colour": None},
    {"size": 1.5, "colour": "red"},
    {"size": 2, "colour": "x"},
]
ASKED = [
    {"text": f"{text} a common text", "tags": TAGS[at % len(TAGS)], "features": FEATURES[at % len(FEATURES)]}
    for at, text in enumerate(TEXTS * 2)
]
BASE = [{"id": class_, "class": class_, "text": f"common {class_}", "time": 0} for class_ in CLASSES[:2]]
"""Samples that stay, so that a model can always answer."""

every_variant = pytest.mark.parametrize("settings", VARIANTS.values(), ids=VARIANTS)
quickly = hypothesis_settings(max_examples=15, deadline=None, derandomize=True)


def histories(settings, relabels=True):
    """Statements about a few ids, each made later than the one before."""
    classes = st.sampled_from([*CLASSES[: algorithm_for(settings.counting).most_classes], "HAM"])
    sample = st.fixed_dictionaries(
        {
            "class": classes,
            "text": st.sampled_from(TEXTS),
            "tags": st.sampled_from(TAGS),
            "features": st.sampled_from(FEATURES),
            "weight": st.sampled_from([1, 0.001, 0.333, 7]),
        }
    )
    forget = st.just({"forget": True})
    changes = forget | st.fixed_dictionaries({"class": classes}) if relabels else forget
    statements = st.tuples(
        st.integers(0, 5), st.booleans().flatmap(lambda new: sample if new else sample | changes)
    )
    return st.lists(statements, min_size=4, max_size=14).map(
        lambda drawn: [{"id": id_, "time": time, **rest} for time, (id_, rest) in enumerate(drawn, 1)]
    )


def told(settings, *batches, ask=False):
    """A model of `BASE` and these batches, which is asked after each if `ask`."""
    model = LocalModel(settings)
    for batch in BASE, *batches:
        with suppress(BadRecord):  # a new class for an unknown id; the rest of the batch is learned
            teach(model, batch)
        if ask:
            answers(model)
    return model


def answers(model):
    return [(result.class_, result.reason, result.probabilities) for result in results(model, ASKED)]


def state(model):
    totals = model.counts.totals()
    counters = {class_: dict(zip(*each, strict=True)) for class_, each in totals.features.items()}
    return counters, totals.classes, totals.spellings, answers(model)


@every_variant
@quickly
@given(data=st.data())
def test_a_replay_from_any_point_changes_nothing(settings, data):
    history = data.draw(histories(settings))
    again = history[data.draw(st.integers(0, len(history) - 1)) :]
    assert state(told(settings, history, again)) == state(told(settings, history))


@every_variant
@quickly
@given(data=st.data())
def test_the_order_of_arrival_does_not_matter(settings, data):
    history = data.draw(histories(settings, relabels=False))
    shuffled = data.draw(st.permutations(history))
    assert state(told(settings, shuffled[::2], shuffled[1::2])) == state(told(settings, history))


@every_variant
@quickly
@given(data=st.data())
def test_the_size_of_batches_does_not_matter(settings, data):
    history, size = data.draw(histories(settings)), data.draw(st.integers(1, 3))
    model = told(settings, *(history[first : first + size] for first in range(0, len(history), size)))
    assert state(model) == state(told(settings, history))
    assert [results(model, [article])[0] for article in ASKED[:4]] == results(model, ASKED)[:4]


@every_variant
@quickly
@given(data=st.data())
def test_forgetting_what_was_learned_restores_the_model(settings, data):
    history = data.draw(histories(settings))
    kept, passing = ([each for each in history if each["id"] % 2 == odd] for odd in (0, 1))
    forgets = [{"id": each["id"], "forget": True, "time": len(history)} for each in passing]
    assert state(told(settings, kept, passing, forgets, ask=True)) == state(told(settings, kept))


@every_variant
@quickly
@given(data=st.data())
def test_a_model_that_answers_while_it_learns_equals_a_fresh_one_of_the_samples_left(settings, data):
    history = data.draw(histories(settings))
    followed = told(settings, *([each] for each in history), ask=True)
    assert state(followed) == state(told(settings, survivors(history)))


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "fisher"])  # it has no class to spare
@quickly
@given(data=st.data())
def test_a_merge_equals_having_trained_that_way_and_can_be_undone(name, data):
    settings = VARIANTS[name]
    history = [{"id": "v", "class": "veal", "text": "goal", "time": 0}, *data.draw(histories(settings))]
    into, cut = data.draw(st.sampled_from(["ham", "wurst", "new"])), data.draw(st.integers(1, len(history)))

    def merge(into):
        return [{"streambayes": {"model": "test", "merge": "veal", "into": into}}]

    model = told(settings, history[:cut], merge(into), history[cut:], ask=True)
    renamed = [each | {"class": into} if each.get("class") == "veal" else each for each in history]
    assert answers(model) == answers(told(settings, renamed))
    assert state(teach(model, merge(None))) == state(told(settings, history))


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "fisher"])  # its score is no sum
@quickly
@given(data=st.data())
def test_an_explanation_adds_up_to_the_log_odds_but_for_a_part_that_no_article_changes(name, data):
    model = told(VARIANTS[name], data.draw(histories(VARIANTS[name])))
    rests = {}
    for article, result in zip(articles(model, ASKED), results(model, ASKED), strict=True):
        (best, p), (second, q), *_ = result.probabilities.items()
        explanation = model.explain(article, most=100)
        assert len({each.feature for each in explanation}) == len(explanation)
        rest = math.log(p / q) - sum(each.contribution for each in explanation)
        assert rests.setdefault((best, second), rest) == pytest.approx(rest, abs=1e-9)
        rests.setdefault((second, best), -rest)


@pytest.mark.parametrize("name", VARIANTS)
@quickly
@given(data=st.data())
def test_parts_that_are_read_ahead_get_the_answers_of_one_batch(name, data):
    model = told(VARIANTS[name], data.draw(histories(VARIANTS[name])))
    asked = articles(model, ASKED)
    whole = model.classify(asked).probabilities.tolist()
    parts = [asked[:1], [], asked[1:]]
    found = list(classify_pipelined(model, parts, len(parts)))
    assert [part for part, _ in found] == parts
    assert [row for _, answers in found for row in answers.probabilities.tolist()] == whole
