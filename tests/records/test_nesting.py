import json
import threading
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambayes import limits
from streambayes.errors import BadRecord
from streambayes.records.batch import RecordBatch
from streambayes.records.decoding import Decoder, typed
from streambayes.records.mapping import FieldMapping
from streambayes.records.objects import decode_objects
from streambayes.records.types import Article

DEEP = 1_000_000


def in_json(depth, field="x"):
    return b'{"%s":%s%s}' % (field.encode(), b"[" * (depth - 1), b"]" * (depth - 1))


def in_messagepack(depth, field="x"):
    return b"\x81" + msgpack.packb(field) + b"\x91" * (depth - 2) + b"\x90"


def framed(depth, field="x"):
    return b'\0\0\0\0"' + in_json(depth, field)


def decoder(**fields):
    return Decoder(Article, FieldMapping(fields, None, only_mapped=True) if fields else None)


@pytest.fixture(params=[256 << 10, 8 << 20, 1 << 30], ids=["small stack", "usual stack", "vast stack"])
def on_thread(request):
    usual = threading.stack_size(request.param)
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()
    threading.stack_size(usual)


@pytest.mark.parametrize("nested", [in_json, in_messagepack, framed])
@pytest.mark.parametrize("depth", [limits.NESTING + 1, DEEP])
def test_a_deep_record_is_rejected_whatever_the_stack(on_thread, nested, depth):
    for each in decoder(), decoder(text="x"):
        for field in "x", "explain":
            values = [b"{}", nested(depth, field), b"{}"]
            batch = on_thread(each.decode, RecordBatch.of(values))
            assert batch.positions == [0, 2]
            assert (batch.rejects[1].cause, batch.rejects[1].reason) == (
                "too_large",
                "the record is nested too deeply",
            )


@pytest.mark.parametrize(
    "nested",
    [in_json, in_messagepack, lambda n: b'{"x":' * n + b"1" + b"}" * n, lambda n: b"\x81\xa1x" * n + b"\1"],
)
def test_a_record_at_the_nesting_limit_is_read(nested):
    assert decoder().parse(nested(limits.NESTING)) == Article()
    assert decoder(text="y").parse(nested(limits.NESTING)) == Article()


@pytest.mark.parametrize("nested", [in_json, framed])
def test_a_deep_key_is_rejected(on_thread, nested):
    with pytest.raises(BadRecord, match="nested"):
        on_thread(decoder(id="key().x").parse, b"{}", nested(DEEP))


def test_a_deep_python_object_is_rejected(on_thread):
    deep = []
    for _ in range(100_000):
        deep = [deep]
    with pytest.raises(BadRecord, match="nested"):
        on_thread(next, decode_objects(Article, [{"tags": deep}])).all_good()


@pytest.mark.parametrize("expression", ["x == y", "join(' ', x)", "abs(x)", "[x]", "[[to_string(x), x]]"])
def test_a_deep_value_that_is_compared_or_printed_gives_a_short_reason(on_thread, expression):
    record = {"x": [], "y": []}
    for _ in range(limits.NESTING):
        record = {name: [value] for name, value in record.items()}
    with pytest.raises(BadRecord) as caught:
        on_thread(lambda: typed(decoder(text=expression).mapping.apply(record), Article))
    assert len(caught.value.reason) < 100


scalars = st.sampled_from(
    [None, True, -1, -100, 200, 2**16, 2**40, -(2**20), 1.5, '"[{,:', "\\", "央" * 11, "[" * 300, [0] * 16]
)
binary = st.sampled_from(
    [b"\x91" * 70_000, *(msgpack.ExtType(1, b"\x91" * n) for n in (1, 2, 3, 4, 8, 16, 300))]
)


def nests(leaves):
    return st.recursive(
        leaves, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from('a"]\\'), inner), max_leaves=8
    )


def count(value):
    """The keys and values within a value."""
    inner = [*value, *value.values()] if type(value) is dict else value if type(value) is list else []
    return len(inner) + sum(map(count, inner))


@settings(max_examples=30)
@given(st.tuples(st.just(True), nests(scalars | binary)) | st.tuples(st.just(False), nests(scalars)))
def test_values_are_counted_exactly(case):
    packed, value = case

    def with_values(total):
        zeros = total - count({"a": value, "b": []})
        if packed:
            return b"\x82\xa1a" + msgpack.packb(value) + b"\xa1b\xdd" + zeros.to_bytes(4) + bytes(zeros)
        return b'{"a": %s, "b": [%s0]}' % (json.dumps(value).encode(), b"0," * (zeros - 1))

    assert decoder().parse(with_values(limits.VALUES)) == Article()
    with pytest.raises(BadRecord, match="keys and values"):
        decoder().parse(with_values(limits.VALUES + 1))


def test_keys_that_share_a_hash_are_rejected():
    keys = [[-1 - (n >> bit & 1) for bit in range(11)] for n in range(limits.COMPOUND_KEYS + 1)]
    value = b"\x81\xa1x\xde" + len(keys).to_bytes(2) + b"".join(msgpack.packb(key) + b"\0" for key in keys)
    with pytest.raises(BadRecord, match="keys that are lists"):
        decoder(text="y").parse(value)


@given(st.binary(max_size=40), st.sampled_from([b"\x8f", b"{"]))
def test_any_bytes_at_the_end_of_a_long_record_are_measured(noise, start):
    filler = b"\xa1x\xda\x40\x00" if start == b"\x8f" else b'"x":[' + b"[]," * limits.NESTING
    with pytest.raises(BadRecord):
        decoder().parse(start + filler + b" " * 0x4000 + b"\xc1" + noise)
