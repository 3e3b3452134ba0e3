import math
import random
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax

from streambayes.algorithms.cooccurrence import bag_mining as mining
from streambayes.algorithms.cooccurrence import bags
from streambayes.algorithms.cooccurrence.bag_list import Bag, bags_of
from streambayes.algorithms.cooccurrence.bags import MOST_CANDIDATES
from streambayes.errors import Misconfigured
from tests.algorithms.building import CLASSES, added, draw_text, probabilities, settings_for, teach, trained
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references import plain

SQUAD = [
    *[{"class": "sport", "tags": ["Messi", "football"]}] * 6,
    *[{"class": "sport", "tags": ["football"]}] * 2,
    *[{"class": "law", "tags": ["court", "Messi"]}] * 4,
]


def miner(samples, scoring):
    """A function that lists every qualifying bag among some words."""
    support = cache(lambda *words: plain.weight(plain.holding(samples, *words)))

    def qualifying(words):
        frequent = sorted(word for word in words if support(word) >= scoring.min_support)
        for size in range(2, scoring.max_bag_size + 1):
            for bag in combinations(frequent, size):
                confidence = support(*bag) / max(map(support, bag))
                if support(*bag) >= scoring.min_support and confidence >= scoring.min_confidence:
                    yield Bag(sorted(bag, key=lambda word: -support(word)), support(*bag), confidence)

    return qualifying


def brute_force(samples, asked, scoring):
    groups, known, qualifying = plain.by_class(samples), plain.vocabulary(samples), miner(samples, scoring)
    chances = [plain.presence(own, known, scoring.alpha) for own in groups]
    scores = np.zeros((len(asked), len(groups)))
    for row, article in enumerate(asked):
        words, taken = plain.known_words(article, known), []
        for bag in sorted(
            qualifying(words), key=lambda b: (-len(b.features), -b.confidence, -b.support, sorted(b.features))
        ):
            if not any(word in other for other in taken for word in bag.features):
                taken.append(bag.features)
        for column, (own, p) in enumerate(zip(groups, chances, strict=True)):
            scores[row, column] = plain.log_prior(own, groups) + plain.log_bernoulli(p, words)
            for bag in taken:
                for k in range(1, len(bag)):
                    before, after = (plain.weight(plain.holding(own, *bag[:end])) for end in (k, k + 1))
                    scores[row, column] += math.log((after + 2 * p[bag[k]]) / (before + 2) / p[bag[k]])
    return scores


@pytest.mark.parametrize(
    "thresholds",
    [{}, {"max_bag_size": 2, "alpha": 0.2}, {"min_support": 1.0, "min_confidence": 0.05, "max_bag_size": 4}],
    ids=["defaults", "pairs", "loose"],
)
def test_equals_brute_force_under_churn(thresholds):
    settings = settings_for("bags", **thresholds)
    assert_equals_brute_force_under_churn(
        settings, draw_text, lambda *both: brute_force(*both, settings.scoring)
    )


def test_equals_brute_force_with_common_and_rare_words_and_in_pages(monkeypatch):
    """With so many samples, a rare word's row of bits leaves out its empty blocks."""
    monkeypatch.setattr(mining, "_MOST_PAIRS", 60)
    rng = random.Random(6)
    samples = [{"class": c, "weight": rng.choice([1, 1, 2.5]), **draw_text(rng, c)} for c in CLASSES * 400]
    for phrase in range(10):
        for sample in rng.sample(samples, 6):
            sample["text"] += "".join(f" r{phrase}{word}" for word in "abcd" if rng.random() < 0.9)
    asked = rng.sample([sample for sample in samples if " r" in sample["text"]], 20)
    settings = settings_for("bags", min_support=3.0)
    expected = softmax(brute_force(samples, asked, settings.scoring), axis=1)
    np.testing.assert_allclose(
        probabilities(trained(settings, samples), asked), expected, rtol=1e-6, atol=1e-12
    )


def test_names_that_differ_only_after_a_nul_are_still_in_order():
    tags = ["a\0c", "a\0b", "a\0a"]
    model = trained(settings_for("bags", max_bag_size=2), [{"class": "nul", "tags": tags}] * 5 + SQUAD)
    assert bags_of(model, "a\0c", most=1) == [Bag(["tag:a\0a", "tag:a\0c"], 5, 1)]
    logs = added(model, {"tags": tags})
    assert (logs != logs[0]).any(axis=1).tolist() == [False, True, False]


def test_features_that_come_together_are_not_counted_twice():
    asked = pair, other = [{"tags": ["messi", "football"]}, {"tags": ["court"]}]
    samples = [{"class": "sport", **each} for each in [pair] * 30 + [other] * 10]
    samples += [{"class": "law", **each} for each in [pair] * 10 + [other] * 30]
    naive, chained = (
        probabilities(trained(settings_for(name), samples), asked) for name in ("bernoulli", "bags")
    )
    assert 0.5 < chained[0, 1] < naive[0, 1]


def test_the_bags_of_a_feature_equal_brute_force():
    rng = random.Random(3)
    samples = [{"class": c, "weight": rng.choice([1, 0.5]), **draw_text(rng, c)} for c in CLASSES * 40]
    model = trained(settings_for("bags", min_confidence=0.2), samples)
    every = list(miner(samples, model.settings.scoring)(plain.vocabulary(samples)))
    every.sort(key=lambda bag: (-bag.confidence, -bag.support, len(bag.features), sorted(bag.features)))
    for word in "c", "york", "w1":
        expected = [bag for bag in every if word in bag.features]
        assert len(expected) > 2
        assert bags_of(model, word, most=1000) == expected
        assert bags_of(model, word, most=2) == expected[:2]


def test_a_tag_is_found_by_its_own_spelling_and_its_bags_follow_the_stream():
    model = trained(settings_for("bags"), SQUAD)
    assert bags_of(model, "MESSI") == [Bag(["tag:messi", "tag:football"], 6, 0.6)]
    assert bags_of(model, "court") == bags_of(model, "unheard of") == []
    teach(model, SQUAD[-1:])
    assert bags_of(model, "court") == [Bag(["tag:messi", "tag:court"], 5, 5 / 11)]


def test_other_algorithms_have_no_bags_and_say_so():
    with pytest.raises(Misconfigured, match="--algorithm bags"):
        bags_of(trained(settings_for("bernoulli"), SQUAD), "messi")


@pytest.mark.parametrize("weight", [1, 0.5])
def test_a_search_that_would_never_end_gives_up_alike_in_any_batch_and_on_any_replica(weight):
    """Every five of 2,000 words qualify. Once the search for those has run out, smaller bags take up the rest."""
    rng, words = random.Random(4), [f"w{word}" for word in range(2_000)]
    samples = [
        {"id": at, "class": c, "weight": weight, "text": " ".join(rng.sample(words, 1_800))}
        for at, c in enumerate(CLASSES[:2] * 120)
    ]
    settings, asked = settings_for("bags", max_bag_size=5), {"text": " ".join(words)}
    model = trained(settings, samples)
    model.scorer()
    teach(model, [{"id": at, "forget": True} for at in range(200, 240)])
    replica = trained(settings, samples[199::-1])
    chained = added(model, asked)
    np.testing.assert_array_equal(chained, added(replica, asked))
    short = {"text": "w1 w2 w3"}
    np.testing.assert_array_equal(
        probabilities(model, [short, asked])[::-1], probabilities(replica, [asked, short])
    )
    assert (chained != added(trained(settings_for("bernoulli"), samples[:200]), asked)).any(
        axis=1
    ).sum() > 100


def test_only_the_most_frequent_features_are_paired_when_pairing_them_all_costs_too_much(monkeypatch):
    samples = [*[{"class": "a", "text": "p q r s"}] * 6, {"class": "b", "text": "r s"}]
    model, naive = (trained(settings_for(name, max_bag_size=2), samples) for name in ("bags", "bernoulli"))

    def chained():
        return (added(model, samples[0]) != added(naive, samples[0])).any(axis=1).tolist()

    assert chained() == [False, True, False, True]
    monkeypatch.setattr(bags, "_PAIRING_STEPS", 150)
    assert chained() == [False, False, False, True]


def test_copies_of_a_long_text_are_mined_without_listing_their_billion_bags():
    text = " ".join(f"w{word:04}" for word in range(MOST_CANDIDATES + 500))
    model = trained(settings_for("bags"), [{"class": "long", "text": text}] * 5 + SQUAD)
    logs = added(model, {"text": text})
    in_chain = logs[:, 1] != logs[0, 1]
    assert in_chain.tolist() == [0 < word < MOST_CANDIDATES and word % 3 > 0 for word in range(len(logs))]
    assert bags_of(model, "w0007", most=1) == [Bag(["w0000", "w0007"], 5, 1)]
