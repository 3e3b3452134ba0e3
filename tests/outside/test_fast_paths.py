"""The shortcuts give what the long way gives."""

import jmespath
import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from streambayes.errors import BadRecord
from streambayes.features.decoding import Decoder
from streambayes.features.expressions import Expression
from streambayes.features.mapping import Mapping
from streambayes.features.records import Article, Statement

NAMES = st.sampled_from(["a", "b", "text", "class", "source", "类别"])
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.5, "", "x", "y"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=8
)
RECORDS = st.dictionaries(NAMES, VALUES)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except BadRecord as bad:
        return bad.reason


@pytest.mark.parametrize(
    "source",
    [
        *(
            "a.b",
            "a[0]",
            "a[-2].b",
            "a[]",
            "a[].b",
            "a[*].b[]",
            "a[*].b[*].a",
            "a[1:]",
            "a | [0]",
            "@.a",
            "a.[a, b]",
        ),
        *(
            "a || b",
            "a && b",
            "!a",
            "a == 'x'",
            "a != 'x' && b",
            "a == `1`",
            "a[?b == 'x'].a",
            "{k: a.b}",
            "a.*",
        ),
    ],
)
@given(record=RECORDS)
@example(record={"a": [{"b": [{"a": 0}, None]}, [{"b": "x", "a": 1}], {"b": "x", "a": []}], "b": 0})
def test_compiled_expression_agrees_with_the_library(source, record):
    assert repr(Expression(source, "--where").evaluate(record, None)) == repr(jmespath.search(source, record))


@pytest.mark.parametrize("encode", [msgspec.json.encode, msgspec.msgpack.encode])
@given(
    kind=st.sampled_from([Article, Statement]),
    fields=st.dictionaries(st.sampled_from(["id", "text", "class", "tags", "weight"]), NAMES | st.just("")),
    only_mapped=st.booleans(),
    record=st.dictionaries(NAMES, st.sampled_from(["x", "y", 1, None, ["x"]])) | RECORDS,
)
def test_renaming_agrees_with_mapping(encode, kind, fields, only_mapped, record):
    decoder = Decoder(kind, Mapping(fields, None, only_mapped=only_mapped))
    assert outcome(decoder.decode, encode(record)) == outcome(decoder.convert, record)


def test_plain_renames_never_reach_the_general_mapping():
    mapping = Mapping({"class": "类别", "text": "Article Text"}, None, only_mapped=True)
    mapping.apply = lambda *_: pytest.fail("took the long way")
    record = {"类别": "law", "Article Text": "vote", "source": {"connector": "mysql"}}
    assert Decoder(Statement, mapping).decode(msgspec.json.encode(record)) == Statement(
        class_="law", text="vote"
    )
