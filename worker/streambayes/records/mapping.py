"""Turns other people's records into ours, by a JMESPath expression for each field and one for a filter."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.records.expressions import Expression, is_true

ARTICLE_FIELDS = ("id", "text", "tags", "features")
FIELDS = (*ARTICLE_FIELDS, "class", "weight", "source", "time", "forget")

_FORGET_FIELDS = ("id", "source", "time")
_NAME = r"""[^][{}()|&!=<>'"`@*?,.]+"""
_PLAIN_PATH = re.compile(rf"{_NAME}(\.{_NAME})*")

_Getter = Callable[[dict[str, Any], bytes | None], Any]


class FieldMapping:
    """What `--map` and `--where` ask for. One thread at a time may use it.

    An expression is a plain name or dotted path in any script (`Article Text`, `after.类别`), or JMESPath,
    in which `key()` is the Kafka key. An empty one leaves its field unset.

    With `only_mapped`, mapping any field hides all that are not mapped. Otherwise they keep their names.

    >>> mapping = FieldMapping({"class": "desk", "text": "[title, body]"}, "live", only_mapped=True)
    >>> mapping.apply({"desk": ["law"], "title": "Vote", "body": None, "weight": 0, "live": True})
    {'class': 'law', 'text': 'Vote'}
    """

    def __init__(self, fields: dict[str, str], where: str | None, *, only_mapped: bool) -> None:
        if unknown := [field for field in fields if field not in FIELDS]:
            raise Misconfigured(
                f"--map {unknown[0]}=...: a record has no such field. "
                f"Write FIELD=EXPRESSION, with FIELD one of {', '.join(FIELDS)}."
            )
        self.fields = {field: expression.strip() for field, expression in fields.items()}
        self.where = where
        self.only_mapped = only_mapped
        self.reads: dict[str, set[str]] = {}
        """For each mapped field, and for `where`, the names that its expression mentions."""

        self.id_from_key = False
        """Whether the expression for `id` calls `key()`."""

        self._getters: dict[str, _Getter] = {}
        for field, source in self.fields.items():
            if _PLAIN_PATH.fullmatch(source):
                self._getters[field], self.reads[field] = _follow(source), {source}
            elif source:
                expression = Expression(source, f"--map {field}")
                self._getters[field], self.reads[field] = expression.evaluate, expression.names
                if field == "id":
                    self._getters[field], self.id_from_key = _as_id(expression.evaluate), expression.reads_key
        self._filter: _Getter | None = None
        if where is not None:
            expression = Expression(where, "--where")
            self._filter, self.reads["where"] = expression.evaluate, expression.names
        self._forget = self._getters.pop("forget", None)
        self._forget_getters = {f: get for f, get in self._getters.items() if f in _FORGET_FIELDS}
        self.keeps_names = not (only_mapped and fields)
        self._skips_deletions = False

    def __bool__(self) -> bool:
        """Whether there is anything to map or filter."""
        return bool(self.fields or self._forget) or self.where is not None

    def for_articles(self) -> FieldMapping:
        """The same mapping without the fields that only samples have. It filters deletions out."""
        fields = {field: source for field, source in self.fields.items() if field in ARTICLE_FIELDS}
        mapping = FieldMapping(fields, self.where, only_mapped=self.only_mapped)
        mapping._forget, mapping._skips_deletions = self._forget, True
        return mapping

    def id_in(self, key: bytes | None) -> Any:
        """What the expression for `id` gives for a record that is nothing but this key. Raises `BadRecord`."""
        return self._getters["id"]({}, key)

    def apply(self, record: dict[str, Any], key: bytes | None = None) -> dict[str, Any] | None:
        """The record in our form, or None if it is filtered out. Raises `BadRecord` if an expression fails.

        A record that says `forget` always passes the filter, and its content is not looked at: a deletion
        seldom carries the fields that those expressions ask for.
        """
        mapped = {f: v for f, v in record.items() if f not in self.fields} if self.keeps_names else {}
        if self._forget and (forget := self._forget(record, key)) is not None:
            mapped["forget"] = forget

        if mapped.get("forget") is True:
            if self._skips_deletions:
                return None
            getters = self._forget_getters
        elif self._filter is None or is_true(self._filter(record, key)):
            getters = self._getters
        else:
            return None
        for field, get in getters.items():
            if (value := get(record, key)) is not None:
                mapped[field] = value

        if isinstance(mapped.get("class"), list):
            mapped["class"] = _only_class(mapped["class"])
        if isinstance(mapped.get("text"), list):
            mapped["text"] = "\n".join(_texts(mapped["text"])) or None
        return mapped


def _follow(path: str) -> _Getter:
    """Looks up a dotted path, unless the record has that very name, as flattened exports do."""
    steps = path.split(".")

    def get(record: dict[str, Any], key: bytes | None) -> Any:
        if path in record:
            return record[path]
        value: Any = record
        for step in steps:
            value = value.get(step) if isinstance(value, dict) else None
        return value

    return get if len(steps) > 1 else lambda record, key: record.get(path)


def _as_id(get: _Getter) -> _Getter:
    """An expression can make a number that a MessagePack result could not hold. Its digits are the same id."""

    def get_id(record: dict[str, Any], key: bytes | None) -> Any:
        id_ = get(record, key)
        return str(id_) if type(id_) is int and not -(2**63) <= id_ < 2**64 else id_

    return get_id


def _only_class(classes: list[Any]) -> Any:
    if len(classes) > 1:
        raise BadRecord(
            Cause.INVALID_FIELD,
            f"An article has one class, and this one lists {len(classes)}. "
            "Map one of them, such as the first with `[0]`, or filter such records out.",
        )
    return classes[0] if classes else None


def _texts(parts: list[Any]) -> Iterator[str]:
    """The text fields in a list, or in lists within it, such as `[title, paragraphs]`."""
    for part in parts:
        for text in part if isinstance(part, list) else [part]:
            if type(text) in (str, int, float):
                yield str(text)
            elif text is not None:
                raise BadRecord(
                    Cause.INVALID_FIELD, f"`text` lists a {type(text).__name__}, where text is expected."
                )
