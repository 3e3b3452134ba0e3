"""Python objects to typed records, by the same checks as records from a topic."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import count, islice
from typing import Any

import msgspec
import numpy as np

from streambayes.errors import BadRecord, Cause
from streambayes.records.batch import RecordBatch, attempts
from streambayes.records.decoding import Decoder
from streambayes.records.mapping import ARTICLE_FIELDS, FIELDS
from streambayes.records.nesting import too_deep
from streambayes.records.types import Article, Statement

_BATCH = 5_000
_DECODERS: dict[type, Decoder[Any]] = {Article: Decoder(Article), Statement: Decoder(Statement)}
_FIELDS = {Article: frozenset(ARTICLE_FIELDS), Statement: frozenset(FIELDS)}


def decode_objects[Record: (Article, Statement)](
    kind: type[Record], objects: Iterable[object]
) -> Iterator[RecordBatch[Record]]:
    """From mappings of fields, or texts. A record shares nothing with its object, which is read as it comes."""
    pack, rest = partial(_packed, _FIELDS[kind]), iter(objects)
    for first in count(0, _BATCH):
        if not (packed := attempts(pack, islice(rest, _BATCH))):
            return
        yield _DECODERS[kind].decode(RecordBatch.of(packed, first))


def _packed(names: frozenset[str], record: object) -> bytes:
    if isinstance(record, str):
        fields = {"text": record}
    elif isinstance(record, (dict, Mapping)):
        fields = {name: value for name, value in record.items() if name in names}
        if isinstance(time := fields.get("time"), date):
            fields["time"] = time.isoformat()
    else:
        raise BadRecord(Cause.MALFORMED, f"a record is a dict or a text, not {type(record).__name__}")
    try:
        return _encode(fields)
    except UnicodeEncodeError:
        raise BadRecord(
            Cause.MALFORMED,
            "the record holds a lone surrogate, which is not a character: was it read in the wrong encoding?",
        ) from None
    except RecursionError:
        raise too_deep() from None
    except (TypeError, OverflowError) as error:
        raise BadRecord(Cause.INVALID_FIELD, f"the record cannot be read: {error}") from None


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


_encode = msgspec.msgpack.Encoder(enc_hook=plain, decimal_format="number").encode
