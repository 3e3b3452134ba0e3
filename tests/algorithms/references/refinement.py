"""Stems and the refinement's SVM, written plainly and with nothing from the product."""

import math
from collections import Counter, defaultdict

from tests.reference import features, kind, recount, script


def group(name):
    prefix, colon, _ = name.partition(":")
    if not colon:
        return script(name[0]) or "latin"
    return "other" if prefix in ("tag", "value", "count") else prefix


def stem(name, length=5):
    word = name.rpartition(":")[2]
    letters = all(kind(c) == "spaced" and c not in "0123456789" for c in word)
    if letters and 0 < length <= len(word) and group(name) != "other":
        return group(name), word[:length]
    return None


def scores(samples, article, length=5):
    """Class → score before the scale, or None if the article has no known feature."""
    sizes, counters = recount(samples)
    totals, vocabularies, held = defaultdict(Counter), defaultdict(set), defaultdict(Counter)
    for class_, counts in counters.items():
        for name, count in counts.items():
            totals[group(name)][class_] += count
            vocabularies[group(name)].add(name)
            for key in filter(None, (name, stem(name, length))):
                held[key][class_] += count
    known = {n: f for n, f in features(article, by_script=True).items() if (stem(n, length) or n) in held}
    found = {class_: 0.1 * math.log(size / 1000) for class_, size in sizes.items()}
    for name, count in known.items():
        total, vocabulary = totals[group(name)], len(vocabularies[group(name)])
        for key, part in ({name: 0.3, stem(name, length): 0.7} if stem(name, length) else {name: 1}).items():
            p = {class_: value / total[class_] for class_, value in held.get(key, {}).items()}
            entropy = -sum(q * math.log(q) for q in (share / sum(p.values()) for share in p.values()))
            for class_, share in p.items():
                weight = (1 - entropy / math.log(max(len(total), 2))) * math.log(1 + vocabulary * share / 2)
                found[class_] += math.sqrt(count / sum(known.values())) * part * weight
    return found if known else None


def values(record, known=lambda name: True):
    """x for each feature and stem."""
    counts = {name: f for name, f in features(record, by_script=True).items() if known(name)}
    found = Counter()
    for name, count in counts.items():
        for key in filter(None, (name, stem(name))):
            found[key] += math.sqrt(count / sum(counts.values()))
    return found


def correction(samples, scale):
    """Class → feature or stem → what R adds for each unit of x. The samples are in order of id hash."""
    xs = [values(sample) for sample in samples]
    holders = Counter(key for x in xs for key in x)
    idf = {key: 1 + math.log((1 + len(xs)) / (1 + count)) for key, count in holders.items()}
    idf |= {key: math.sqrt(2) * idf[key] for key in idf if isinstance(key, str) and not stem(key)}
    a = math.sqrt(sum((value * idf[key]) ** 2 for x in xs for key, value in x.items()) / len(xs))
    zs = [{key: value * idf[key] / a for key, value in x.items()} for x in xs]
    offsets = []
    for sample in samples:
        left_out = scores([other for other in samples if other is not sample], sample)
        whole = math.log(sum(math.exp(scale * score) for score in left_out.values()))
        offsets.append({class_: 0.1 * (scale * score - whole) for class_, score in left_out.items()})
    found = {}
    for class_ in offsets[0]:
        r, duals = defaultdict(float), [0.0] * len(samples)
        for _ in range(5):
            for j, (sample, z) in enumerate(zip(samples, zs, strict=True)):
                y, slack = 1 if sample["class"] == class_ else -1, 1 / sample.get("weight", 1)
                gradient = (
                    y * (offsets[j][class_] + sum(r[k] * v for k, v in z.items())) - 1 + slack * duals[j]
                )
                step = max(-gradient / (sum(v * v for v in z.values()) + slack), -duals[j])
                duals[j] += step
                for key, value in z.items():
                    r[key] += y * step * value
        found[class_] = {key: weight * idf[key] / a for key, weight in r.items() if abs(weight) > 0.02}
    return found
