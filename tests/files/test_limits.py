"""What is far over the limit is one bad row, and is never held whole."""

import gzip
import io
import tracemalloc

import pytest

MAIL = b"From a@b Mon Jan  4 2027\nSubject: "
AROUND = {
    "jsonl": (b'{"class": "a", "text": "', b'"}\n{"class": "a", "text": "next"}\n'),
    "csv": (b'class,text\na,"', b'\nb,still that cell"\na,next\n'),
    "tsv": (b"class\ttext\na\t", b"\na\tnext\n"),
    "arff": (b"@attribute text string\n@attribute class {a}\n@data\n'", b"',a\nnext,a\n"),
    "mbox": (MAIL + b"big\n\n", b"\n" + MAIL + b"next\n"),
    "eml": (b"Subject: big\n\n", b""),
    "text": (b"", b""),
}


def packed(form, piece):
    """300 MB. Gzip's members may follow one another."""
    before, after = AROUND[form]
    return gzip.compress(before) + gzip.compress(piece * (10**6 // len(piece))) * 300 + gzip.compress(after)


def check(opened, form):
    tracemalloc.start()
    try:
        bad, *rest = opened()
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    assert bad.error.cause == "too_large"
    assert [row.record.text for row in rest] == (["next"] if AROUND[form][1] else [])


@pytest.mark.parametrize("form", AROUND)
def test_a_line_of_300_mb(write, source, form):
    check(lambda: source(write("a.gz", packed(form, "选举".encode())), format=form), form)


@pytest.mark.parametrize("form", ["csv", "mbox"])
def test_a_row_of_300_mb_in_many_lines_on_standard_input(monkeypatch, source, form):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(packed(form, b"x" * 9_999 + b"\n"))))
    check(lambda: source("-", format=form), form)
