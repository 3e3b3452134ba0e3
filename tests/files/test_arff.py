import gzip
import io
import math
import re

import pytest
from scipy.io import arff

from streambayes.errors import Misconfigured

HEADER = """% A comment
@RELATION 'the weather'
@attribute 'sky, today' {sunny, 'very wet', '?'}
@ATTRIBUTE weight REAL % not the sample's
@attribute play{yes,no,never}
@data
"""


def test_dense_rows_with_missing_values_and_weights(write, source):
    opened = source(write("a.arff", HEADER + "'very wet', 1.5, yes\n\n'?'\t?\tno, {2.5} % twice\n"))
    assert opened.schema.measurements
    assert (opened.schema.classes, opened.schema.nominal) == (
        ("yes", "no", "never"),
        {"sky, today": ("sunny", "very wet", "?")},
    )
    assert [(row.record.class_, row.record.features, row.record.weight) for row in opened] == [
        ("yes", {"sky, today": "very wet", "weight": 1.5}, None),
        ("no", {"sky, today": "?", "weight": None}, 2.5),
    ]


def test_a_sparse_row_omits_zeros_and_first_values(write, source):
    header = "@attribute @@class@@ {ham,spam}\n" + "".join(
        f"@attribute {w} numeric\n" for w in ("id", "text")
    )
    opened = source(write("a.arff", header + "@data\n{1 3}\n{0 spam,2 1}, {4}\n"))
    assert not opened.schema.measurements
    assert [(row.record.class_, row.record.features, row.record.weight) for row in opened] == [
        ("ham", {"id": 3}, None),
        ("spam", {"text": 1}, 4),
    ]


def test_strings_are_text_and_a_date_can_be_the_time(write, records):
    content = r"""@attribute id numeric
        @attribute title string
        @attribute body string
        @attribute seen date "dd/MM/yyyy'T'HH:mm"
        @attribute desk {law}
        @data
        7, Vote, 'It\'s 50%,\n{now}', "02/01/1970T00:00", law"""
    [record] = records(write("a.arff", content), {"time": "seen"})
    assert (record.id, record.text, record.time) == (7, "Vote\nIt's 50%,\n{now}", 86_400_000)
    assert record.features is None


def test_another_attribute_can_be_the_class(write, source):
    opened = source(write("a.arff", HEADER + "sunny,1,no"), {"class": '"sky, today"'})
    assert (opened.schema.classes, opened.schema.nominal) == (
        ("sunny", "very wet", "?"),
        {"play": ("yes", "no", "never")},
    )
    assert [row.record.features for row in opened] == [{"weight": 1, "play": "no"}]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("sunny,1", "2 values for 3"),
        ("foggy,1,yes", "does not declare"),
        ("sunny,nan,yes", "finite"),
        ("'sunny,1,yes", "quote"),
        ("{3 1}", "index"),
        ("{1 1", "sparse row"),
        ("sunny,1,yes,{0}", "weight"),
    ],
)
def test_a_bad_row_is_reported_by_line(write, faults, row, reason):
    found = faults(write("a.arff", f"{HEADER}{row}\nsunny,1,yes"))
    assert list(found) == [7]
    assert reason in found[7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("class,text\n", r"arff:1: .*@relation"),
        ("@relation r\n@attribute bag relational\n", "arff:2"),
        ("@attribute x numeric\n", "no @data"),
        ("@attribute x numeric\n@data\n", "no class column"),
    ],
)
def test_a_header_that_cannot_be_used_says_why(write, source, content, message):
    with pytest.raises(Misconfigured, match=message):
        source(write("a.arff", content))


def test_a_relational_attribute_is_refused_by_name(write, source):
    content = "@relation r\n@attribute bag relational\n@attribute x numeric\n@end bag\n@attribute class {a}\n@data\n"
    with pytest.raises(Misconfigured, match=r"a\.arff:2: .*attribute bag is relational"):
        source(write("a.arff", content))


def text_of(path):
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def as_value(cell):
    if isinstance(cell, bytes):
        return None if cell == b"?" else cell.decode().strip("'")
    return None if math.isnan(cell) else cell


def test_public_tables_read_as_scipy_reads_them(shared_data, records):
    paths = sorted(shared_data.glob("tabular/*.arff*"))
    assert paths
    for path in paths:
        # SciPy trips over a space after a comma.
        expected, _ = arff.loadarff(io.StringIO(re.sub(", +", ",", text_of(path))))
        found = [[*record.features.values(), record.class_] for record in records(path)]
        assert found == [[as_value(cell) for cell in row] for row in expected.tolist()], path


def test_public_word_counts_keep_every_count(shared_data, records):
    paths = sorted(shared_data.glob("wordcount/*.arff*"))
    assert paths
    for path in paths:
        rows = text_of(path).partition("@data")[2].strip().splitlines()
        expected = [sum(map(int, re.findall(r" (\d+)[,}]", row))) for row in rows]
        assert [sum(record.features.values()) for record in records(path)] == expected, path
