import numpy as np
import pytest

from tests.algorithms.building import CLASSES, articles, probabilities, results, settings_for, teach, trained
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references.refinement import scores

ROOTS = ["house", "horse", "go", "austr", "выбор", "w1abc"]
BASE = [{"class": "sport", "text": "players scored"}, {"class": "politics", "text": "voters elected"}]


def draw_inflected(rng, class_):
    own = CLASSES.index(class_)
    words = [rng.choice(ROOTS[own:]) + "".join(rng.choices("sедab", k=rng.randrange(4))) for _ in range(5)]
    words += ["足球比赛选举"] * (rng.random() < 0.2)
    return {"text": " ".join(words), "tags": ["news", f"houses{'abcde'[own + rng.randrange(2)]}"]}


@pytest.mark.parametrize("length", [0, 1, 5])
def test_equals_the_plain_formula_under_churn(length):
    def formula(samples, asked):
        found = [scores(samples, article, length) for article in asked]
        return 4 * np.array([[each[class_] for class_ in sorted(each)] for each in found])

    assert_equals_brute_force_under_churn(
        settings_for("weighted", stem_length=length), draw_inflected, formula
    )


def test_a_new_word_is_known_by_its_stem_and_explained_under_its_own_name():
    model = trained(settings_for("weighted"), BASE)
    (article,) = articles(model, [{"text": "scores scoreline scoreline voters zzqx"}])
    assert [part.feature for part in model.explain(article)] == ["scoreline", "scores", "voters"]
    asked = [{"text": "election"}, {"text": "elect9"}, {"tags": ["elected"]}, {"text": "选举选举 election"}]
    assert [result.class_ for result in results(model, asked)] == ["politics", None, None, None]


def test_a_forgotten_word_weighs_the_same_as_one_never_seen():
    model = trained(
        settings_for("weighted"), [*BASE, {"id": "x", "class": "sport", "text": "elector umpires"}]
    )
    asked = [{"text": "elector electors umpires umpired players"}]
    probabilities(model, asked)
    teach(model, [{"id": "x", "forget": True}])
    expected = probabilities(trained(settings_for("weighted"), BASE), asked)
    np.testing.assert_array_equal(probabilities(model, asked), expected)


def test_a_new_word_has_one_stem_however_it_is_written_and_whatever_text_comes_before():
    model = trained(settings_for("weighted"), BASE)
    written = [
        "election",
        "ELECTION",
        "el\u00adection\u00ad",
        "\uff45lection",
        "(election)",
        "足 election zz zz",
    ]
    for answer in probabilities(model, [{"text": text} for text in written]):
        np.testing.assert_array_equal(answer, probabilities(model, [{"text": "electing"}])[0])
    assert [result.class_ for result in results(model, [{"text": "el"}, {"text": "ection"}])] == [None, None]
