import numpy as np
import pytest

from tests.data import load
from tests.models.building import CLASSES, draw_text, results, settings_for, trained
from tests.models.churn import assert_equals_brute_force_under_churn
from tests.reference import weighted_probabilities

SETTINGS = settings_for("weighted")


def draw_in_several_groups(rng, class_):
    """English, Chinese that one class lacks, Russian that only one class has, tags and `features`."""
    own, text = CLASSES.index(class_), draw_text(rng, class_)["text"]
    if own != 1 and rng.random() < 0.4:
        text = "".join(rng.choices("足球比赛选举法律市场"[own:], k=6)) + " w1"
    elif own == 1 and rng.random() < 0.3:
        text = "матч гол w1"
    return {
        "text": text,
        "tags": ["news", f"t{own + rng.randrange(3)}"],
        "features": {"links": rng.choice([0, 0.5, 3 + own]), "desk": rng.choice(["a", class_])},
    }


def formula(samples, asked):
    answers = [weighted_probabilities(samples, article) for article in asked]
    return np.log([[answer[class_] for class_ in sorted(answer)] for answer in answers])


def test_equals_the_plain_formula_under_churn():
    assert_equals_brute_force_under_churn(SETTINGS, draw_in_several_groups, formula)


def test_equals_the_plain_formula_on_real_english_and_chinese_together(shared_data):
    english, chinese = (load(shared_data, name, "test") for name in ("en/bbc", "zh/toutiao"))
    samples, asked = english[:15] + chinese[:100], english[-4:] + chinese[-4:]
    for article, result in zip(asked, results(trained(SETTINGS, samples), asked), strict=True):
        assert result.probabilities == pytest.approx(weighted_probabilities(samples, article), rel=1e-9)


def test_a_script_that_only_one_class_has_used_is_unknown():
    samples = [{"class": "a", "text": "goal"}, {"class": "b", "text": "vote"}, {"class": "b", "text": "选举"}]
    answers = results(trained(SETTINGS, samples), [{"text": "选举"}, {"text": "goal"}])
    assert [(result.class_, result.reason) for result in answers] == [(None, "no known feature"), ("a", None)]


def test_a_tie_goes_to_the_class_that_sorts_first():
    model = trained(SETTINGS, [{"class": "Zoo", "text": "same"}, {"class": "ant", "text": "same"}])
    (result,) = results(model, [{"text": "same"}])
    assert (result.class_, result.probability) == ("ant", 0.5)
