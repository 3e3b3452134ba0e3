"""Python objects to typed records, by the same checks as records from a topic."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec
import numpy as np

from streambayes.errors import BadRecord, Cause
from streambayes.records.decoding import Decoder
from streambayes.records.mapping import ARTICLE_FIELDS, FIELDS
from streambayes.records.nesting import too_deep
from streambayes.records.types import Article, Statement


class Converter[Record: (Article, Statement)]:
    """The record shares nothing with the object, which stays as it is."""

    def __init__(self, kind: type[Record]) -> None:
        self._decoder: Decoder[Record] = Decoder(kind)
        self._fields = frozenset(FIELDS if kind is Statement else ARTICLE_FIELDS)
        self._encode = msgspec.msgpack.Encoder(enc_hook=plain, decimal_format="number").encode

    def convert(self, given: object) -> Record:
        """From a mapping of fields, or a text. Raises `BadRecord`."""
        if isinstance(given, str):
            fields = {"text": given}
        elif isinstance(given, (dict, Mapping)):
            fields = {name: value for name, value in given.items() if name in self._fields}
            if isinstance(time := fields.get("time"), date):
                fields["time"] = time.isoformat()
        else:
            raise BadRecord(Cause.MALFORMED, f"a record is a dict or a text, not {type(given).__name__}")
        try:
            packed = self._encode(fields)
        except UnicodeEncodeError:
            raise BadRecord(
                Cause.MALFORMED,
                "the record holds a lone surrogate, which is not a character: was it read in the wrong encoding?",
            ) from None
        except RecursionError:
            raise too_deep() from None
        except (TypeError, OverflowError) as error:
            raise BadRecord(Cause.INVALID_FIELD, f"the record cannot be read: {error}") from None
        record = self._decoder.decode(packed)
        assert record is not None  # nothing is filtered
        return record


def plain(value: Any) -> object:
    """The built-in value for one of NumPy's, or of a subclass."""
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    for kind in str, int, float:
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}, and not text, a number, a list or a dict")
