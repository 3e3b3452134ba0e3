"""Gives types to the fields of a record that was made from a table's text cells."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from streambayes.errors import BadRecord, Cause
from streambayes.files.settings import Reading
from streambayes.files.tables.profile import ColumnProfile

_CELLS_AT_ONCE = 200_000
_MISSING = frozenset({"?", "NA", "N/A", "n/a", "#N/A", "NULL", "null"})
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GROUP_MARKS = {"point": re.compile("[ '’,]"), "comma": re.compile("[ '’.]")}
_FORMS = {
    mark: re.compile(
        rf"[-+]?(\d*|\d{{1,3}}({_GROUP_MARKS[mark].pattern}\d{{3}})+)({sign}\d+)?([eE][-+]?\d+)?"
    )
    for mark, sign in (("point", r"\."), ("comma", ","))
}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_DISPLAYED = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥%-]|\([\d.,]+\)|#[A-Z/0]+[!?]")
"""What a spreadsheet shows in place of a number: money, a percentage, an accountant's minus, an error."""


class CellTypes:
    """Reads the cells of one table. With `points_may_group`, 1.234 is in doubt as well as 1,234."""

    def __init__(self, reading: Reading, *, points_may_group: bool = False) -> None:
        self._decimal = reading.decimal
        self._doubts_points = points_may_group and reading.decimal is None
        self._separators = dict.fromkeys(map(ord, reading.tag_separators), "\n")
        self._nominal = {name.casefold() for name in reading.nominal_columns}
        self.named: set[str] = set()
        """The features whose cells are names, whatever they look like."""
        self.is_text: dict[str, bool] = {}
        """The features that must hold only text, or only numbers, so that a typo is not a new category."""

    def profiles(self, cells: Iterator[tuple[str, str]]) -> dict[str, ColumnProfile]:
        """Count pairs of a feature's name and a cell. Those that would make bad rows anyway are left out."""
        profiles: defaultdict[str, ColumnProfile] = defaultdict(ColumnProfile)
        while some := Counter(islice(cells, _CELLS_AT_ONCE)):
            for (name, cell), times in some.items():
                try:
                    value = self._value(name, cell)
                except BadRecord:
                    continue
                if value is not None:
                    profiles[name].count(value, times)
        return dict(profiles)

    def typed(self, record: dict[str, Any]) -> dict[str, Any]:
        """Converts the fields that are not text, in place. What fits no type is left for the decoder."""
        for field in ("weight", "time"):
            if isinstance(record.get(field), str):
                record[field] = self._value(field, record[field])
        if isinstance(forget := record.get("forget"), str):
            record["forget"] = _TRUTH.get(forget.lower(), forget)
        if "tags" in record:
            record["tags"] = self.tags(record["tags"])
        if isinstance(features := record.get("features"), str):
            record["features"] = _json(features)
        elif isinstance(features, dict):
            record["features"] = {name: self._feature(name, cell) for name, cell in features.items()}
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

    def _feature(self, column: str, cell: Any) -> Any:
        if not isinstance(cell, str) or (self._nominal and column.casefold() in self._nominal):
            return cell
        cell = unicodedata.normalize("NFC", cell)
        if column in self.named:
            return None if cell in _MISSING else cell
        value = self._value(column, cell)
        is_text = isinstance(value, str)
        if value is not None and self.is_text.get(column, is_text) != is_text:
            others = "numbers" if is_text else "text"
            raise _doubt(column, cell, f"Other rows have {others} there. If both are meant, {_keep(column)}")
        return value

    def _value(self, column: str, cell: str) -> float | str | None:
        """A number if the cell is one, None if it stands for a missing value, and otherwise the cell."""
        try:
            number = float(cell)
        except ValueError:
            return None if cell in _MISSING else self._written_number(column, cell)
        if not math.isfinite(number):
            raise _doubt(column, cell, "Give a finite number, or leave the cell empty.")
        if "_" in cell or (self._decimal == "comma" and "." in cell):
            return self._written_number(column, cell)
        if self._doubts_points and _MAYBE_THOUSANDS.fullmatch(cell):
            raise _which_mark(column, cell)
        return number

    def _written_number(self, column: str, cell: str) -> float | str:
        """Reads a number that has a decimal comma, grouped digits or typeset characters."""
        if cell.isalpha():
            return cell
        text = unicodedata.normalize("NFKC", cell).replace("−", "-")
        if _DISPLAYED.fullmatch(text):
            raise _doubt(column, cell, f"Save it as a plain number, or {_keep(column)}")
        fits = [mark for mark, form in _FORMS.items() if form.fullmatch(text)]
        mark = self._decimal or "point"
        if fits and (mark not in fits or (self._decimal is None and "," in text)):
            raise _which_mark(column, cell)
        if fits:
            with suppress(ValueError):  # the forms also fit a bare sign
                return float(_GROUP_MARKS[mark].sub("", text).replace(",", "."))
        return cell


def _doubt(column: str, cell: str, advice: str) -> BadRecord:
    return BadRecord(Cause.INVALID_FIELD, f"{column!r} is {cell[:40]!r}. {advice}")


def _which_mark(column: str, cell: str) -> BadRecord:
    return _doubt(column, cell, "Give the file's decimal mark: --decimal comma or --decimal point.")


def _keep(column: str) -> str:
    return f"read the column as text with --nominal-columns {column!r}."


def _json(cell: str) -> Any:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(cell)
    return cell
