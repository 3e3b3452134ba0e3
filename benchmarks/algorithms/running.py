"""Learning, classifying and timing in one process, with no services."""

import gc
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import batched
from statistics import fmean

import msgspec

from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Validator
from streambayes.model.settings import Settings
from streambayes.records.batch import RecordBatch
from streambayes.records.types import Article, Statement
from tests.algorithms.building import read_table
from tests.data import SHARED_DATA, load

BATCH = 2_000

Rows = Sequence[Statement]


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


def learned(settings: Settings, rows: Rows) -> LocalModel:
    model, operations = LocalModel(settings), Validator(settings.counting)
    for batch in batched(rows, BATCH):
        model.learn([operations.validate(row, "", 0) for row in batch])
    model.refit()
    return model


def as_articles(rows: Rows) -> list[Article]:
    return [Article(text=row.text, tags=row.tags, features=row.features) for row in rows]


def classified(model: LocalModel, articles: Sequence[Article]) -> list[str | None]:
    classes = []
    for batch in batched(articles, BATCH):
        results = model.classify(model.check(RecordBatch.of(batch)).all_good()).results(
            [None] * len(batch), "", 3
        )
        classes += [result.class_ for result in results]
    return classes


def answers(model: LocalModel, rows: Rows) -> list[str | None]:
    """From new articles each time, since checking one removes its markup."""
    return classified(model, as_articles(rows))


def accuracy(classes: Sequence[str | None], rows: Rows) -> float:
    return fmean(class_ == row.class_ for class_, row in zip(classes, rows, strict=True))


def fastest(work: Callable[[], object], runs: int = 3) -> float:
    """The CPU seconds of the quickest run. The first may include compiling."""
    times = []
    for _ in range(runs):
        gc.collect()
        gc.freeze()  # or the collector would walk the benchmark's own data sets on the contender's time
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
        gc.unfreeze()
    return min(times)
