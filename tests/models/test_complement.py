import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import ComplementNB

from tests.models import plain
from tests.models.building import draw_text, probabilities, read_table, settings_for, trained
from tests.models.churn import assert_contributions_add_up, assert_equals_brute_force_under_churn


def scikit_learn(samples, asked, alpha, counts=plain.words):
    vectoriser = DictVectorizer()
    matrix = vectoriser.fit_transform(map(counts, samples))
    weights = [sample.get("weight", 1) for sample in samples]
    model = ComplementNB(alpha=alpha).fit(matrix, [sample["class"] for sample in samples], weights)
    return model.predict_log_proba(vectoriser.transform(map(counts, asked)))


@pytest.mark.parametrize("alpha", [1.0, 0.05])
def test_matches_scikit_learn_under_churn(alpha):
    settings = settings_for("complement", alpha=alpha)
    assert_equals_brute_force_under_churn(settings, draw_text, lambda *both: scikit_learn(*both, alpha))


def test_matches_scikit_learn_on_real_word_counts(shared_data):
    rows, _ = read_table(shared_data / "wordcount" / "re0.arff.gz")
    samples, asked = rows[::2], rows[1::2]
    expected = np.exp(scikit_learn(samples, asked, 1.0, lambda row: row["features"]))
    answers = probabilities(trained(settings_for("complement"), samples), asked)
    np.testing.assert_allclose(answers, expected, rtol=1e-6, atol=1e-12)


def test_contributions_add_up_to_the_scores():
    assert_contributions_add_up(settings_for("complement"), draw_text)
