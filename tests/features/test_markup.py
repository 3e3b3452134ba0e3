import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes import limits
from streambayes.errors import BadRecord
from streambayes.features.markup import without_markup


@pytest.mark.parametrize(
    "text",
    [
        "a < b",
        "a <b and c> d",
        "From: <me@example.org>",
        "#include <stdio.h>",
        "<grin>",
        "R&D; AT&T",
        "?a=1&copy=2;",
        "<3",
    ],
)
def test_plain_text_stays_as_it_is(text):
    assert without_markup(text) == text


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ('<p style="margin:0;color:red">one</p><p>two&nbsp;three</p>', "one two three"),
        ("<b>H</b>ello 央<span class=x>行</span>", "Hello 央行"),
        ("one<br>two<BR/>three", "one two three"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("<style>p {margin: 0}</style><script>if (a < b) go()</script><!-- note -->text", "text"),
        ("<p>a < b, says <me@example.org></p>", "a < b, says <me@example.org>"),
        ('<img src="x.png" alt="a > b">after', "after"),
        ('<a title="a < b" href=x>link</a>', "link"),
        ("<o:p>from Word</o:p>", "from Word"),
        ("<!DOCTYPE html><title>head</title>body", "head body"),
        ("fish &amp; chips &#8212; &#x4e2d; &unknown;", "fish & chips — 中 &unknown;"),
    ],
)
def test_html_gives_what_a_reader_sees(html, seen):
    assert " ".join(without_markup(html).split()) == seen


def test_only_whole_entities_are_resolved_in_plain_text():
    rest = " ?a=1&copy=2 &#" + "9" * 5000 + ";"
    assert without_markup("&amp;&#xD800;" + rest) == "&\ufffd" + rest


def test_too_many_tags_are_refused():
    with pytest.raises(BadRecord, match="HTML tags"):
        without_markup("<div>" * (limits.HTML_TAGS + 1))


@given(
    st.lists(st.sampled_from(["<p>", "</", "<a ", "=", '"', ">", "<!--", "&#xD800;", "&#0;", "<svg>", "x"]))
)
def test_broken_markup_still_gives_text_that_can_be_stored(parts):
    assert isinstance(without_markup("".join(parts)).encode(), bytes)
