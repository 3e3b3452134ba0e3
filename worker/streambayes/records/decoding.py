"""Bytes to typed records, or to the reason why not."""

import codecs
import dataclasses
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.records.batch import RecordBatch, attempts
from streambayes.records.expansion import ALWAYS_SHORT, check_expansion
from streambayes.records.mapping import FieldMapping
from streambayes.records.nesting import ALWAYS_FITS, check_structure, too_deep
from streambayes.records.types import Article, Statement

EMPTY = BadRecord(Cause.MALFORMED, "the record is empty")
_OPEN_BRACE = ord("{")
MESSAGEPACK_MAPS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
_REGISTRY_FRAME = 5
"""Schema Registry puts a zero byte and a four-byte schema id in front of the payload."""
_JSON_OBJECT = re.compile(rb'\s*\{\s*["}]')
_AVRO = (b"\xc3\x01", b"Obj\x01")  # a single object, and a container file

# Faults that the JSON parser reports only as bad syntax.
_HINTS = (
    (re.compile(rb"[:,\[]\s*-?(NaN|Infinity)\s*[,}\]]"), "JSON has no NaN or Infinity; send null instead"),
    (re.compile(rb"(?i)\\ud[89ab]..(?!\\ud[c-f])"), "it holds a lone surrogate, which is not a character"),
)


def is_messagepack(value: bytes) -> bool:
    return value[0] in MESSAGEPACK_MAPS


class Decoder[Record: (Article, Statement)]:
    """Makes records of one kind from JSON objects and MessagePack maps."""

    def __init__(self, kind: type[Record], mapping: FieldMapping | None = None) -> None:
        self._kind: type[Record] = kind
        self.mapping = mapping
        shape = kind if mapping is None else dict[str, Any]
        self._json: msgspec.json.Decoder[Any] = msgspec.json.Decoder(shape)
        self._messagepack: msgspec.msgpack.Decoder[Any] = msgspec.msgpack.Decoder(shape)

    def decode(
        self,
        batch: RecordBatch[Any],
        key_at: Callable[[int], bytes | None] = lambda position: None,
        tombstone: Record | BadRecord | None = EMPTY,
    ) -> RecordBatch[Record]:
        """From a batch of bytes. The mapping may look at their keys. A value that is None gives `tombstone`."""
        values = batch.records
        results: list[Any] = []
        plain = self.mapping is None and _all_fit(values)
        parser = self._messagepack if values and values[0] and is_messagepack(values[0]) else self._json
        rest, looked_closer = iter(values), False
        while True:
            if plain:  # the parser takes them one after another, until one needs a closer look
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError):
                    results.extend(map(parser.decode, rest))
            if (at := len(results)) == len(values):
                return (
                    batch.replace(results) if looked_closer else dataclasses.replace(batch, records=results)
                )
            looked_closer = True
            try:
                value = values[at]
                results.append(tombstone if value is None else self.parse(value, key_at(batch.positions[at])))
            except BadRecord as bad:
                results.append(bad.with_traceback(None))

    def parse(self, value: bytes, key: bytes | None = None) -> Record | None:
        """The step that `decode` takes for one value. None if it is filtered out. Raises `BadRecord`."""
        if not 0 < len(value) <= ALWAYS_FITS:
            _check_size(value)
        try:
            if value[0] == _OPEN_BRACE:
                record = self._json.decode(value)
            elif is_messagepack(value):
                record = self._messagepack.decode(value)
            else:
                record = self._json.decode(_unframed(value))
        except msgspec.ValidationError as error:
            raise (_malformed(value, error) if _is_binary(value) else _invalid(error)) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise _malformed(value, error) from None
        except RecursionError:
            raise too_deep() from None
        if self.mapping is not None:
            return typed(self.mapping.apply(record, key), self._kind)
        if len(value) > ALWAYS_SHORT:
            check_expansion(record)
        return record  # type: ignore[no-any-return]  # the parser's type depends on the mapping


def typed[Record: (Article, Statement)](fields: dict[str, Any] | None, kind: type[Record]) -> Record | None:
    """The record of what a mapping gave. Raises `BadRecord`."""
    if fields is None:
        return None
    try:
        record = msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise _invalid(error) from None
    check_expansion(record)
    return record


def _unframed(value: bytes) -> bytes:
    return value[_REGISTRY_FRAME:] if value[0] == 0 else value.removeprefix(codecs.BOM_UTF8)


def _is_binary(value: bytes) -> bool:
    """Whether this is Avro, or something behind Schema Registry's framing that does not begin as JSON does."""
    return value.startswith(_AVRO) or (value[0] == 0 and not _JSON_OBJECT.match(value, _REGISTRY_FRAME))


def _check_size(value: bytes) -> None:
    if not (size := len(value)):
        raise BadRecord(EMPTY.cause, EMPTY.reason)
    if size > limits.RECORD_BYTES:
        raise BadRecord(
            Cause.TOO_LARGE, f"the record has {size:,} bytes; the limit is {limits.RECORD_BYTES:,}"
        )
    check_structure(_unframed(value), messagepack=is_messagepack(value))


def _all_fit(values: Sequence[bytes | None]) -> bool:
    """Whether the parser's own checks are all that these still need."""
    if (longest := max(map(len, filter(None, values)), default=0)) <= ALWAYS_FITS:
        return True
    long = (value for value in values if value and len(value) > ALWAYS_FITS)
    return longest <= ALWAYS_SHORT and not any(attempts(_check_size, long))


def _invalid(error: msgspec.ValidationError) -> BadRecord:
    problem, _, field = str(error).partition(" - at ")
    if not field:
        return BadRecord(Cause.MALFORMED, f"a record must be a JSON object or a MessagePack map: {problem}")
    cause = Cause.TOO_LARGE if "length <=" in problem else Cause.INVALID_FIELD
    return BadRecord(cause, f"invalid field {field.replace('$.', '')}: {problem}")


def _malformed(value: bytes, error: Exception) -> BadRecord:
    if _is_binary(value):
        return BadRecord(
            Cause.MALFORMED,
            "the record has the framing of Schema Registry or Avro, and is not JSON: Avro and Protobuf are not "
            "supported, so convert the topic to JSON or MessagePack",
        )
    if is_messagepack(value):
        return BadRecord(Cause.MALFORMED, f"not valid MessagePack: {error}")
    problem = next((hint for pattern, hint in _HINTS if pattern.search(value)), error)
    return BadRecord(Cause.MALFORMED, f"not valid JSON: {problem}")
