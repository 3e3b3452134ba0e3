"""Small models made from plain records, for the algorithms' tests and their benchmark."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from streambayes.errors import BadRecord
from streambayes.files.intake import open_file
from streambayes.files.schema import Schema
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Validator
from streambayes.model.results import Result
from streambayes.model.settings import Counting, ModelOverrides, Settings
from streambayes.records.batch import RecordBatch
from streambayes.records.types import Article, Statement

CLASSES = ["ham", "spam", "veal", "wurst"]


def settings_for(algorithm: str, **others) -> Settings:
    counting = {name: value for name, value in others.items() if name in Counting.__struct_fields__}
    scoring = {name: value for name, value in others.items() if name not in counting}
    return ModelOverrides({"algorithm": algorithm, **counting}, scoring).new()


def teach(model: LocalModel, records: Iterable[dict]) -> LocalModel:
    """Learn one batch, and raise the first reject."""
    operations, first = Validator(model.settings.counting), len(model.entries)
    statements = msgspec.convert(list(records), list[Statement])
    for outcome in model.learn(
        [operations.validate(each, f"#{at}", 0) for at, each in enumerate(statements, first)]
    ):
        if isinstance(outcome, BadRecord):
            raise outcome
    return model


def trained(settings: Settings, records: Iterable[dict]) -> LocalModel:
    return teach(LocalModel(settings), records)


def articles(model: LocalModel, records: Iterable[dict]) -> list[Article]:
    return model.check(RecordBatch.of(msgspec.convert(list(records), list[Article]))).all_good()


def probabilities(model: LocalModel, records: Iterable[dict]) -> np.ndarray:
    return model.classify(articles(model, records)).probabilities


def results(model: LocalModel, records: Sequence[dict]) -> list[Result]:
    return model.classify(articles(model, records)).results([None] * len(records), "test", 0)


def added(model: LocalModel, record: dict, columns: Sequence[int] = (0, 1)) -> np.ndarray:
    """What each of an article's known features adds to the scores of two columns."""
    (contributions,) = model.scorer().contributions(articles(model, [record]), np.array([columns]))
    return contributions.added


def read_table(path: Path) -> tuple[list[dict], Schema]:
    schema, rows = open_file(path, Statement)
    return [msgspec.to_builtins(row.record) for row in rows], schema


def draw_text(rng: random.Random, class_: str) -> dict:
    """Words of a shared vocabulary, some favoured by the class and some that come in phrases."""
    own = 6 * CLASSES.index(class_)
    words = [f"w{int(rng.expovariate(0.12))}" for _ in range(rng.randint(1, 8))]
    words += [f"w{own + rng.randrange(8)}" for _ in range(rng.randint(0, 3))]
    for phrase in "new york city", "world cup", "a b c d e":
        if rng.random() < 0.1 + own / 80:
            words += [word for word in phrase.split() if rng.random() < 0.9]
    return {"text": " ".join(words)}


def draw_row(rng: random.Random, class_: str) -> dict:
    """Measurements and text values, with some missing, and an attribute that one class never has."""
    own = CLASSES.index(class_)
    features = {
        "size": rng.gauss(own, 1),
        "a=b\\": rng.choice([-0.005, 0.005, 0.015, own / 4]),
        "rare": None if own == 1 else rng.uniform(0, 3 + own),
        "colour": rng.choice(["red", "green", "x=y", f"only {own}"]),
        "x=y": rng.random() < own / 4,
    }
    return {"features": {name: None if rng.random() < 0.1 else value for name, value in features.items()}}
