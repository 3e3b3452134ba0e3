"""Write the tokeniser's character table. Needs Python 3.11, for Unicode 14, and the `regex` package.

The table is part of the stored format: a model's counters can only be corrected with the table that made them.
"""

import sys
import unicodedata
from pathlib import Path

import numpy as np
import regex

from streambayes.text import characters as c

IGNORED = regex.compile(r"[\u00ad\u200c\u200d\u2060\p{Variation_Selector}]")
COMPOSES_BACKWARDS = regex.compile(r"\p{NFKC_QC=M}")
UNSPACED = {"han", "hangul", "thai", "lao", "khmer", "myanmar"}
PATTERNS = {name: rf"\p{{Script={name}}}" for name in c.SCRIPTS[1:-1]}
PATTERNS["han"] = r"[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}ー〆〱-〵]"
PATTERNS["none"] = r"[\p{Script=Common}\p{Script=Inherited}]"
SCRIPT = regex.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in PATTERNS.items()))


def kind(character: str) -> int:
    if IGNORED.match(character):
        return c.IGNORED
    if unicodedata.category(character)[0] not in "LMN":
        return 0
    script = match.lastgroup if (match := SCRIPT.match(character)) else "other"
    return (c.UNSPACED if script in UNSPACED else c.SPACED) | c.SCRIPTS.index(script) << c.SCRIPT_SHIFT


def entry(character: str) -> int:
    if unicodedata.category(character) == "Cn":
        return c.UNASSIGNED
    normal = unicodedata.normalize("NFKC", character)
    folded = normal.casefold()
    if unicodedata.combining(normal[0]) or COMPOSES_BACKWARDS.match(normal):
        return kind(character) | c.CONTEXTUAL
    if len(folded) > 1:
        return kind(character) | (c.CONTEXTUAL if any(map(kind, folded)) else c.LONG_SEPARATOR)
    return kind(folded) | ord(character) ^ ord(folded)


if __name__ == "__main__":
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("Run this with Python 3.11.")
    table = np.array([entry(chr(point)) for point in range(sys.maxunicode + 1)], np.uint32)
    starts = np.flatnonzero(np.diff(table, prepend=1))
    path = Path(c.__file__).with_name("characters.npz")
    np.savez_compressed(path, entries=table[starts], lengths=np.diff(starts, append=len(table)))
