"""The tokeniser, the counters and the default score, written plainly and with nothing from the product."""

import math
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby, pairwise

UNSPACED = {"han", "hangul", "thai", "lao", "khmer", "myanmar"}
HAN_NAMES = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "HANGZHOU")
SPACED = ("LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "DEVANAGARI")
BLANK = "".join(map(chr, range(33)))  # the space, and the control characters below it
INVISIBLE = dict.fromkeys([0xAD, 0x200C, 0x200D, 0x2060, *range(0xFE00, 0xFE10)])


def fold(text):
    return unicodedata.normalize("NFKC", text).casefold()


@cache
def script(character):
    name = unicodedata.name(character, "").split(" ")[0]
    if name.startswith(HAN_NAMES):
        return "han"
    if name == "MASCULINE" or name == "FEMININE":
        return "latin"
    return name.lower() if name in SPACED or name.lower() in UNSPACED else None


@cache
def kind(character):
    if unicodedata.category(character)[0] not in "LMN":
        return "separator"
    return "unspaced" if script(character) in UNSPACED else "spaced"


def words(text):
    found = []
    for run_kind, run in groupby(fold(text).translate(INVISIBLE), kind):
        run = "".join(run)
        if run_kind == "spaced":
            found.append(run)
        elif run_kind == "unspaced":
            found += [*run, *map("".join, pairwise(run))]
    return found


def main_script(tokens):
    votes = Counter(filter(None, (script(token[0]) for token in tokens)))
    return min(votes, key=lambda name: (-votes[name], name != "latin"), default="latin")


def features(record, by_script=False):
    """Feature → count, under the names that Redis has for them."""
    tokens = words(record.get("text") or "")
    if by_script:
        main = main_script(tokens)
        tokens = [token if (script(token[0]) or "latin") == main else f"{main}:{token}" for token in tokens]
    counts = Counter(tokens)
    counts.update(
        f"tag:{tag}" for given in record.get("tags") or () if (tag := fold(str(given)).strip(BLANK))
    )
    for name, value in (record.get("features") or {}).items():
        if isinstance(value, str):
            counts[f"value:{name}={value}"] += 1
        elif value:
            counts[f"count:{name}"] += value
    return counts


def survivors(records):
    """The samples that are left once every statement has had its say. Records with no time tie."""
    held, times = {}, {}
    for number, record in enumerate(records):
        id_, time = str(record.get("id", f"record {number}")), record.get("time", 0)
        if time < times.get(id_, time):
            continue
        if record.get("forget"):
            held.pop(id_, None)
        elif record.keys() & {"text", "tags", "features"}:
            held[id_] = record
        elif id_ in held:
            held[id_] = held[id_] | record
        else:
            continue
        times[id_] = time
    return list(held.values())


def recount(samples, algorithm="weighted"):
    """(class → weight, class → feature → counter), in thousandths."""
    classes, counters = Counter(), defaultdict(Counter)
    for sample in samples:
        class_, weight = str(sample["class"]).strip().casefold(), round(1000 * sample.get("weight", 1))
        counts = features(sample, by_script=algorithm == "weighted")
        length = sum(counts.values())
        if counts:
            classes[class_] += weight
        for name, count in counts.items():
            if algorithm == "weighted":
                counters[class_][name] += max(1, round(weight * math.sqrt(count / length)))
            else:
                counters[class_][name] += weight if algorithm == "bernoulli" else round(weight * count)
    return dict(classes), {class_: dict(counts) for class_, counts in counters.items()}


UNREFINED = "--no-refine", "--stem-length", 0
"""The settings under which `weighted` follows the formula below."""


def weighted_probabilities(samples, article, scale=4):
    """None if the article has no known feature."""

    def group(name):
        prefix, colon, _ = name.partition(":")
        return (
            ("other" if prefix in ("tag", "value", "count") else prefix)
            if colon
            else script(name[0]) or "latin"
        )

    sizes, counters = recount(samples)
    totals, vocabularies = defaultdict(Counter), defaultdict(set)
    for class_, counts in counters.items():
        for name, count in counts.items():
            totals[group(name)][class_] += count
            vocabularies[group(name)].add(name)
    known = {
        name: count
        for name, count in features(article, by_script=True).items()
        if name in vocabularies[group(name)]
    }
    if not known:
        return None
    scores = {class_: 0.1 * math.log(size / 1000) for class_, size in sizes.items()}
    for name, count in known.items():
        total, vocabulary = totals[group(name)], len(vocabularies[group(name)])
        p = {class_: counts[name] / total[class_] for class_, counts in counters.items() if name in counts}
        entropy = -sum(q * math.log(q) for q in (share / sum(p.values()) for share in p.values()))
        for class_, share in p.items():
            weight = (1 - entropy / math.log(max(len(total), 2))) * math.log(1 + vocabulary * share / 2)
            scores[class_] += math.sqrt(count / sum(known.values())) * weight
    odds = {class_: math.exp(scale * score) for class_, score in scores.items()}
    return {class_: value / sum(odds.values()) for class_, value in odds.items()}
