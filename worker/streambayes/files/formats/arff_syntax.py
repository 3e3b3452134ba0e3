"""The syntax of Weka's ARFF: attribute declarations and data rows.

No library does this whole: SciPy's reader lacks sparse rows and strings, liac-arff lacks dates, and neither
has weights. Errors here are `ValueError`s, to which the reader adds the place.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+" """.strip()
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}'"]|[^\s,{{}}%]+""")
_NEEDS_SCANNING = re.compile(r"""['"%]""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_STRPTIME = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d",
    "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p",
    "EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    kind: Literal["numeric", "nominal", "string", "date"]
    convert: Callable[[str], float | str]
    """Gives a token's value. A date's is in epoch milliseconds."""
    values: tuple[str, ...] = ()


def tokens(line: str) -> list[str]:
    """The line's braces, words and quoted strings (with their quotes), up to any comment."""
    if not _NEEDS_SCANNING.search(line):
        return line.replace(",", " ").replace("{", " { ").replace("}", " } ").split()
    found: list[str] = _TOKEN.findall(line)
    if "'" in found or '"' in found:
        raise ValueError("a quote is not closed")
    return found[:-1] if found[-1].startswith("%") else found


def attribute(declaration: list[str]) -> Attribute:
    """Reads the tokens that follow `@attribute`."""
    match declaration:
        case [name, "{", *listed, "}"] if listed:
            values = tuple(map(_unquote, listed))
            return Attribute(_unquote(name), "nominal", partial(_nominal, frozenset(values)), values)
        case [name, kind, *_] if kind.lower() in ("numeric", "real", "integer"):
            return Attribute(_unquote(name), "numeric", _number)
        case [name, kind] if kind.lower() == "string":
            return Attribute(_unquote(name), "string", _unquote)
        case [name, kind, *pattern] if kind.lower() == "date":
            java = " ".join(map(_unquote, pattern))
            return Attribute(_unquote(name), "date", partial(_date, _DATE_PART.sub(_directive, java)))
        case [name, kind] if kind.lower() == "relational":
            raise ValueError(
                f"attribute {name} is relational, and multi-instance data is not supported; flatten it first, "
                "as Weka's MultiInstanceToPropositional filter does"
            )
    raise ValueError("an attribute is a name and then numeric, string, date or {its, values}")


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), token[1:-1])


def _number(token: str) -> float:
    number = float(token.strip("'\""))
    if not math.isfinite(number):
        raise ValueError("a number must be finite")
    return number


def _nominal(values: frozenset[str], token: str) -> str:
    value = _unquote(token)
    if value not in values:
        raise ValueError("the header does not declare this value")
    return value


def _date(pattern: str, token: str) -> float:
    text = _unquote(token)
    moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def _directive(part: re.Match[str]) -> str:
    """A part of a Java date pattern, as `strptime` has it."""
    if part[1] is not None:
        return part[1]
    if part[0] not in _STRPTIME:
        raise ValueError(f"{part[0]} is not supported in a date pattern")
    return _STRPTIME[part[0]]
