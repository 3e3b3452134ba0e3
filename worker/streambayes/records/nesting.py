"""Limits on a record's structure, checked before a parser builds it.

A parser stops only when its thread's stack runs out, so without these the verdict would depend on the machine.
"""

import numpy as np

from streambayes.compiled import compiled, in_place
from streambayes.errors import BadRecord, Cause
from streambayes.limits import COMPOUND_KEYS, NESTING, VALUES

ALWAYS_FITS = NESTING
"""A record of at most this many bytes needs no check."""

_QUOTE, _BACKSLASH, _COMMA, _COLON, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,:[]{}'
# For each MessagePack type from 0xC0 to 0xDF: the bytes that give its length, and those that it has besides.
_LENGTH_BYTES = np.array([0, 0, 0, 0, 1, 2, 4, 1, 2, 4, *[0] * 15, 1, 2, 4, 2, 4, 2, 4])
_FIXED_BYTES = np.array([*[0] * 7, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17, *[0] * 7])


def too_deep() -> BadRecord:
    return BadRecord(Cause.TOO_LARGE, "the record is nested too deeply")


def check_structure(value: bytes, *, messagepack: bool = False) -> None:
    """Raises `BadRecord` if JSON or MessagePack is past a limit. Bad syntax is left to the parser."""
    if messagepack:
        depth, values, compound_keys = _measure_messagepack(value)
    elif len(value) > 2 * VALUES or _opening_brackets(value) > NESTING:
        depth, values, compound_keys = *_measure_json(value), 0
    else:
        return
    if depth > NESTING:
        raise too_deep()
    if values > VALUES:
        raise BadRecord(Cause.TOO_LARGE, f"the record has more than {VALUES:,} keys and values")
    if compound_keys > COMPOUND_KEYS:
        raise BadRecord(Cause.TOO_LARGE, f"the record has more than {COMPOUND_KEYS:,} keys that are lists")


def _opening_brackets(value: bytes) -> int:
    """In strings too. The two kinds differ in one bit, and NumPy is several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(value, np.uint8) | 0x20 == _OPEN_OBJECT))


@in_place
def _measure_json(value: bytes) -> tuple[int, int]:
    at = depth = values = 0
    while at < len(value) and depth <= NESTING:
        byte = value[at]
        at += 1
        if byte == _QUOTE:
            while at < len(value) and value[at] != _QUOTE:
                at += 1
                if value[at - 1] == _BACKSLASH:
                    at += 1
            at += 1
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            depth += 1
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth -= 1
            values += value[at - 2] not in (_OPEN_LIST, _OPEN_OBJECT)  # the last one has no comma
        elif byte in (_COMMA, _COLON):
            values += 1
    return depth, values


@compiled
def _measure_messagepack(value: bytes) -> tuple[int, int, int]:
    at = depth = values = compound_keys = 0
    left, is_map = np.empty(NESTING + 2, np.int64), np.empty(NESTING + 2, np.bool_)  # for each open level
    left[0], is_map[0] = 1, False
    while at < len(value) and 0 <= depth <= NESTING:
        byte = value[at]
        at += 1
        left[depth] -= 1
        length = 0
        if 0x80 <= byte < 0xC0:
            length = byte & (0x0F if byte < 0xA0 else 0x1F)
        elif 0xC0 <= byte < 0xE0:
            for place in range(at, min(at + _LENGTH_BYTES[byte - 0xC0], len(value))):
                length = length << 8 | value[place]
            at += _LENGTH_BYTES[byte - 0xC0] + _FIXED_BYTES[byte - 0xC0]
        if 0x80 <= byte < 0xA0 or 0xDC <= byte < 0xE0:
            compound_keys += is_map[depth] and left[depth] % 2 == 1
            depth += 1
            is_map[depth] = byte < 0x90 or byte >= 0xDE
            left[depth] = 2 * length if is_map[depth] else length
            values += left[depth]
        else:
            at += length
        while 0 <= depth <= NESTING and left[depth] == 0:
            depth -= 1
    return depth, values, compound_keys
