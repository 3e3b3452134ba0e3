"""Every figure against scikit-learn and SciPy."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streambayes.evaluation.metrics import commonest_mistakes, measure
from streambayes.evaluation.predictions import NO_CLASS, Predictions

CLASSES = ["a", "b", "c", "never answered", "never true", "absent"]


@pytest.fixture(params=[(0, 0.0), (1, 0.0), (2, 0.6)], ids=str)
def predictions(request):
    seed, least = request.param
    draw = np.random.default_rng(seed)
    truth = draw.choice(4, 500, p=[0.5, 0.3, 0.15, 0.05])
    probability = draw.uniform(0.2, 1, 500)
    probability[:30] = [0.5, 0.9, 1.0] * 10  # on the edges of bins and thresholds
    best = np.where((draw.random(500) < probability) & (truth < 3), truth, draw.choice([0, 1, 2, 4], 500))
    best[draw.random(500) < 0.05] = NO_CLASS
    answered = (best != NO_CLASS) & (probability >= least)
    return Predictions(truth, best, probability, answered, Counter(why=int((~answered).sum())))


def answers(predictions):
    return np.where(predictions.answered, predictions.best, NO_CLASS)


def test_accuracy_and_its_interval_count_an_abstention_as_wrong(predictions):
    figures = measure("x", predictions, CLASSES)
    right = metrics.accuracy_score(predictions.truth, answers(predictions), normalize=False)
    assert figures.accuracy == right / 500
    assert figures.accuracy_interval == pytest.approx(
        binomtest(int(right), 500).proportion_ci(method="wilson")
    )
    assert figures.abstentions == (answers(predictions) == NO_CLASS).sum() > 0


def test_class_figures_are_none_where_scikit_learn_would_divide_by_zero(predictions):
    figures = measure("x", predictions, CLASSES)
    pair, numbers = (predictions.truth, answers(predictions)), range(len(CLASSES))
    expected = metrics.precision_recall_fscore_support(*pair, labels=numbers, zero_division=np.nan)
    found = [(one.precision, one.recall, one.f1, one.samples) for one in figures.classes.values()]
    np.testing.assert_allclose(np.array(found, float).T, expected)
    assert figures.macro_f1 == pytest.approx(metrics.f1_score(*pair, labels=range(5), average="macro"))


def test_the_confusion_matrix_keeps_abstentions_beside_it(predictions):
    confusion = measure("x", predictions, CLASSES).confusion
    expected = metrics.confusion_matrix(predictions.truth, answers(predictions), labels=[*range(6), NO_CLASS])
    assert confusion.matrix == expected[:-1, :-1].tolist()
    assert confusion.abstained == expected[:-1, -1].tolist()

    pairs = zip(predictions.truth, answers(predictions), strict=True)
    wrong = Counter((CLASSES[truth], CLASSES[said]) for truth, said in pairs if said not in (truth, NO_CLASS))
    mistakes = commonest_mistakes(confusion, 3)
    assert [count for *_, count in mistakes] == [count for _, count in wrong.most_common(3)]
    assert all(wrong[truth, said] == count for truth, said, count in mistakes)


def test_calibration_ignores_the_minimum_probability(predictions):
    figures = measure("x", predictions, CLASSES)
    offered = predictions.best != NO_CLASS
    right, stated = (predictions.best == predictions.truth)[offered], predictions.probability[offered]
    accuracies, means = calibration_curve(right, stated, n_bins=10)
    np.testing.assert_allclose(
        [(b.accuracy, b.probability) for b in figures.reliability], np.c_[accuracies, means]
    )
    sizes = [((b.low < stated) & (stated <= b.high)).sum() for b in figures.reliability]
    assert [b.samples for b in figures.reliability] == sizes
    assert figures.calibration_error == pytest.approx(np.average(abs(accuracies - means), weights=sizes))


def test_a_model_that_never_answers_has_no_calibration_error():
    figures = measure("x", Predictions.declined(np.array([0, 1, 1]), "why"), ["a", "b"])
    assert (figures.accuracy, figures.macro_f1, figures.calibration_error) == (0, 0, None)
    assert {(row.coverage, row.accuracy) for row in figures.coverage} == {(0, None)}
