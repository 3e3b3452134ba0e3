"""The Python API: a model in memory, and a live one read from Redis."""

import difflib
import os
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from streambayes.algorithms.tabular.precision import measures, with_precisions
from streambayes.errors import BadRecord, Misconfigured
from streambayes.learning.local_file import load_local, save_model
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Operation, Validator
from streambayes.learning.precision import refitted
from streambayes.learning.rules import Outcome
from streambayes.model.answering import answer
from streambayes.model.file.atomic_write import locked
from streambayes.model.file.format import Header
from streambayes.model.model import Model
from streambayes.model.results import Contribution, Result
from streambayes.model.settings import Counting, ModelOverrides, Scoring
from streambayes.records.batch import RecordBatch
from streambayes.records.objects import decode_objects, plain
from streambayes.records.times import now_ms
from streambayes.records.types import Article, Statement
from streambayes.settings import Answering, Services
lazy from streambayes.store.mirror import Mirror
lazy from streambayes.store.store import Store

__all__ = ["Classifier", "Contribution", "LiveClassifier", "Result"]

Record = Mapping[str, Any]

_FITS_AT_ONCE, _FITS_PER_TURNOVER = 3, 10
"""An answer waits for a fit if the samples have changed, but this rarely: a fit reads them all."""


class _Answerer(ABC):
    """Threads may share one: they take turns."""

    name: str
    """What results call the model."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    @abstractmethod
    def _current(self) -> Model: ...

    def _ready(self) -> Model:
        return self._current()

    @property
    def classes(self) -> dict[str, int]:
        """Class → its number of samples."""
        with self._lock:
            class_index = self._current().counts.class_index
            return dict(zip(class_index.spellings, class_index.samples, strict=True))

    @property
    def algorithm(self) -> str:
        with self._lock:
            return self._current().settings.counting.name

    def classify(self, article: str | Record, *, top: int = 3, explain: bool = False) -> Result:
        """Classify a text, or a record with `text`, `tags` or `features`. `top=0` ranks every class."""
        with self._lock:
            model = self._ready()
            return answer(model, [_checked(model, article)], self.name, _top(top), explain=explain)[0]

    def classify_many(
        self, articles: Iterable[str | Record], *, top: int = 3, explain: bool = False
    ) -> list[Result]:
        """As `classify`, many times faster than one by one. One version of the model gives all the results."""
        results: list[Result] = []
        with self._lock:
            model = self._ready()
            for batch in decode_objects(Article, _many(articles, "classify_many")):
                checked = model.check(batch).all_good("article")
                results += answer(model, checked, self.name, _top(top), explain=explain)
        return results

    def explain(self, article: str | Record, *, most: int = 10) -> list[Contribution]:
        """The features that did most to decide between the two likeliest classes, in log odds."""
        if most < 1:
            raise Misconfigured("`most` must be 1 or more")
        with self._lock:
            model = self._ready()
            return model.explain(_checked(model, article), most)


class Classifier(_Answerer):
    """A model in this process's memory. Settings are named as the flags are: `word_pairs=True`.

    >>> model = Classifier()
    >>> model.learn([{"class": "sport", "text": "goal match"}, {"class": "politics", "text": "vote law"}])
    {'learned': 2}
    >>> model.classify("a late goal").class_
    'sport'
    """

    def __init__(self, algorithm: str | None = None, *, name: str = "default", **settings: Any) -> None:
        super().__init__()
        self.name = _stated({"model": name}, Services)[0]["model"]
        self._model = LocalModel(
            ModelOverrides(*_stated({"algorithm": algorithm, **settings}, Counting, Scoring)).new()
        )
        self._header = Header()
        self._unnamed = count()
        self._changes = 0
        """Since the last fit."""
        self._fits = float(_FITS_AT_ONCE)
        """How many an answer may wait for."""

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> Self:
        """Open a file from `save`, `learn --model-file` or `export`. Scoring settings may be changed."""
        self = cls()
        self._model, self._header = load_local(
            Path(path), ModelOverrides(*_stated(settings, Counting, Scoring))
        )
        self.name = self._header.name
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, samples included. An old file is replaced only by a whole new one."""
        with self._lock, locked(Path(path)):
            self.refit()
            save_model(Path(path), self._model, msgspec.structs.replace(self._header, name=self.name))

    def refit(self) -> None:
        """Bring the refinement, or the precisions of measurements, up to date with the samples now."""
        with self._lock:
            if self._changes:
                self._model = refitted(self._model)
                self._model.refit()
                self._changes = 0

    def learn(
        self, samples: Iterable[Record], *, on_bad: Callable[[int, BadRecord], object] | None = None
    ) -> dict[str, int]:
        """Learn, correct or forget samples, and give the count of each outcome.

        Every good record takes effect. A bad one goes to `on_bad` with its position; without that, `BadRecord`
        is raised at the end.
        """
        outcomes: Counter[Outcome] = Counter()
        bad: dict[int, BadRecord] = {}
        with self._lock:
            batches: Iterable[RecordBatch[Statement]] = decode_objects(Statement, _many(samples, "learn"))
            if not self._model.entries and measures(self._model.settings.counting):
                batches = list(batches)
                statements = (statement for batch in batches for statement in batch.records)
                self._model = LocalModel(with_precisions(self._model.settings, statements))
            for operations in map(self._operations, batches):
                self._changes += len(operations.records)
                earned = _FITS_PER_TURNOVER * len(operations.records) / max(len(self._model.entries), 1)
                self._fits = min(self._fits + earned, _FITS_AT_ONCE)
                learned = operations.replace(self._model.learn(operations.records))
                outcomes.update(learned.records)
                bad |= learned.rejects
        for position, error in bad.items():
            if on_bad is None:
                rest = f"{len(bad):,} bad in all; the other {outcomes.total():,} took effect"
                raise BadRecord(error.cause, f"sample {position}: {error.reason} ({rest})")
            on_bad(position, error)
        return {outcome.value: number for outcome, number in outcomes.items()}

    def _operations(self, batch: RecordBatch[Statement]) -> RecordBatch[Operation]:
        validate, entries = Validator(self._model.settings.counting).validate, self._model.entries
        ids = (id_ for number in self._unnamed if (id_ := f"unnamed-{number}") not in entries)
        return batch.map(
            lambda statement: validate(statement, next(ids) if statement.id is None else "", now_ms())
        )

    def _current(self) -> Model:
        return self._model

    def _ready(self) -> Model:
        if self._changes and self._fits >= 1:
            self._fits -= 1
            self.refit()
        return self._model


class LiveClassifier(_Answerer):
    """A copy of a live model, which only reads Redis. It answers from counters at most `max_age` seconds old.

    While Redis is away or refilling, it answers from the copy that it has.
    """

    def __init__(
        self,
        model: str = "default",
        redis: str = "redis://localhost:6379",
        *,
        max_age: float = 1.0,
        redis_password_file: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        place = {"model": model, "redis": redis, "redis_password_file": redis_password_file}
        self.name = model
        self._store = Store(Services(**_stated(place, Services)[0]))
        self._mirror = Mirror(self._store, ModelOverrides(*_stated(settings, Counting, Scoring)))
        self._max_age = max_age
        self._mirror.current()

    def _current(self) -> Model:
        return self._mirror.current(self._max_age)


def _checked(model: Model, article: str | Record) -> Article:
    [batch] = decode_objects(Article, [article])
    return model.check(batch).all_good()[0]


def _stated(settings: dict[str, Any], *groups: type[Struct]) -> list[dict[str, Any]]:
    """The checked settings of each group. None leaves one unset."""
    fields = {
        field.name: (at, field) for at, group in enumerate(groups) for field in msgspec.structs.fields(group)
    }
    stated: list[dict[str, Any]] = [{} for _ in groups]
    for name, value in settings.items():
        if name not in fields:
            close = "".join(f"; did you mean `{c}`?" for c in difflib.get_close_matches(name, fields, 1))
            raise Misconfigured(f"`{name}` is not a setting{close}")
        at, field = fields[name]
        try:
            if value is not None:
                stated[at][name] = msgspec.convert(msgspec.to_builtins(value, enc_hook=plain), field.type)
        except (msgspec.ValidationError, TypeError) as error:
            raise Misconfigured(f"`{name}` is not valid: {error}") from None
    return stated


def _top(top: int) -> int:
    if type(top) is int and top >= 0:
        return top
    return Answering(**_stated({"top": top}, Answering)[0]).top


def _many[Item](records: Iterable[Item], method: str) -> Iterable[Item]:
    """One record, or a data frame, would be taken for a run of letters or of column names."""
    if hasattr(records, "columns"):
        raise TypeError(f'`{method}` takes records: pass a data frame as `frame.to_dict("records")`')
    if isinstance(records, str | bytes | Mapping):
        raise TypeError(f"`{method}` takes many records: put a single one in a list")
    return records
