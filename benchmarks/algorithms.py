"""Accuracy and speed of every algorithm, in one process with no services. Regenerates docs/algorithms.md's tables."""

import os
import platform
import random
import re
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, cycle, islice
from pathlib import Path
from statistics import fmean

import click
import msgspec
import numpy as np
import pandas as pd
from river.naive_bayes import GaussianNB
from sklearn.model_selection import StratifiedKFold

from streambayes.features.records import Article, Statement
from streambayes.files.reader import open_source
from streambayes.files.settings import Reading
from streambayes.models.claims import Claims, Forget
from streambayes.models.lesson import Lesson, Standing
from streambayes.models.local import LocalModel
from streambayes.models.precision import with_precisions
from streambayes.models.settings import ALGORITHMS, Settings
from tests.data import SHARED_DATA, load
from tests.models import weka
from tests.models.bogofilter import Bogofilter, verdict
from tests.models.building import read_table, settings_for

PAGE = Path(__file__).resolve().parents[1] / "docs" / "algorithms.md"
BATCH = 2_000
TEXT_SETS = ["en/20ng", "en/ag_news", "en/bbc", "en/reuters_r52", "zh/toutiao", "spam/sms"]
WORD_COUNTS = ["re0", "re1", "tr11", "wap", "fbis", "tr12", "tr23", "tr31"]
ELEC2 = SHARED_DATA / "tabular" / "elec2.arff.gz"
UPDATES_A_SECOND, SAMPLES_AN_UPDATE = 20, 5

Table = Iterator[Sequence[str]]
"""The header, then the rows."""
Rows = Sequence[Statement]


def algorithms() -> Table:
    """Test accuracy on text alone, and speed on ag_news."""
    yield "algorithm", *(name.split("/")[1] for name in TEXT_SETS), "samples/s", "articles/s"
    variants = {f"`{name}`": settings_for(name) for name in ALGORITHMS}
    for name in "weighted", "multinomial":
        variants[f"`{name}`, word pairs"] = settings_for(name, word_pairs=True)
    for title, settings in variants.items():
        cells, speeds = [], ["–", "–"]
        for name in TEXT_SETS:
            if settings.counting.name == "fisher" and name != "spam/sms":
                cells.append("–")
                continue
            train, test = text_set(name, "text")
            if settings.counting.name == "bags" and name == "en/20ng":
                test = test[:1_000]
            learning, model = timed(learned, settings, train)
            answers(model, test[:10])
            classifying, classes = timed(answers, model, test)
            cells.append(percent(accuracy(classes, test)))
            if name == "en/ag_news" or settings.counting.name == "fisher":
                speeds = [rate(len(train), learning), rate(len(test), classifying)]
        yield title, *cells, *speeds


def hidden_accuracy() -> Table:
    """Stratified ten-fold accuracy."""
    yield "algorithm", *WORD_COUNTS, "mean of the first five", "mean of all"
    for name in "multinomial", "hidden":
        scores = [ten_fold(settings_for(name), table(f"wordcount/{each}.arff.gz")) for each in WORD_COUNTS]
        yield f"`{name}`", *map(percent, [*scores, fmean(scores[:5]), fmean(scores)])


def hidden_speed() -> Table:
    yield "set", "articles/s", f"while learning {UPDATES_A_SECOND * SAMPLES_AN_UPDATE} samples/s"
    re0 = table("wordcount/re0.arff.gz")
    for name, (train, test) in ("re0", (re0, re0)), ("20ng", text_set("en/20ng", "text")):
        model = learned(settings_for("hidden"), train)
        answers(model, test[:10])
        stream = list(islice(cycle(test), 7_500))
        seconds, _ = timed(answers, model, stream)
        yield (
            name,
            rate(len(stream), seconds),
            rate(*while_learning(model, train, test, len(stream) / seconds)),
        )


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
        yield title, *scores, rate(len(test), timed(answers, models[0], test)[0])


def elec2_accuracy() -> Table:
    """Each day's 48 rows are classified, and then learned."""
    windows = [None, 5_000, 1_000, 336]
    yield "model", *(f"last {size:,}" if size else "no window" for size in windows)
    rows = table("tabular/elec2.arff.gz")
    for title, settings in [
        ("`mixed`", settings_for("mixed")),
        ("`mixed`, kernel", settings_for("mixed", estimator="kernel")),
        ("`binned`", settings_for("binned")),
    ]:
        yield title, *(percent(test_then_train(settings, rows, window, 48)) for window in windows)


def elec2_speed() -> Table:
    """Rows a second, from records that are already parsed."""
    yield "model", "learning", "classifying", "both"
    rows = table("tabular/elec2.arff.gz")
    numbers = [{name: float(value) for name, value in row.features.items()} for row in rows]
    classes = [row.class_ for row in rows]
    settings = with_precisions(settings_for("mixed"), rows)

    def ours() -> tuple[float, float]:
        learning, model = timed(learned, settings, rows)
        return learning, timed(answers, model, rows)[0]

    def river_by_row() -> tuple[float, float]:
        model = GaussianNB()
        learning, _ = timed(list, map(model.learn_one, numbers, classes))
        return learning, timed(list, map(model.predict_proba_one, numbers))[0]

    def river_by_frame() -> tuple[float, float]:
        model = GaussianNB()
        frames = map(pd.DataFrame, batches(numbers))
        learning, _ = timed(list, map(model.learn_many, frames, map(pd.Series, batches(classes))))
        return learning, timed(list, map(model.predict_proba_many, map(pd.DataFrame, batches(numbers))))[0]

    def in_weka() -> tuple[float, float]:
        answer = weka.run_weka([weka.Run(ELEC2)] * 3)[-1]  # once the JIT compiler has warmed up
        return answer["learning"], answer["classifying"]

    for title, run, runs in [
        ("`mixed`", ours, 3),
        ("River GaussianNB, `learn_one`", river_by_row, 2),
        ("River GaussianNB, `learn_many`", river_by_frame, 3),
        ("Weka NaiveBayesUpdateable", in_weka, 1),
    ]:
        learning, classifying = np.min([run() for _ in range(runs)], axis=0)
        yield (
            title,
            *(rate(len(rows), seconds) for seconds in (learning, classifying, learning + classifying)),
        )


def weka_differences() -> Table:
    """Rows moved by more than the tolerance, as normal / kernel, in Weka's incremental mode."""
    yield "file", "rows", *weka.DIFFERENCES, "kernel stops early", "largest gap in the other rows"
    paths = sorted((SHARED_DATA / "tabular").iterdir())
    runs = [weka.Run(path, estimator) for path in paths for estimator in weka.TOLERANCE]
    compared = [
        weka.compare(run, each["posteriors"]) for run, each in zip(runs, weka.run_weka(runs), strict=True)
    ]
    for path, normal, kernel in zip(paths, compared[::2], compared[1::2], strict=True):
        moved = [
            f"{normal.affected[name].sum()} / {kernel.affected[name].sum()}" for name in weka.DIFFERENCES
        ]
        early = (np.abs(kernel.imitation - kernel.weka).max(axis=1) > weka.TOLERANCE["normal"]).sum()
        gaps = [np.abs(each.ours - each.weka)[each.unaffected].max() for each in (normal, kernel)]
        yield (
            path.name.split(".arff")[0],
            f"{len(normal.ours):,}",
            *moved,
            f"{early:,}",
            "{:.0e} / {:.0e}".format(*gaps),
        )


def spam() -> Table:
    """Half of the SpamAssassin mail, drawn at random, is learned. Each filter uses its own tokeniser."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(SHARED_DATA / "spam" / "spamassassin.tar.gz") as archive:
            archive.extractall(folder / "mail", filter="data")
        with open_source(folder / "mail", Reading(), None, Statement) as source:
            mails = [(Path(row.place.rpartition(":")[0]), row.record) for row in source if row.record]
        random.Random(0).shuffle(mails)
        train, test = mails[::2], mails[1::2]
        bogofilter = Bogofilter(folder)
        for class_ in "ham", "spam":
            bogofilter.learn(class_, [path for path, mail in train if mail.class_ == class_])
        theirs = list(map(verdict, bogofilter.scores(path for path, _ in test)))

    truth = [mail.class_ for _, mail in test]
    ham, spams = f"of {truth.count('ham'):,} ham", f"of {truth.count('spam'):,} spam"
    yield "filter", f"false positives {ham}", f"misses {spams}", "unsure ham", "unsure spam"
    ours = answers(learned(settings_for("fisher"), [mail for _, mail in train]), [mail for _, mail in test])
    for title, verdicts in ("`fisher`", ours), ("bogofilter", theirs):
        seen = Counter(zip(truth, verdicts, strict=True))
        yield (
            title,
            *(str(seen[pair]) for pair in [("ham", "spam"), ("spam", "ham"), ("ham", None), ("spam", None)]),
        )


@cache
def text_set(name: str, field: str) -> tuple[Rows, Rows]:
    def split(which: str) -> Rows:
        rows = [row for row in load(SHARED_DATA, name, which) if row.get(field)]
        return msgspec.convert(
            [{key: row[key] for key in ("id", "class", field)} for row in rows], list[Statement]
        )

    return split("train"), split("test")


@cache
def table(name: str) -> Rows:
    return msgspec.convert(read_table(SHARED_DATA / name)[0], list[Statement])


def batches(rows: Sequence, size: int = BATCH) -> Iterator[Sequence]:
    return (rows[first : first + size] for first in range(0, len(rows), size))


def learn(model: LocalModel, rows: Rows) -> LocalModel:
    claims = Claims(model.settings.counting)
    for batch in batches(rows):
        model.learn([claims.of(row, "", 0) for row in batch])
    return model


def learned(settings: Settings, rows: Rows) -> LocalModel:
    return learn(LocalModel(settings), rows)


def forget(model: LocalModel, rows: Rows) -> None:
    model.learn([Forget(row.id, row.time) for row in rows])


def answers(model: LocalModel, rows: Rows) -> list[str | None]:
    classes = []
    for batch in batches(rows):
        asked = [model.check(Article(text=row.text, tags=row.tags, features=row.features)) for row in batch]
        classes += [result.class_ for result in model.classify(asked).results([None] * len(asked), "", 3)]
    return classes


def accuracy(classes: Sequence[str | None], rows: Rows) -> float:
    return fmean(class_ == row.class_ for class_, row in zip(classes, rows, strict=True))


def ten_fold(settings: Settings, rows: Rows) -> float:
    """Forgetting is exact, so one model serves all the folds."""
    model, right = learned(settings, rows), 0.0
    for _, fold in StratifiedKFold(10, shuffle=True, random_state=0).split(
        rows, [row.class_ for row in rows]
    ):
        test = [rows[at] for at in fold]
        forget(model, test)
        right += len(test) * accuracy(answers(model, test), test)
        learn(model, test)
    return right / len(rows)


def test_then_train(settings: Settings, rows: Rows, window: int | None, step: int) -> float:
    model, classes = learned(settings, rows[:step]), []
    claims = Claims(settings.counting)
    for first in range(step, len(rows), step):
        batch = rows[first : first + step]
        classes += answers(model, batch) if model.can_answer else [None] * len(batch)
        oldest = rows[max(first - window, 0) : max(first + len(batch) - window, 0)] if window else []
        model.learn(
            [*(claims.of(row, "", 0) for row in batch), *(Forget(row.id, row.time) for row in oldest)]
        )
    return accuracy(classes, rows[step:])


def while_learning(model: LocalModel, samples: Rows, test: Rows, speed: float) -> tuple[int, float]:
    """Articles classified, and the seconds taken, when the model is updated as a classifier's mirror is."""
    claims, ids, new = Claims(model.settings.counting), count(), cycle(samples)
    stream, changes = cycle(test), []
    for _ in range(100):
        batch = [
            msgspec.structs.replace(row, id=f"new {next(ids)}") for row in islice(new, SAMPLES_AN_UPDATE)
        ]
        lesson = Lesson([claims.of(row, "", 0) for row in batch], model.settings.counting)
        changes.append(lesson.settle({}, Standing(model.counts.classes))[0])
    classified, start = 0, time.process_time()
    while changes and (seconds := time.process_time() - start) < 3:
        if seconds * UPDATES_A_SECOND >= 100 - len(changes):
            model.commit(changes.pop())
        classified += len(answers(model, list(islice(stream, int(speed / UPDATES_A_SECOND / 2)))))
    return classified, seconds


def timed(function: Callable, *arguments: object) -> tuple:
    """The CPU seconds that a call takes, and what it returns."""
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def rate(records: int, seconds: float) -> str:
    return f"{float(f'{records / seconds:.3g}'):,.0f}"


def machine() -> Table:
    yield "system", "processor", "cores", "Python"
    about = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    yield (
        platform.system(),
        name[1] if name else platform.machine(),
        str(os.cpu_count()),
        platform.python_version(),
    )


def markdown(rows: Table) -> str:
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


TABLES = {
    function.__name__: function
    for function in [
        machine,
        algorithms,
        hidden_accuracy,
        hidden_speed,
        bags_on_tags,
        elec2_accuracy,
        elec2_speed,
        weka_differences,
        spam,
    ]
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--write", is_flag=True, help="Put the tables into docs/algorithms.md.")
def main(names: tuple[str, ...], write: bool) -> None:
    for name in names or TABLES:
        start = time.monotonic()
        text = markdown(TABLES[name]())
        click.echo(f"{name} ({time.monotonic() - start:.0f} s)\n\n{text}")
        if write:
            before, opening, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
            _, closing, after = rest.partition(f"<!-- /{name} -->")
            if not closing:
                raise click.ClickException(f"{PAGE} has no markers for {name}")
            PAGE.write_text(before + opening + text + closing + after)


if __name__ == "__main__":
    main()
