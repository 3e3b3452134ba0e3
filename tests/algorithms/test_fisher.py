import math
import random
import re

import numpy as np
import pytest
from scipy.stats import chi2

from streambayes.errors import BadRecord
from tests.algorithms.building import articles, draw_text, results, settings_for, teach, trained
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references import plain
from tests.algorithms.references.bogofilter import Bogofilter, verdict
from tests.data import load

WORKED = [
    *({"class": "spam", "text": text} for text in ["aaa bbb", "aaa bbb", "aaa", "other"]),
    *({"class": "ham", "text": text} for text in ["ccc", "ccc", "other"]),
]


def brute_force(samples, asked):
    ham, spam = plain.by_class(samples)
    known, scores = plain.vocabulary(samples), []
    for article in asked:
        kept = []
        for word in plain.known_words(article, known):
            b, g = plain.weight(plain.holding(spam, word)), plain.weight(plain.holding(ham, word))
            p = (b / plain.weight(spam)) / (b / plain.weight(spam) + g / plain.weight(ham))
            if abs((f := (0.0178 * 0.52 + (b + g) * p) / (0.0178 + b + g)) - 0.5) > 0.375:
                kept.append(f)
        p = chi2.sf(-2 * sum(math.log(1 - f) for f in kept), 2 * len(kept))
        q = chi2.sf(-2 * sum(math.log(f) for f in kept), 2 * len(kept))
        scores.append((1 + q - p) / 2 if kept else 0.52)
    return np.log([[1 - score, score] for score in scores])


def assert_matches_bogofilter(folder, samples, texts):
    bogofilter = Bogofilter(folder)
    for class_ in "spam", "ham":
        bogofilter.learn(
            class_, bogofilter.mails(each["text"] for each in samples if each["class"] == class_)
        )
    expected = bogofilter.scores(bogofilter.mails(texts))
    ours = results(trained(settings_for("fisher"), samples), [{"text": text} for text in texts])
    scores = [result.probabilities.get("spam", 0.52) for result in ours]
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-9)
    verdicts = list(map(verdict, expected))
    assert [result.class_ for result in ours] == verdicts
    assert set(verdicts) == {"spam", "ham", None}


def test_matches_bogofilter_on_short_and_very_long_mails(tmp_path):
    rng = random.Random(1)

    def text(centre, length):
        return "\n".join(f"word{abs(int(rng.gauss(centre, 900)))}x" for _ in range(length))

    samples = [{"class": "spam", "text": text(3000, 150)} for _ in range(60)]
    samples += [{"class": "ham", "text": text(5000, 150)} for _ in range(90)]
    texts = [text(rng.uniform(2500, 5500), length) for length in [1, 3, 10, 100, 3000] * 30]
    assert_matches_bogofilter(tmp_path, samples, texts)


def test_matches_bogofilter_on_the_words_of_real_messages(tmp_path, shared_data):
    def plainly(split):
        rows = load(shared_data, "spam/sms", split)
        texts = [" ".join(re.findall("[a-z]{3,20}", row["text"].lower())) for row in rows]
        return [{"class": row["class"], "text": text} for row, text in zip(rows, texts, strict=True) if text]

    assert_matches_bogofilter(tmp_path, plainly("train"), [row["text"] for row in plainly("test")])


def test_equals_brute_force_under_churn():
    assert_equals_brute_force_under_churn(settings_for("fisher"), draw_text, brute_force)


def test_a_score_between_the_cutoffs_is_unsure():
    (result,) = results(trained(settings_for("fisher"), WORKED), [{"text": "aaa bbb ccc"}])
    assert (result.class_, result.reason) == (None, "unsure")
    assert result.probabilities["spam"] == pytest.approx(0.5472002629789195, abs=1e-12)


def test_the_cutoffs_can_be_moved():
    (result,) = results(trained(settings_for("fisher", spam_cutoff=0.54), WORKED), [{"text": "aaa bbb ccc"}])
    assert result.class_ == "spam"


def test_known_words_that_tell_nothing_score_the_assumed_value():
    known, unknown = results(trained(settings_for("fisher"), WORKED), [{"text": "other"}, {"text": "zzqx"}])
    assert (known.reason, known.probabilities["spam"]) == ("unsure", pytest.approx(0.52))
    assert unknown.reason == "no known feature"


def test_another_class_can_be_spam_and_must_be_named():
    samples = [each | {"class": "Bad" if each["class"] == "spam" else "good"} for each in WORKED]
    (named,) = results(trained(settings_for("fisher", spam_class="BAD"), samples), [{"text": "aaa"}])
    (unnamed,) = results(trained(settings_for("fisher"), samples), [{"text": "aaa"}])
    assert named.class_ == "Bad"
    assert unnamed.class_ is None and "--spam-class" in unnamed.reason


def test_a_third_class_is_rejected():
    with pytest.raises(BadRecord, match="limit of 2 classes"):
        teach(trained(settings_for("fisher"), WORKED), [{"class": "eggs", "text": "aaa"}])


def test_an_explanation_gives_each_token_its_log_odds():
    model = trained(settings_for("fisher"), WORKED)
    explanation = model.explain(*articles(model, [{"text": "ccc other aaa bbb"}]))
    f = (0.0178 * 0.52 + 3) / 3.0178
    assert [each.feature for each in explanation] == ["aaa", "bbb", "other", "ccc"]
    assert explanation[0].contribution == pytest.approx(math.log(f / (1 - f)))
    assert explanation[2].contribution == 0
