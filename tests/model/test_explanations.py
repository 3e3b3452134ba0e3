import random

import pytest

from streambayes.model import work_limits as budget
from streambayes.model.answering import answer
from streambayes.model.settings import ALGORITHMS
from tests.algorithms.building import CLASSES, articles, draw_row, draw_text, settings_for, trained


def plainly(model, article, most):
    ((matrix, names, added),) = model.scorer().contributions([article], model.classify([article]).best(2)[0])
    odds = model.scale * (added[:, 0] - added[:, 1])
    deciding = sorted(zip(names[matrix.features], odds, strict=True), key=lambda part: -abs(part[1]))[:most]
    return sorted(deciding, key=lambda part: -part[1])


def pairs(explanation):
    return [(part.feature, part.contribution) for part in explanation]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("cells", [500, 1_000_000], ids=["in pages", "at once"])
def test_a_batch_is_explained_as_each_article_alone(algorithm, cells, monkeypatch):
    monkeypatch.setattr(budget, "CELLS", cells)
    rng, classes = random.Random(8), CLASSES[: 2 if algorithm == "fisher" else 4]

    def draw(class_):
        return draw_text(rng, class_) | (draw_row(rng, class_) if algorithm in ("mixed", "binned") else {})

    model = trained(settings_for(algorithm), [{"class": class_, **draw(class_)} for class_ in classes * 30])
    asked = articles(model, [{}, *map(draw, classes * 10), {"text": "unheard of"}, {"text": "w1"}])
    explained = [pairs(result.explanation) for result in answer(model, asked, "test", 1, explain=True)]
    assert explained == [plainly(model, article, 10) for article in asked]
    assert {0, 1, 10} <= set(map(len, explained))
    for article in asked:
        assert pairs(model.explain(article, most=3)) == plainly(model, article, 3)


def test_a_tie_goes_to_the_feature_that_comes_first():
    samples = [{"class": "a", "text": "x y z"}, {"class": "b", "text": "p q r"}]
    model = trained(settings_for("multinomial"), samples)
    (article,) = articles(model, [{"text": "z x y"}])
    assert [part.feature for part in model.explain(article, most=2)] == ["z", "x"]
