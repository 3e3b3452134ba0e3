"""`multinomial`, `complement` and `bernoulli`, against scikit-learn and against arithmetic."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from tests.algorithms.building import draw_text, probabilities, read_table, results, settings_for, trained
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references import plain
from tests.data import load
from tests.reference import features

PEERS = {"multinomial": MultinomialNB, "complement": ComplementNB, "bernoulli": BernoulliNB}
TAGGED = [
    {"class": "sport", "tags": ["goal", "match"]},
    {"class": "sport", "tags": ["goal", "coach"]},
    {"class": "sport", "tags": ["match", "match"]},
    {"class": "politics", "tags": ["vote", "match"]},
    {"class": "politics", "tags": ["vote"]},
]


def scikit_learn(settings, samples, asked):
    sizes = np.array([plain.weight(own) for own in plain.by_class(samples)])
    smoothed = sizes + 1 if settings.scoring.prior == "learned" else np.ones(len(sizes))
    peer = PEERS[settings.counting.name](alpha=settings.scoring.alpha, class_prior=smoothed / smoothed.sum())
    vectoriser = DictVectorizer()
    peer.fit(
        vectoriser.fit_transform(map(features, samples)),
        [sample["class"] for sample in samples],
        [sample.get("weight", 1) for sample in samples],
    )
    return peer.predict_log_proba(vectoriser.transform(map(features, asked)))


def assert_matches_scikit_learn(settings, samples, asked):
    answers = probabilities(trained(settings, samples), asked)
    np.testing.assert_allclose(answers, np.exp(scikit_learn(settings, samples, asked)), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("algorithm", PEERS)
@pytest.mark.parametrize("scoring", [{}, {"alpha": 0.05, "prior": "uniform"}], ids=["defaults", "tuned"])
def test_matches_scikit_learn_under_churn(algorithm, scoring):
    settings = settings_for(algorithm, **scoring)
    assert_equals_brute_force_under_churn(settings, draw_text, partial(scikit_learn, settings))


@pytest.mark.parametrize("algorithm", PEERS)
def test_matches_scikit_learn_on_real_word_counts(shared_data, algorithm):
    rows, _ = read_table(shared_data / "wordcount" / "re0.arff.gz")
    assert_matches_scikit_learn(settings_for(algorithm), rows[::2], rows[1::2])


@pytest.mark.parametrize("algorithm", PEERS)
def test_matches_scikit_learn_on_real_headlines_with_tags(shared_data, algorithm):
    rows = load(shared_data, "zh/toutiao", "test")[:1500]
    assert len({row["class"] for row in rows}) > 10
    assert_matches_scikit_learn(settings_for(algorithm), rows[:1000], rows[1000:])


@pytest.mark.parametrize(
    "tags",
    [["goal", "match"], ["match", "goal", "goal", "never seen"]],
    ids=["plain", "repeated and unknown"],
)
def test_bernoulli_counts_absent_tags_as_in_the_worked_example(tags):
    # Each p is (the class's samples with the tag + 1) / (the class's samples + 2).
    #          prior            goal             match            no coach               no vote
    sport = Fraction(4, 7) * Fraction(3, 5) * Fraction(3, 5) * (1 - Fraction(2, 5)) * (1 - Fraction(1, 5))
    politics = Fraction(3, 7) * Fraction(1, 4) * Fraction(2, 4) * (1 - Fraction(1, 4)) * (1 - Fraction(3, 4))

    (result,) = results(trained(settings_for("bernoulli"), TAGGED), [{"tags": tags}])
    assert result.class_ == "sport"
    assert result.probabilities == pytest.approx(
        {"sport": float(sport / (sport + politics)), "politics": float(politics / (sport + politics))},
        abs=1e-12,
    )


@pytest.mark.parametrize("algorithm", [*PEERS, "weighted"])
def test_an_article_with_no_known_feature_gets_no_class(algorithm):
    answers = results(
        trained(settings_for(algorithm), TAGGED), [{"tags": ["never seen"]}, {"text": "goal"}, {}]
    )
    assert [(result.class_, result.reason) for result in answers] == [(None, "no known feature")] * 3
