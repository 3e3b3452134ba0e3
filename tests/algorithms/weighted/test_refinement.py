import math
import random

import numpy as np
import pytest

from streambayes.algorithms import weight_cache
from streambayes.algorithms.weighted import correction_fit as correcting
from streambayes.algorithms.weighted import training_set as training
from streambayes.algorithms.weighted.fitting import fit
from streambayes.algorithms.weighted.sample_selection import id_hash
from streambayes.model.refinement import Refinement
from tests.algorithms.building import CLASSES, articles, probabilities, results, settings_for, teach, trained
from tests.algorithms.references import refinement as plain
from tests.algorithms.weighted.test_stems import BASE, draw_inflected
from tests.data import load

SETTINGS = settings_for("weighted")


def topical(count, classes=CLASSES, first=0):
    """Each class favours some of a small vocabulary."""
    rng, samples = random.Random(first), []
    for n in range(first, first + count):
        own = 4 * CLASSES.index(class_ := classes[n % len(classes)])
        picks = [own + rng.randrange(4) if rng.random() < 0.7 else rng.randrange(16) for _ in range(6)]
        text = " ".join("abcdefghijklmnop"[pick] * 5 + rng.choice(["", "s"]) for pick in picks)
        samples.append({"id": str(n), "class": class_, "text": text})
    return samples


def refined(samples, settings=SETTINGS):
    model = trained(settings, samples)
    model.refit()
    return model


def accuracy(model, records):
    answers = results(model, [{"text": record["text"]} for record in records])
    return np.mean(
        [result.class_ == record["class"] for result, record in zip(answers, records, strict=True)]
    )


def test_equals_the_plain_formulas(monkeypatch):
    monkeypatch.setattr(correcting, "_TRUSTS", [2])
    monkeypatch.setattr(correcting, "_MARGIN", -99)  # no repairs
    samples = [each | {"weight": 1 + at % 2} for at, each in enumerate(topical(80))]
    model = refined(samples)
    weights = plain.correction(sorted(samples, key=lambda each: id_hash(each["id"])), model.scale)
    temperature = model.refinement.correction.gain / (2 * 0.1)
    asked = [{"text": each["text"] + " aaaaaing"} for each in topical(10, first=100)]
    for article, result in zip(asked, probabilities(model, asked), strict=True):
        odds = []
        for class_, score in sorted(plain.scores(samples, article).items()):
            product = sum(x * weights[class_].get(key, 0) for key, x in plain.values(article).items())
            odds.append(math.exp(temperature * (2 * 0.1 * model.scale * score + product)))
        np.testing.assert_allclose(result, np.array(odds) / sum(odds), rtol=0.01)  # weights have 11 bits


@pytest.mark.parametrize("prior", ["learned", "uniform"])
def test_leaving_a_sample_out_equals_forgetting_it(prior):
    rng = random.Random(1)
    samples = [
        {"id": str(n), "class": c, "weight": rng.choice([0.001, 1, 2.5]), **draw_inflected(rng, c)}
        for n, c in enumerate(CLASSES * 8)
    ]
    samples += [
        {"id": "a", "class": "alone", "text": "house"},
        {"id": "b", "class": "ham", "text": "unheard"},
    ]
    model = trained(settings_for("weighted", prior=prior), samples)
    teach(model, [{"streambayes": {"model": "test", "merge": "veal", "into": "ham"}}])
    counted = training.TrainingSet(model.entries, model.settings, model.aliases, lambda: None)
    ((_, logs, usable),) = counted.scores(np.arange(len(samples)), lambda: None, exact=True)
    for at, sample in enumerate(sorted(samples, key=lambda each: id_hash(each["id"]))):
        assert usable[at] == sample["id"].isdigit()
        if usable[at]:
            others = trained(model.settings, [each for each in samples if each is not sample])
            teach(others, [{"streambayes": {"model": "test", "merge": "veal", "into": "ham"}}])
            np.testing.assert_allclose(
                logs[at], others.scorer().score(articles(others, [sample])).logs[0], atol=1e-8
            )


def test_the_same_samples_give_the_same_bytes_and_answers_whatever_came_before():
    samples, asked = topical(300), topical(20, first=500)
    model = refined(samples)
    other = trained(SETTINGS, [{"id": "x", "class": "gone", "text": "zebra aaaaazz"}, *samples[::-1]])
    teach(other, [{"id": "x", "forget": True}, samples[0] | {"class": "spam"}])
    teach(other, samples[:1])
    assert fit(other.entries, SETTINGS, {}).pack() == model.refinement.pack()
    other.refine(Refinement.unpack(model.refinement.pack()))
    np.testing.assert_array_equal(probabilities(other, asked), probabilities(model, asked))


def test_an_explanation_adds_up_to_the_odds():
    model = refined(topical(200))  # equal classes, so the prior cancels
    (article,) = articles(model, [{"text": "aaaaa eeeees aaaaaing aaaaaed"}])
    best, second = model.classify([article]).best(2)[1][0]
    assert sum(part.contribution for part in model.explain(article)) == pytest.approx(math.log(best / second))


def test_without_refining_only_the_scale_is_fitted_and_a_correction_is_ignored():
    samples, asked = topical(200), topical(10, first=500)
    model = refined(samples, settings_for("weighted", refine=False))
    assert model.refinement.correction is None
    assert model.scale != 4
    expected = probabilities(model, asked)
    model.refine(refined(samples).refinement)
    np.testing.assert_array_equal(probabilities(model, asked), expected)


def test_after_growth_the_correction_stays_and_a_new_class_is_scored_by_its_counters():
    model = refined(topical(300, CLASSES[:3]))
    teach(model, topical(1_200, first=1_000))
    assert model.scorer().correction
    gain, asked = model.refinement.correction.gain, articles(model, topical(20, first=5_000))
    corrected = model.scorer().score(asked).logs
    model.refine(None)
    by_counters = np.isclose(corrected, gain * model.scorer().score(asked).logs).all(axis=0)
    assert by_counters.tolist() == [False, False, False, True]


def test_new_classes_of_one_sample_do_not_outdate_the_correction():
    model = refined(topical(300))
    teach(model, [{"class": f"new{n}", "text": "aaaaa bbbbb ccccc ddddd"} for n in range(9)])
    assert model.scorer().correction


SWAP = {"ham": "spam", "spam": "ham"}
UPHEAVALS = {
    "swap": lambda held: [{"id": s["id"], "class": SWAP[s["class"]]} for s in held if s["class"] in SWAP],
    "merge": lambda _: [{"streambayes": {"model": "test", "merge": "ham", "into": "spam"}}],
    "forget": lambda held: [{"id": s["id"], "forget": True} for s in held[20:] if s["class"] == "ham"],
}


@pytest.mark.parametrize(("upheaval", "fitted"), [*((name, 2_000) for name in UPHEAVALS), ("swap", 200)])
def test_after_a_large_change_the_counters_answer_alone(upheaval, fitted):
    samples, asked = topical(2_000), topical(20, first=5_000)
    model = teach(refined(samples[:fitted]), samples[fitted:])
    assert model.scorer().correction
    answers = probabilities(teach(model, UPHEAVALS[upheaval](samples)), asked)
    model.refine(Refinement(model.scale, 0, 0))
    np.testing.assert_array_equal(answers, probabilities(model, asked))


def test_a_fit_keeps_to_its_limits_and_can_be_ended(monkeypatch):
    entries = trained(SETTINGS, topical(300)).entries
    monkeypatch.setattr(correcting, "WEIGHTS", 30)
    monkeypatch.setattr(correcting, "REPAIR_WEIGHTS", 10)
    monkeypatch.setattr(training, "ENTRIES", 500)
    monkeypatch.setattr(training, "_PAGE_CHARACTERS", 1_000)
    refinement = fit(entries, SETTINGS, {})
    assert 80 < refinement.samples < 130
    assert 20 < len(refinement.correction.weights) // 2 <= 40
    with pytest.raises(ZeroDivisionError):
        fit(entries, SETTINGS, {}, lambda: 1 / 0)


def test_two_samples_are_enough_and_one_class_is_not():
    assert accuracy(refined(BASE), BASE) == 1
    assert refined(BASE[:1]).refinement is None
    assert fit({}, SETTINGS, {}) is None


def test_taught_mistakes_are_answered_rightly(shared_data):
    train, test = (load(shared_data, "zh/thucnews_titles", split)[:2_000] for split in ("train", "test"))
    model = refined(train)
    answers = results(model, test)
    wrong = [
        r | {"id": f"t{r['id']}"}
        for r, answer in zip(test, answers, strict=True)
        if answer.class_ != r["class"]
    ]
    teach(model, wrong).refit()
    assert accuracy(model, wrong) >= 0.98


def test_wrong_labels_are_not_repaired_at_the_cost_of_other_answers(shared_data, monkeypatch):
    train, test = (load(shared_data, "en/ag_news", split)[:8_000] for split in ("train", "test"))
    rng = random.Random(1)
    model = trained(
        SETTINGS, [r | {"class": rng.choice(train)["class"]} if rng.random() < 0.25 else r for r in train]
    )
    model.refit()
    validated = accuracy(model, test)

    def with_budget(budget):
        monkeypatch.setattr(correcting, "_BUDGETS", [budget])
        model.refit()
        return accuracy(model, test)

    assert with_budget(math.inf) + 0.03 < validated > with_budget(0) - 0.01


def test_sparse_rows_give_the_same_answers_as_full_ones(monkeypatch):
    asked = [{"text": each["text"] + " aaaaaing"} for each in topical(20, first=500)]
    expected = probabilities(refined(topical(200)), asked)
    monkeypatch.setattr(weight_cache, "_NARROW", 0)
    np.testing.assert_allclose(probabilities(refined(topical(200)), asked), expected, rtol=1e-10)
