"""The algorithms on text, word counts and tags."""

import time
import warnings
from functools import partial
from itertools import batched, cycle, islice
from statistics import fmean

import msgspec
from sklearn.model_selection import StratifiedKFold

from benchmarks.algorithms.running import Rows, accuracy, answers, fastest, learned, table, text_set
from benchmarks.tables import KEPT, Table, percent, rate
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Validator
from streambayes.learning.rules import ModelSummary
from streambayes.model.settings import ALGORITHMS, Settings
from tests.algorithms.building import settings_for

TEXT_SETS = [
    "en/20ng",
    "en/ag_news",
    "en/bbc",
    "en/reuters_r52",
    "zh/toutiao",
    "zh/thucnews_titles",
    "zh/cnews",
    "spam/sms",
]
WORD_COUNTS = ["re0", "re1", "tr11", "wap", "fbis", "tr12", "tr23", "tr31"]
UPDATES_A_SECOND, SAMPLES_AN_UPDATE, SECONDS = 20, 5, 3


def algorithms(speed_only: bool = False) -> Table:
    """Test accuracy on text alone, and speed on ag_news. `fisher` takes two classes, so it has sms alone."""
    names = (name.split("/")[1].removesuffix("_titles").removeprefix("reuters_") for name in TEXT_SETS)
    yield "algorithm", *names, "mean", "samples/s", "articles/s"
    variants = {f"`{name}`": settings_for(name) for name in ALGORITHMS}
    for name in "weighted", "multinomial", "complement":
        variants[f"`{name}`, word pairs"] = settings_for(name, word_pairs=True)
    for title, settings in variants.items():
        sets = ["spam/sms"] if settings.counting.name == "fisher" else TEXT_SETS
        train, test = text_set("en/ag_news" if sets == TEXT_SETS else sets[0], "text")
        yield (
            title,
            *([KEPT] * (len(TEXT_SETS) + 1) if speed_only else accuracies(settings, sets)),
            rate(len(train), fastest(partial(learned, settings, train))),
            rate(len(test), fastest(partial(answers, learned(settings, train), test))),
        )


def hidden_accuracy() -> Table:
    """Stratified ten-fold accuracy."""
    yield "algorithm", *WORD_COUNTS, "mean of the first five", "mean of all"
    for name in "multinomial", "hidden":
        scores = [ten_fold(settings_for(name), table(f"wordcount/{each}.arff.gz")) for each in WORD_COUNTS]
        yield f"`{name}`", *map(percent, [*scores, fmean(scores[:5]), fmean(scores)])


def hidden_speed() -> Table:
    """All of re0 is both learned and classified."""
    yield "set", "samples", "articles/s", f"while learning {UPDATES_A_SECOND * SAMPLES_AN_UPDATE} samples/s"
    re0 = table("wordcount/re0.arff.gz")
    for name, (train, test) in ("re0", (re0, re0)), ("20ng", text_set("en/20ng", "text")):
        model = learned(settings_for("hidden"), train)
        seconds = fastest(partial(answers, model, test))
        busy = while_learning(model, train, test, len(test) / seconds)
        yield name, f"{len(train):,}", rate(len(test), seconds), rate(*busy)


def bags_on_tags() -> Table:
    """On the rows of toutiao that have tags, by their tags alone. An article with no known tag counts as wrong."""
    yield "algorithm", "α = 1", "α = 0.01", "articles/s"
    train, test = text_set("zh/toutiao", "tags")
    for title, name, thresholds in [
        ("`weighted`", "weighted", {}),
        ("`bernoulli`", "bernoulli", {}),
        ("`bags`", "bags", {}),
        ("`bags`, support 2, confidence 0.1", "bags", {"min_support": 2.0, "min_confidence": 0.1}),
    ]:
        models = [learned(settings_for(name, alpha=alpha, **thresholds), train) for alpha in (1.0, 0.01)]
        scores = [percent(accuracy(answers(model, test), test)) for model in models]
        yield title, *scores, rate(len(test), fastest(partial(answers, models[0], test)))


def accuracies(settings: Settings, sets: list[str]) -> list[str]:
    scores = {name: held_out(settings, *text_set(name, "text")) for name in sets}
    if sets == TEXT_SETS:
        scores["mean"] = fmean(scores.values())
    return [percent(scores[name]) if name in scores else "–" for name in [*TEXT_SETS, "mean"]]


def held_out(settings: Settings, train: Rows, test: Rows) -> float:
    return accuracy(answers(learned(settings, train), test), test)


def ten_fold(settings: Settings, rows: Rows) -> float:
    warnings.filterwarnings("ignore", "The least populated class")  # it has fewer rows than folds
    folds = StratifiedKFold(10, shuffle=True, random_state=0).split(rows, [row.class_ for row in rows])
    return sum(
        len(test) * held_out(settings, [rows[at] for at in train], [rows[at] for at in test])
        for train, test in folds
    ) / len(rows)


def while_learning(model: LocalModel, samples: Rows, test: Rows, speed: float) -> tuple[int, float]:
    """Articles classified, and the CPU seconds taken, when the model is updated as a classifier's mirror is."""
    counting, changes = model.settings.counting, []
    for batch in islice(batched(samples, SAMPLES_AN_UPDATE), SECONDS * UPDATES_A_SECOND):
        operations = [
            Validator(counting).validate(msgspec.structs.replace(row, id=f"new {row.id}"), "", 0)
            for row in batch
        ]
        changes.append(PreparedBatch(operations, counting).settle({}, ModelSummary(model.counts.classes))[0])
    stream, classified, applied, start = cycle(test), 0, 0, time.process_time()
    while (seconds := time.process_time() - start) < SECONDS:
        while applied < seconds * UPDATES_A_SECOND:
            model.commit(changes[applied])
            applied += 1
        classified += len(answers(model, list(islice(stream, 1 + int(speed / UPDATES_A_SECOND / 2)))))
    return classified, seconds
