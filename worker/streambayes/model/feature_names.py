"""The names of features that are no plain word or tag. They are stored, so they cannot change.

count:goals            a number in `features` that is read as a count
value:outlook=sunny    a text value
number:width=140       a measurement, in *steps*: whole multiples of the attribute's precision
term:goal=312          a word's weight in its document, in steps too
"""

import re

from streambayes.model.settings import Counting
from streambayes.text.characters import SCRIPTS, fold

COUNT, NOMINAL, NUMBER, TERM = "count:", "value:", "number:", "term:"

_UP_TO_VALUE = re.compile(r"(?:[^\\=]|\\.)*", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def nominal(attribute: str, value: str | bool) -> str:
    """The feature for a text value. The first `=` that is not escaped ends the attribute's name."""
    escaped = attribute.replace("\\", "\\\\").replace("=", "\\=")
    return f"{NOMINAL}{escaped}={value if isinstance(value, str) else str(value).lower()}"


def attribute_of(feature: str) -> str:
    """For a feature of any of the four kinds."""
    rest = feature.partition(":")[2]
    if feature.startswith(NOMINAL):
        return _ESCAPE.sub(r"\1", _UP_TO_VALUE.findall(rest)[0]) if "\\" in rest else rest.partition("=")[0]
    return rest if feature.startswith(COUNT) else rest.rpartition("=")[0]


def step_of(feature: str) -> float:
    return float(feature.rpartition("=")[2])


def readable(feature: str, counting: Counting) -> str:
    """The name for people to read, which has a measurement in its own unit and not in steps."""
    if not feature.startswith(NUMBER):
        return feature
    attribute = attribute_of(feature)
    return f"{NUMBER}{attribute}={step_of(feature) * counting.precision_of(attribute):.15g}"


def candidate_names(typed: str) -> list[str]:
    """The features that someone may mean by a word, likeliest first."""
    word = fold(typed)
    in_scripts = (f"{script}:{word}" for script in SCRIPTS[1:])
    return [typed, word, f"tag:{word}", COUNT + typed, NOMINAL + typed, *in_scripts]
