import numpy as np
import pytest

from tests.algorithms.building import CLASSES, draw_text, results, settings_for, trained
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.data import load
from tests.reference import weighted_probabilities

SETTINGS = settings_for("weighted", stem_length=0)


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


def classes_of(samples, texts):
    return [result.class_ for result in results(trained(SETTINGS, samples), [{"text": t} for t in texts])]


def test_a_script_that_only_one_class_has_used_speaks_for_that_class():
    samples = [{"class": "ham", "text": f"lunch at {hour}"} for hour in range(20)]
    samples += [{"class": "spam", "text": text} for text in ("win cash now", "выиграй деньги сейчас")]
    asked = ["выиграй деньги сейчас", "деньги тут", "привет", "lunch", "cash"]
    assert classes_of(samples, asked) == ["spam", "spam", None, "ham", "spam"]


def test_classes_may_each_have_a_script_of_their_own():
    texts = {"en": "good day", "ru": "добрый день", "zh": "你好"}
    samples = [{"class": class_, "text": text} for class_, text in texts.items()]
    assert classes_of(samples, texts.values()) == list(texts)


def test_a_chinese_model_declines_english_even_with_words_that_its_texts_hold():
    samples = [{"class": "sport", "text": "NBA 总决赛 2024"}, {"class": "tech", "text": "新款 iPhone 发布"}]
    assert classes_of(samples, ["NBA finals 2024", "the new iPhone", "NBA 比赛"]) == [None, None, "sport"]


def test_a_bilingual_model_does_not_sort_by_language():
    """Sport is nearly all Chinese, and politics nearly all English."""
    samples = [{"class": "sport", "text": "今天的比赛"}, {"class": "politics", "text": "the vote today"}] * 30
    samples += [{"class": "sport", "text": "the goal today"}, {"class": "politics", "text": "今天的选举"}]
    assert classes_of(samples, ["the goal today", "今天的选举"]) == ["sport", "politics"]


def test_a_tie_goes_to_the_class_that_sorts_first():
    model = trained(SETTINGS, [{"class": "Zoo", "text": "same"}, {"class": "ant", "text": "same"}])
    (result,) = results(model, [{"text": "same"}])
    assert (result.class_, result.probability) == ("ant", 0.5)
