"""What each character is and what it folds to, frozen at Unicode 14.

Stored samples are tokenised again when they are corrected, so nothing here may depend on the Python
version. `scripts/make_character_table.py` wrote the table.
"""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import numpy as np

from streambayes.compiled import CodePoints

# The bits of a table entry.
FOLD = (1 << 18) - 1
"""XOR with these bits gives the folded character."""
SPACED = 1 << 18
UNSPACED = 1 << 19
IGNORED = 1 << 20
"""Soft hyphens, joiners and variation selectors: they neither split a word nor belong to it."""
CONTEXTUAL = 1 << 21
"""The table cannot fold it: it combines with its neighbours, or it becomes several characters."""
LONG_SEPARATOR = 1 << 22
"""Becomes several separators, as `…` does. That matters in a tag, but not between words."""
UNASSIGNED = 1 << 23
SCRIPT_SHIFT = 24

SCRIPTS = (
    *("none", "latin", "han", "hangul", "thai", "lao", "khmer", "myanmar", "arabic", "armenian", "bengali"),
    *("cyrillic", "devanagari", "ethiopic", "georgian", "greek", "gujarati", "gurmukhi", "hebrew", "kannada"),
    *("malayalam", "mongolian", "oriya", "sinhala", "syriac", "tamil", "telugu", "thaana", "tibetan"),
    "other",
)
"""Kana count as `han`. Digits and marks that scripts share are `none`."""
LATIN = SCRIPTS.index("latin")


@cache
def table() -> CodePoints:
    """One entry for each code point."""
    with files(__package__).joinpath("characters.npz").open("rb") as file:
        runs = np.load(file)
        entries: CodePoints = np.repeat(runs["entries"], runs["lengths"])
    return entries


def fold(text: str) -> str:
    """NFKC, then case folding. Characters newer than Unicode 14 stay as they are."""
    if text.isascii():
        return text.lower()
    parts = _unassigned().split(text)
    parts[::2] = [unicodedata.normalize("NFKC", part).casefold() for part in parts[::2]]
    return "".join(parts)


def fold_case(text: str) -> str:
    """Case folding alone, in NFC, with the same care for newer characters."""
    parts = _unassigned().split(text)
    parts[::2] = [unicodedata.normalize("NFC", part.casefold()) for part in parts[::2]]
    return "".join(parts)


@cache
def _unassigned() -> re.Pattern[str]:
    edges = np.flatnonzero(np.diff(table() & UNASSIGNED, prepend=0, append=0)).tolist()
    ranges = "".join(
        f"{chr(first)}-{chr(end - 1)}" for first, end in zip(edges[::2], edges[1::2], strict=True)
    )
    # The look-ahead spares common characters a walk through the ranges beyond the basic plane.
    return re.compile(f"((?=[^\\x00-\\u0377\\u0900-\\u097f\\u4e00-\\u9fff])[{ranges}])")
