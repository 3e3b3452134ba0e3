import math
import random
from statistics import fmean

import numpy as np
import pytest
from scipy.special import softmax

from streambayes.algorithms.cooccurrence import hidden, pair_sums
from tests.algorithms.building import (
    CLASSES,
    draw_text,
    probabilities,
    read_table,
    settings_for,
    teach,
    trained,
)
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references import plain


def entropy(weights):
    return -sum(each / sum(weights) * math.log(each / sum(weights)) for each in weights if each > 0)


def gain_ratio(groups, word):
    sizes = [plain.weight(own) for own in groups]
    present = [plain.weight(plain.holding(own, word)) for own in groups]
    absent = [size - held for size, held in zip(sizes, present, strict=True)]
    gain = entropy(sizes) - sum(sum(side) / sum(sizes) * entropy(side) for side in (present, absent))
    split = entropy([sum(present), sum(absent)])
    return gain / split if split else 0


def brute_force(samples, asked, alpha=1.0, most_parents=None):
    """With a distribution over the words for every (parent, class): the table that the model never stores."""
    groups, known = plain.by_class(samples), plain.vocabulary(samples)
    ratios = {word: gain_ratio(groups, word) for word in known}
    mean = fmean(ratios.values())
    weights = {word: ratio for word, ratio in ratios.items() if ratio >= mean - 1e-9 and ratio > 1e-9}

    def distribution(some):
        counts = dict.fromkeys(known, alpha)
        for sample in some:
            for word, count in plain.words(sample).items():
                counts[word] += count * sample.get("weight", 1)
        total = sum(counts.values())
        return {word: count / total for word, count in counts.items()}

    scores = np.zeros((len(asked), len(groups)))
    for column, own in enumerate(groups):
        alone, given = distribution(own), {t: distribution(plain.holding(own, t)) for t in weights}
        for row, article in enumerate(asked):
            counts = plain.known_words(article, known)
            scores[row, column] = plain.log_prior(own, groups)
            weightiest = sorted((t for t in counts if t in weights), key=lambda t: -weights[t])[:most_parents]
            for i, count in counts.items():
                parents = [t for t in weightiest if t != i]
                p = (
                    fmean([given[t][i] for t in parents], [weights[t] for t in parents])
                    if parents
                    else alone[i]
                )
                scores[row, column] += count * math.log(p)
    return scores


@pytest.mark.parametrize("alpha", [1.0, 0.1])
def test_equals_brute_force_under_churn(alpha):
    settings = settings_for("hidden", alpha=alpha)
    assert_equals_brute_force_under_churn(settings, draw_text, lambda *both: brute_force(*both, alpha))


def test_equals_brute_force_on_real_word_counts_however_many_columns_are_summed_at_once(
    shared_data, monkeypatch
):
    rows, _ = read_table(shared_data / "wordcount" / "re0.arff.gz")
    rows = random.Random(0).sample(rows, 100)
    texts = [" ".join(f"{word} " * int(count) for word, count in row["features"].items()) for row in rows]
    spelled = [{"class": row["class"], "text": text} for row, text in zip(rows, texts, strict=True)]
    model = trained(settings_for("hidden"), rows[:80])
    expected = softmax(brute_force(spelled[:80], spelled[80:]), axis=1)
    for most_sums in 1, 4_000, 100_000:
        monkeypatch.setattr(pair_sums, "_MOST_SUMS", most_sums)
        np.testing.assert_allclose(probabilities(model, rows[80:]), expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    "texts",
    [["goal match", "vote law"], ["same words", "same words"], ["goal the", "vote the"]],
    ids=["all ratios equal the mean", "no word has gain", "one word is everywhere"],
)
def test_degenerate_gain_ratios_equal_brute_force(texts):
    samples = [{"class": class_, "text": text} for class_, text in zip("ab", texts, strict=True)]
    asked = [{"text": text} for text in [*texts, " ".join(texts), "goal", "goal " * 2000 + "vote the"]]
    answers = probabilities(trained(settings_for("hidden"), samples), asked)
    np.testing.assert_allclose(answers, softmax(brute_force(samples, asked), axis=1), rtol=1e-6, atol=1e-12)


def test_a_long_text_whose_chances_multiply_to_less_than_any_float_equals_brute_force():
    words = [f"w{word}" for word in range(500)]
    samples = [
        {"class": c, "text": " ".join(words[at : at + 480])}
        for at, c in zip(range(0, 24, 6), "abab", strict=True)
    ]
    asked = [{"text": " ".join(words)}, {"text": " ".join(words[5:] + words[:100])}]
    answers = probabilities(trained(settings_for("hidden"), samples), asked)
    np.testing.assert_allclose(answers, softmax(brute_force(samples, asked), axis=1), rtol=1e-6, atol=1e-12)


def test_an_article_whose_parents_cost_too_much_keeps_the_weightiest_in_any_batch(monkeypatch):
    holders = {
        "best": {0, 1, 2, 3, 4},
        "good": {1, 2, 3, 4},
        "fair": {0, 2, 4},
        "x": {0, 5},
        "y": {1, 6},
        "z": {3, 7, 8, 9, 4, 0},
    }
    texts = [" ".join(word for word, own in holders.items() if at in own) for at in range(10)]
    samples = [{"class": "ab"[at // 5], "text": text} for at, text in enumerate(texts)]
    model, asked = (
        trained(settings_for("hidden"), samples),
        [{"text": "x fair good best"}, {"text": "fair y"}],
    )
    monkeypatch.setattr(hidden, "_STEPS", 11 * hidden._STEPS_PER_SAMPLE)
    expected = softmax(brute_force(samples, asked, most_parents=2), axis=1)
    assert not np.allclose(expected, softmax(brute_force(samples, asked), axis=1))
    np.testing.assert_allclose(probabilities(model, asked), expected, rtol=1e-9)


def test_a_model_that_has_forgotten_thousands_of_samples_at_once_answers_as_a_fresh_one():
    rng = random.Random(9)
    samples = [{"id": id_, "class": c, **draw_text(rng, c)} for id_, c in enumerate(CLASSES * 1_100)]
    model = trained(settings_for("hidden"), samples)
    scorer = model.scorer()
    teach(model, [{"id": sample["id"], "forget": True} for sample in samples[40:]])
    assert model.scorer() is scorer
    fresh = trained(settings_for("hidden"), samples[:40])
    np.testing.assert_array_equal(probabilities(model, samples[:60]), probabilities(fresh, samples[:60]))
