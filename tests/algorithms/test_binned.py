import math
import random
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import softmax

from streambayes.errors import BadRecord
from tests.algorithms.building import (
    draw_row,
    draw_text,
    probabilities,
    read_table,
    results,
    settings_for,
    trained,
)
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references import plain


def standard_values(counts, bins):
    segments, below = defaultdict(list), 0
    for value in sorted(counts):
        count = Fraction(counts[value])
        segments[bins * (below + count / 2) // Fraction(counts.total())].append((value, count))
        below += count
    return [
        sum(value * count for value, count in own) / sum(count for _, count in own)
        for own in segments.values()
    ]


def binning(histograms, bins):
    """From each class's histogram: a function to the bin of a value, each class's bins, and how many there are."""
    pooled = sum(histograms, Counter())
    if any(isinstance(value, str) for value in pooled):
        return lambda value: value if value in pooled else None, histograms, len(pooled)
    means = standard_values(pooled, bins)

    def nearest(value):
        return min(means, key=lambda mean: (abs(mean - value), mean))

    binned = [Counter() for _ in histograms]
    for counts, own in zip(binned, histograms, strict=True):
        for value, count in own.items():
            counts[nearest(value)] += count
    return nearest, binned, len(means)


def brute_force_rows(samples, asked, bins=10):
    groups = plain.by_class(samples)
    scores = np.array([[plain.log_prior(own, groups) for own in groups]] * len(asked))
    for name in samples[0]["features"]:
        bin_of, binned, k = binning([plain.histogram(own, name, 0.01) for own in groups], bins)
        for row, article in enumerate(asked):
            value = article["features"].get(name)
            if value is not None and (bin_ := bin_of(plain.rounded(value, 0.01))) is not None:
                scores[row] += [math.log((counts[bin_] + 1) / (counts.total() + k)) for counts in binned]
    return scores


def brute_force_terms(samples, asked, weights_of):
    groups, known = plain.by_class(samples), plain.vocabulary(samples)
    chances = [plain.presence(own, known, 0.01) for own in groups]
    weighed = [[each | {"features": weights_of(each, known)} for each in own] for own in groups]
    bins = {word: binning([plain.histogram(own, word, 1) for own in weighed], 10) for word in known}
    scores = np.array([[plain.log_prior(own, groups) for own in groups]] * len(asked))
    for row, article in enumerate(asked):
        if weights := weights_of(article, known):
            scores[row] += [plain.log_bernoulli(p, weights) for p in chances]
        for word, weight in weights.items():
            bin_of, binned, k = bins[word]
            scores[row] += [math.log((own[bin_of(weight)] + 10 / k) / (own.total() + 10)) for own in binned]
    return scores


def frequencies(record, known):
    counts = plain.known_words(record, known)
    return {word: round(Fraction(10_000 * count, sum(counts.values()))) for word, count in counts.items()}


def draw_weights(rng, class_):
    return {"features": {word: rng.uniform(0.01, 3) for word in plain.words(draw_text(rng, class_))}}


def draw_everything(rng, class_):
    return draw_row(rng, class_) | draw_text(rng, class_) | {"tags": ["one", class_]}


@pytest.mark.parametrize("bins", [10, 3])
def test_measurements_equal_brute_force_under_churn(bins):
    settings = settings_for("binned", bins=bins)
    assert_equals_brute_force_under_churn(settings, draw_row, lambda *both: brute_force_rows(*both, bins))


def test_text_equals_brute_force_under_churn():
    settings = settings_for("binned")
    assert_equals_brute_force_under_churn(
        settings, draw_text, lambda *both: brute_force_terms(*both, frequencies)
    )


def test_term_weights_equal_brute_force_under_churn():
    def given(record, known):
        return {word: round(10_000 * weight) for word, weight in record["features"].items() if word in known}

    def reference(samples, asked):
        return brute_force_terms(
            [each | {"text": " ".join(each["features"])} for each in samples], asked, given
        )

    assert_equals_brute_force_under_churn(settings_for("binned", term_weights=True), draw_weights, reference)


@pytest.mark.parametrize("name", ["iris.arff", "labor.arff", "diabetes.arff"])
def test_real_tables_equal_brute_force_in_any_order(shared_data, name):
    rows, _ = read_table(shared_data / "tabular" / name)
    answers = probabilities(trained(settings_for("binned"), rows), rows)
    np.testing.assert_allclose(answers, softmax(brute_force_rows(rows, rows), axis=1), rtol=1e-6)
    shuffled = trained(settings_for("binned"), random.Random(0).sample(rows, len(rows)))
    np.testing.assert_array_equal(answers, probabilities(shuffled, rows))


@pytest.mark.parametrize("origin", [0, 1.8e12], ids=["small", "timestamps"])
def test_a_value_takes_the_nearest_mean_even_from_the_next_segment_and_a_tie_the_lower(origin):
    values = [(0.09, "low"), (0.16, "low"), (0.20, "high"), (0.21, "high"), (0.23, "high"), (0.25, "high")]
    samples = [{"class": class_, "features": {"x": origin + value}} for value, class_ in values]
    model = trained(settings_for("binned", bins=2, prior="uniform"), samples)  # the means are 0.15 and 0.23
    answers = results(model, [{"features": {"x": origin + value}} for value in (-5, 0.19, 0.20, 9)])
    assert [result.class_ for result in answers] == ["low", "low", "high", "high"]
    assert answers[2].probability == pytest.approx((5 / 6) / (5 / 6 + 1 / 4))


def test_a_negative_term_weight_is_rejected():
    with pytest.raises(BadRecord, match="'goal' is -1"):
        trained(settings_for("binned", term_weights=True), [{"class": "a", "features": {"goal": -1}}])
