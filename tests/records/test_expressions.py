"""The shortcuts give what the long way gives."""

import jmespath
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from streambayes.records.expressions import Expression

NAMES = st.sampled_from(["a", "b", "text", "class", "source", "类别"])
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.5, "", "x", "y"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=8
)
RECORDS = st.dictionaries(NAMES, VALUES)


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
