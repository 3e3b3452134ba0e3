"""Statements, checked and completed: each says "as of this time, this id has this class and content"."""

from functools import lru_cache

from msgspec import Struct

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.model.algorithm import algorithm_for
from streambayes.model.classes import class_of, spelling_of
from streambayes.model.count_table import UNIT
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting
from streambayes.records.markup import without_markup
from streambayes.records.times import milliseconds, now_ms
from streambayes.records.types import Statement, Upkeep


class Learn(Struct, gc=False):
    id: str
    time: int
    sample: Sample
    keyed: bool = False
    made: int = limits.TIME
    """When the statement was really made. A `time` beyond that counts as this, or nothing could correct it."""


class Relabel(Struct, gc=False):
    """A new class for a stored sample. Its weight and source change too, where they are given."""

    id: str
    time: int
    spelling: str
    weight: int | None = None
    source: str | None = None
    made: int = limits.TIME


class Forget(Struct, gc=False):
    id: str
    time: int
    tombstone: bool = False
    """A tombstone means only a sample whose own Kafka key was its id."""
    made: int = limits.TIME


class Merge(Struct, gc=False):
    class_: str
    time: int
    into: str | None
    made: int = limits.TIME


Operation = Learn | Relabel | Forget | Merge


class Validator:
    """Makes operations for a model with these settings."""

    def __init__(self, counting: Counting) -> None:
        self._counting = counting
        self._algorithm = algorithm_for(counting)

    def validate(
        self,
        statement: Statement,
        default_id: str,
        default_time: int,
        key: bytes | None = None,
        made: int = 0,
    ) -> Operation:
        """Raises `BadRecord`. The defaults stand in for what the statement lacks. `made` is now unless given."""
        made = made or now_ms()
        time = default_time if statement.time is None else milliseconds(statement.time)
        id_ = default_id if statement.id is None else _as_text(statement.id, "id", limits.NAME_LENGTH)
        if statement.upkeep and statement.upkeep.merge is not None:
            return _merge(statement.upkeep, time, made)
        if statement.forget:
            if statement.id is None:
                raise BadRecord(Cause.INVALID_FIELD, "`forget` needs the `id` of the sample to forget")
            return Forget(id_, time, made=made)

        spelling = _spelling(statement.class_)
        weight = None if statement.weight is None else round(statement.weight * UNIT)
        text, tags, features = statement.text, statement.tags, statement.features
        if text is None and tags is None and features is None and statement.id is not None:
            return Relabel(id_, time, spelling, weight, statement.source, made)
        if features:
            self._algorithm.check(features, self._counting)
            if self._counting.algorithm is None and any(
                isinstance(value, float) for value in features.values()
            ):
                raise BadRecord(
                    Cause.INVALID_FIELD,
                    "numbers in `features` could be counts or measurements: name the algorithm, "
                    "with --algorithm weighted for counts or --algorithm mixed for measurements",
                )
        sample = Sample(
            text=without_markup(text) if text else None,
            tags=[_as_text(tag, "tags", limits.NAME_LENGTH) for tag in tags] if tags else None,
            features=features or None,
            spelling=spelling,
            weight=weight or UNIT,
            source=statement.source,
        )
        return Learn(id_, time, sample, key == id_.encode(), made)


def _as_text(name: str | int, field: str, most: int) -> str:
    """The decoder has checked the length of text, but cannot check that of a number."""
    if len(text := str(name)) > most:
        raise BadRecord(Cause.TOO_LARGE, f"invalid field `{field}`: a number of more than {most:,} digits")
    return text


@lru_cache(maxsize=4096)
def _spelling(name: str | int | None) -> str:
    spelling = "" if name is None else spelling_of(_as_text(name, "class", limits.CLASS_LENGTH))
    if not spelling:
        raise BadRecord(
            Cause.NO_CLASS, 'a sample needs a `class`; to forget one, send its `id` and "forget": true'
        )
    return spelling


def _merge(upkeep: Upkeep, time: int, made: int) -> Merge:
    into = None if upkeep.into is None else _spelling(upkeep.into)
    return Merge(class_of(_spelling(upkeep.merge)), time, into, made)
