"""`weighted` beside a linear SVM on the same tokens: `python -m benchmarks.accuracy [SET]...`."""

import time
from statistics import fmean

import click
import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.tables import HERE, Table, percent, show
from streambayes.learning.local_model import LocalModel
from streambayes.records.markup import without_markup
from streambayes.text.matrices import as_sparse
from streambayes.text.vocabulary import Vocabulary
from tests.algorithms.building import articles, results, settings_for, teach, trained
from tests.data import SHARED_DATA, load

SETS = [
    *("en/20ng", "en/ag_news", "en/bbc", "en/reuters_r52", "reuters", "reuters_titles"),
    *("zh/toutiao", "zh/thucnews_titles", "zh/cnews", "spam/sms"),
    *(f"world/sib_{language}" for language in ("spa", "pol", "fin", "ukr", "arb", "hin")),
]


def rows_of(name: str, split: str) -> list[dict]:
    """Text only, and no training row without a word, which would be rejected."""
    return [row for row in _read(name, split) if split == "test" or _has_word(row)]


def _has_word(row: dict) -> bool:
    return any(map(str.isalnum, without_markup(row["text"])))


def _read(name: str, split: str) -> list[dict]:
    """The sets with no folder are multilabel/reuters, by each story's first class."""
    if "/" in name:
        return [{key: row[key] for key in ("id", "class", "text")} for row in load(SHARED_DATA, name, split)]
    fields = ["title"] if name == "reuters_titles" else ["title", "body"]
    return [
        {"id": row["id"], "class": row["class"][0], "text": "\n".join(row.get(key) or "" for key in fields)}
        for row in load(SHARED_DATA, "multilabel/reuters", split)
    ]


def accuracy(names: tuple[str, ...], *, peers: bool) -> Table:
    """A declined article counts as wrong. Last, a model is taught its mistakes and asked them again."""
    compared = ["`LinearSVC`", "no stems or refinement"] * peers
    yield "set", *compared, "`weighted`", "calibration error", "taught mistakes", "seconds to learn and fit"
    rows = []
    for name in names:
        train, test = rows_of(name, "train"), rows_of(name, "test")
        start, model = time.process_time(), trained(settings_for("weighted"), train)
        model.refit()
        seconds, (right, error) = time.process_time() - start, _judged(model, test)
        others = [_svm(model, train, test), _counters_alone(train, test)] if peers else []
        mistakes = [test[at] | {"id": f"taught {at}"} for at in np.flatnonzero(~right)]
        mistakes = [row for row in mistakes if _has_word(row)]
        teach(model, mistakes).refit()
        rows.append([*others, right.mean(), error, _judged(model, mistakes)[0].mean(), seconds])
        yield _cells(name.rpartition("/")[2], rows[-1])
    yield _cells("mean", np.mean(rows, axis=0).tolist())


def peer_time() -> Table:
    train, start = rows_of("en/20ng", "train"), time.process_time()
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    pipeline.fit([row["text"] for row in train], [row["class"] for row in train])
    yield "set", "seconds to fit scikit-learn's TF-IDF and `LinearSVC`"
    yield "20ng", f"{time.process_time() - start:.1f}"


def _cells(name: str, figures: list[float]) -> list[str]:
    *shares, error, taught, seconds = figures
    return [name, *map(percent, shares), f"{error:.3f}", percent(taught), f"{seconds:.1f}"]


def _judged(model: LocalModel, test: list[dict]) -> tuple[np.ndarray, float]:
    """Which answers are right, and the calibration error in ten bins."""
    answers = results(model, test)
    right = np.array([answer.class_ == row["class"] for answer, row in zip(answers, test, strict=True)])
    sure = np.array([answer.probability or 0 for answer in answers])
    gaps = np.bincount(np.minimum(10 * sure, 9).astype(int), sure - right)
    return right, np.abs(gaps).sum() / np.count_nonzero(sure)


def _counters_alone(train: list[dict], test: list[dict]) -> float:
    return fmean(_judged(trained(settings_for("weighted", stem_length=0, refine=False), train), test)[0])


def _svm(model: LocalModel, train: list[dict], test: list[dict]) -> float:
    vocabulary, matrices = Vocabulary(), []
    for rows in train, test:
        tokens = model.algorithm.tokens(articles(model, rows), model.settings.counting)
        matrices.append(as_sparse(vocabulary.matrix(tokens, add=rows is train), len(vocabulary)))
    pipeline = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC())
    pipeline.fit(matrices[0], [row["class"] for row in train])
    return pipeline.score(matrices[1], [row["class"] for row in test])


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(SETS))
@click.option("--peers/--no-peers", default=True, help="Whether to run what `weighted` is compared with.")
@click.option("--write", is_flag=True, help="Put the tables into benchmarks/algorithms/README.md.")
def main(names: tuple[str, ...], peers: bool, write: bool) -> None:
    page = HERE / "algorithms" / "README.md" if write else None
    show("accuracy", lambda: accuracy(names or tuple(SETS), peers=peers), page)
    if peers and "en/20ng" in (names or SETS):
        show("peer_time", peer_time, page)


if __name__ == "__main__":
    main()
