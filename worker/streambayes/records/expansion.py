"""The limit on how long a record's text may become when the tokeniser normalises it."""

import unicodedata

import numpy as np
from turbohtml import unescape

from streambayes.errors import BadRecord, Cause
from streambayes.limits import DECOMPOSED_LENGTH, NAME_LENGTH
from streambayes.records.types import Document

ALWAYS_SHORT = DECOMPOSED_LENGTH // 18
"""Text of at most this many characters, or bytes, needs no check."""


def check_expansion(document: Document) -> None:
    """Raises `BadRecord` past the limit. Only the distinct characters are decomposed."""
    text, tags = document.text or "", document.tags or ()
    if len(text) + NAME_LENGTH * len(tags) <= ALWAYS_SHORT:
        return
    whole = unescape(text) + "".join(tag for tag in tags if isinstance(tag, str))
    points, counts = np.unique_counts(np.frombuffer(whole.encode("utf-32-le"), np.uint32))
    lengths = [len(unicodedata.normalize("NFKD", chr(point))) for point in points.tolist()]
    if counts @ lengths > DECOMPOSED_LENGTH:
        raise BadRecord(
            Cause.TOO_LARGE,
            f"the text and tags have over {DECOMPOSED_LENGTH:,} characters in Unicode's NFKD form",
        )
