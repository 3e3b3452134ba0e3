"""The sums that the brute-force references share, straight from the samples."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache


def by_class(samples: list[dict]) -> list[list[dict]]:
    classes = sorted({sample["class"].casefold() for sample in samples})
    return [[sample for sample in samples if sample["class"].casefold() == class_] for class_ in classes]


def weight(samples: Iterable[dict]) -> float:
    return sum(sample.get("weight", 1) for sample in samples)


def log_prior(own: list[dict], groups: list[list[dict]]) -> float:
    return math.log((weight(own) + 1) / (sum(map(weight, groups)) + len(groups)))


def words(record: dict) -> Counter[str]:
    return Counter(record["text"].split())


def vocabulary(samples: list[dict]) -> set[str]:
    return {word for sample in samples for word in words(sample)}


def known_words(article: dict, known: set[str]) -> dict[str, int]:
    return {word: count for word, count in words(article).items() if word in known}


def holding(samples: list[dict], *wanted: str) -> list[dict]:
    return [sample for sample in samples if _distinct(sample["text"]).issuperset(wanted)]


@cache
def _distinct(text: str) -> frozenset[str]:
    return frozenset(text.split())


def presence(own: list[dict], known: set[str], alpha: float) -> dict[str, float]:
    """Bernoulli's p for each word."""
    return {word: (weight(holding(own, word)) + alpha) / (weight(own) + 2 * alpha) for word in known}


def log_bernoulli(p: dict[str, float], present: Iterable[str]) -> float:
    return sum(math.log(p[word] if word in present else 1 - p[word]) for word in p)


def histogram(samples: list[dict], name: str, precision: float) -> Counter:
    """The weight of each of an attribute's values. A number is given in steps of the precision."""
    counts: Counter = Counter()
    for sample in samples:
        if (value := sample["features"].get(name)) is not None:
            counts[rounded(value, precision)] += sample.get("weight", 1)
    return counts


def rounded(value: float | str | bool, precision: float) -> int | str:
    return str(value) if isinstance(value, str | bool) else round(value / precision)
