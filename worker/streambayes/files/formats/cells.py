"""Gives types to the fields of a record that was made from a table's text cells."""

import math
import re
from contextlib import suppress
from typing import Any

import msgspec

from streambayes.errors import BadRecord, Cause
from streambayes.files.settings import Reading

_MISSING = frozenset({"?", "NA", "N/A", "n/a", "#N/A", "NULL", "null"})
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GROUP = "[ '’\u00a0\u202f{}]"
_NUMBER = r"[-+]?(\d*|\d{{1,3}}({group}\d{{3}})+)({mark}\d+)?([eE][-+]?\d+)?"
_FORMS = {
    "point": re.compile(_NUMBER.format(group=_GROUP.format(","), mark=r"\.")),
    "comma": re.compile(_NUMBER.format(group=_GROUP.format("."), mark=",")),
}
_GROUP_MARKS = {"point": re.compile(_GROUP.format(",")), "comma": re.compile(_GROUP.format("."))}


class Cells:
    def __init__(self, reading: Reading) -> None:
        self._decimal = reading.decimal
        self._separators = dict.fromkeys(map(ord, reading.tag_separators), "\n")

    def typed(self, record: dict[str, Any]) -> dict[str, Any]:
        """Converts the fields that are not text, in place. What fits no type is left for the decoder."""
        for field in ("weight", "time"):
            if field in record:
                record[field] = self._value(field, record[field])
        if isinstance(forget := record.get("forget"), str):
            record["forget"] = _TRUTH.get(forget.lower(), forget)
        if "tags" in record:
            record["tags"] = self.tags(record["tags"])
        if isinstance(features := record.get("features"), str):
            record["features"] = _json(features)
        elif isinstance(features, dict):
            record["features"] = {name: self._value(name, cell) for name, cell in features.items()}
        return record

    def tags(self, cell: Any) -> Any:
        """The tags in a cell, or in a list of cells: a JSON list, or words with separators between them."""
        if isinstance(cell, list):
            return [tag for item in cell if item is not None for tag in self.tags(item)]
        if not isinstance(cell, str):
            return [cell]
        if cell.startswith("[") and isinstance(tags := _json(cell), list):
            return tags
        return [tag for part in cell.translate(self._separators).split("\n") if (tag := part.strip())]

    def _value(self, column: str, cell: Any) -> Any:
        """A number if the cell is one, None if it stands for a missing value, and otherwise the cell."""
        if not isinstance(cell, str):
            return cell
        if self._decimal != "comma" or "." not in cell:
            try:
                number = float(cell)
            except ValueError:
                pass
            else:
                return cell if "_" in cell else finite(column, number)
        if cell in _MISSING:
            return None
        return self._written_number(column, cell) if cell[-1:].isdigit() else cell

    def _written_number(self, column: str, cell: str) -> float | str:
        """Reads a number that has a decimal comma, grouped digits or a typeset minus."""
        text = cell.replace("−", "-")
        fits = [mark for mark, form in _FORMS.items() if form.fullmatch(text)]
        if not fits:
            return cell
        mark = self._decimal or "point"
        if mark not in fits or (self._decimal is None and "," in text):
            raise BadRecord(
                Cause.INVALID_FIELD,
                f"{column!r} is {cell}. Give the file's decimal mark: --decimal comma or --decimal point.",
            )
        with suppress(ValueError):
            return finite(column, float(_GROUP_MARKS[mark].sub("", text).replace(",", ".")))
        return cell


def finite(column: str, number: float) -> float:
    if not math.isfinite(number):
        raise BadRecord(Cause.INVALID_FIELD, f"{column!r} is {number}. Give a finite number, or ? for none.")
    return number


def _json(cell: str) -> Any:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(cell)
    return cell
