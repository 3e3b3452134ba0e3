import email
import re
import tarfile
import time
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from streambayes import limits
from streambayes.records.markup import without_markup

INLINE = "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span"
INLINE = f"{INLINE} strike strong sub sup time tt u var wbr".split()
UNSEEN = ["script", "style", "template", "iframe", "noembed", "noframes"]


def seen_in_tree(html):
    """The reference: the text of the tree that a browser builds, with a space around each block."""

    def walk(node):
        if node.is_text_node:
            return node.text_content
        if not node.is_element_node:
            return ""
        inside = "" if node.tag in UNSEEN else "".join(map(walk, node.iter(include_text=True)))
        return inside if node.tag in INLINE else f" {inside} "

    return walk(LexborHTMLParser(html).root)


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
        "put it in a <style> block. claim lottery prize",
        "a <script> or an <iframe>, x<y &c",
        "comments start with <!-- and so on -> see above",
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
        ("<noscript><a href=x>link</a></noscript>", "link"),
        ("<p>AC<!-- x -->COUNT AC<!x>COUNT", "ACCOUNT ACCOUNT"),
        ("<script>write('<script src=x><\\/script>')</script>after", "after"),
        ("<svg><title/><style/></svg>one<title>two</title><style>a{}</style>", "one two"),
        ("fish &amp; chips &#8212; &#x4e2d; &unknown;", "fish & chips — 中 &unknown;"),
    ],
)
def test_html_gives_what_a_reader_sees(html, seen):
    assert " ".join(without_markup(html).split()) == seen


def test_only_whole_entities_are_resolved_in_plain_text():
    rest = " ?a=1&copy=2 &#" + "9" * 5000 + ";"
    assert without_markup("&amp;&#xD800;" + rest) == "&\ufffd" + rest


@pytest.mark.parametrize("name", [*UNSEEN, "title", "textarea", "xmp", "plaintext", "SCRIPT"])
def test_an_element_that_is_never_closed_keeps_the_words_after_it(name):
    assert without_markup(f"<style>a</style>use <{name} id=x> and <b>win</b>").split() == [
        "use",
        "and",
        "win",
    ]


TEXTS = st.sampled_from(
    ["goal", "央行", " ", "\r\n", "&amp;", "&nbsp;", "&#x4e2d;", "&eacute", "1 < 2", "x > y"]
)
ATTRIBUTES = st.sampled_from(["", " id=x", ' title="a > b"', " alt='<p>' hidden", '\nhref = "?a=1&b=2"'])
WHOLE = st.sampled_from(
    [
        *("<br>", "<HR/>", "<img src=x.png>", "<!-- <p>note</p> -->", "<style>p > a {color: red}</style>"),
        *("<script>if (a<b) write('<p>')</script>", "<script><!-- '<script></script>' --></script>"),
        *("<template>a<template>b</template>c</template>", "<iframe src=x>none</iframe>"),
        *("<textarea>a &amp; b</textarea>", "<table><tr><td>a</td><td>b</td></tr></table>"),
    ]
)
NAMES = st.sampled_from(["div", "b", "SPAN", "em", "section", "o:p", "my-tag", "noscript", "font"])
WELL_FORMED = st.recursive(
    TEXTS | WHOLE,
    lambda inner: st.builds("<{0}{1}>{2}</{0}>".format, NAMES, ATTRIBUTES, st.lists(inner).map("".join)),
    max_leaves=12,
)
STRAY = st.builds("<{}{}{}>".format, st.sampled_from(["", "/"]), NAMES | st.sampled_from("pa"), ATTRIBUTES)


@given(WELL_FORMED)
def test_well_formed_html_gives_the_words_of_a_browsers_tree(body):
    html = f"<!DOCTYPE html><html><head><title>head</title></head><body>{body}</body></html>"
    assert without_markup(html).split() == seen_in_tree(html).split()


@given(st.lists(TEXTS | WHOLE | STRAY, max_size=20))
def test_sloppy_html_gives_the_characters_of_a_browsers_tree(parts):
    """Only the spaces may differ: a tree leaves out stray end tags, and adds missing ones."""
    html = "<body>" + "".join(parts)
    assert "".join(without_markup(html).split()) == "".join(seen_in_tree(html).split())


@pytest.mark.long
def test_real_mail_gives_the_words_of_a_browsers_tree(shared_data):
    with tarfile.open(shared_data / "spam/spamassassin.tar.gz") as archive:
        mails = [mail for member in archive if b"text/html" in (mail := archive.extractfile(member).read())]
    parts = [part for mail in mails for part in email.message_from_bytes(mail).walk()]
    pages = [
        p.get_payload(decode=True).decode("latin-1") for p in parts if p.get_content_type() == "text/html"
    ]
    counts = Counter()
    for page in pages:
        ours, theirs = (Counter(re.findall(r"\w+", read(page))) for read in (without_markup, seen_in_tree))
        counts.update(words=theirs.total(), lost=(theirs - ours).total(), added=(ours - theirs).total())
    print(len(pages), counts)
    assert len(pages) > 1000
    assert counts["lost"] < counts["words"] / 1000
    assert counts["added"] < counts["words"] / 100  # addresses in angle brackets, and what is never closed


COSTLY = {
    "reopened tags": lambda n: (
        "<p>" + "".join(f"<b id={i}>" for i in range(n // 20)) + "<p>goal " * (n // 20)
    ),
    "attributes": lambda n: "</p><p " + " ".join(f"a{i}" for i in range(n // 8)) + ">",
    **{
        unit: lambda n, unit=unit: "</p>" + unit * (n // len(unit)) + ">"
        for unit in ["<", "<div>", "<a b='", "= ", "<xmp>", "<template>", "<!--", "&a", "<table><td>"]
    },
}


@pytest.mark.parametrize("make", COSTLY.values(), ids=COSTLY)
@pytest.mark.parametrize("size", [200_000, pytest.param(limits.RECORD_BYTES, marks=pytest.mark.long)])
def test_time_and_memory_are_in_proportion_to_the_text(make, size):
    """The bounds are many times what it takes, and a small part of what quadratic growth would."""
    text = make(size)
    tracemalloc.start()
    try:
        began = time.thread_time()
        without_markup(text)
        assert time.thread_time() - began < size * 10e-6
        assert tracemalloc.get_traced_memory()[1] < size * 50
    finally:
        tracemalloc.stop()


@given(
    st.lists(st.sampled_from(["<p>", "</", "<a ", "=", '"', ">", "<!--", "&#xD800;", "&#0;", "<svg>", "x"]))
)
def test_broken_markup_still_gives_text_that_can_be_stored(parts):
    assert isinstance(without_markup("".join(parts)).encode(), bytes)
