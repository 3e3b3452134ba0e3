"""`mixed` and `binned` on tables, beside River and Weka."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import batched
from operator import iadd

import numpy as np
import pandas as pd
from river.naive_bayes import GaussianNB

from benchmarks.algorithms.running import (
    BATCH,
    Rows,
    accuracy,
    answers,
    as_articles,
    classified,
    fastest,
    learned,
    table,
)
from benchmarks.tables import Table, percent, rate
from streambayes.algorithms.tabular.precision import with_precisions
from streambayes.learning.operations import Forget, Validator
from streambayes.model.settings import Settings
from tests.algorithms.building import settings_for
from tests.algorithms.references import weka
from tests.data import SHARED_DATA

ELEC2 = SHARED_DATA / "tabular" / "elec2.arff.gz"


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
    """Rows a second, from parsed records to a probability for each class of each row.

    River is given `day` and the classes as numbers. Weka is given its own parsed rows.
    """
    yield "model", "learning", "classifying", "learning, then classifying"
    rows = table("tabular/elec2.arff.gz")
    numbers = [{name: float(value) for name, value in row.features.items()} for row in rows]
    names = sorted({row.class_ for row in rows})
    classes = [names.index(row.class_) for row in rows]

    def ours(algorithm: str, **others: str) -> tuple[float, float]:
        train = partial(learned, with_precisions(settings_for(algorithm, **others), rows), rows)
        return fastest(train), fastest(partial(classified, train(), as_articles(rows)))

    def river_by_row() -> tuple[float, float]:
        model = GaussianNB()
        learning = fastest(lambda: list(map(model.learn_one, numbers, classes, strict=False)))
        return learning, fastest(lambda: list(map(model.predict_proba_one, numbers)), runs=1)

    def river_by_frame(size: int) -> tuple[float, float]:
        model = GaussianNB()

        def train() -> None:
            for some, their_classes in zip(batched(numbers, size), batched(classes, size), strict=True):
                model.learn_many(as_frame(some), pd.Series(np.fromiter(their_classes, int)))

        def classify() -> None:
            for some in batched(numbers, size):
                frame = model.predict_proba_many(as_frame(some))
                one, other = frame.columns
                [{one: p, other: q} for p, q in zip(*frame.to_numpy().T.tolist(), strict=True)]

        return fastest(train), fastest(classify)

    def in_weka() -> tuple[float, float]:
        runs = weka.run_weka([weka.Run(ELEC2)] * 3)
        return min(run["learning"] for run in runs), min(run["classifying"] for run in runs)

    for title, (learning, classifying) in {
        "`mixed`": ours("mixed"),
        "`mixed`, kernel": ours("mixed", estimator="kernel"),
        "`binned`": ours("binned"),
        "River GaussianNB, row by row": river_by_row(),
        f"River GaussianNB, in frames of {BATCH:,}": river_by_frame(BATCH),
        "River GaussianNB, all in one frame": river_by_frame(len(rows)),
        "Weka NaiveBayesUpdateable": in_weka(),
    }.items():
        yield (
            title,
            *(rate(len(rows), seconds) for seconds in (learning, classifying, learning + classifying)),
        )


def as_frame(rows: Sequence[dict[str, float]]) -> pd.DataFrame:
    """Rows that have the same names in the same order, in less time than pandas takes to match the names."""
    values = np.fromiter(reduce(iadd, map(dict.values, rows), []), float)
    return pd.DataFrame(values.reshape(len(rows), -1), columns=list(rows[0]), copy=False)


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


def test_then_train(settings: Settings, rows: Rows, window: int | None, step: int) -> float:
    model, classes = learned(settings, rows[:step]), []
    operations = Validator(settings.counting)
    for first in range(step, len(rows), step):
        batch = rows[first : first + step]
        classes += answers(model, batch) if model.can_answer else [None] * len(batch)
        oldest = rows[max(first - window, 0) : max(first + len(batch) - window, 0)] if window else []
        model.learn(
            [
                *(operations.validate(row, "", 0) for row in batch),
                *(Forget(row.id, row.time) for row in oldest),
            ]
        )
    return accuracy(classes, rows[step:])
