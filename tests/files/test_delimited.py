import gzip
import random
import re
import shlex

import pytest

from streambayes import limits
from streambayes.errors import Misconfigured
from streambayes.records.types import Article

CLEAN = 'class,text\nsport,"goal, match"\nlaw,"vote\nbill"\n'


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("class,text", "Class , TEXT"),
        "Desk export, January\n,\n\n" + CLEAN + ",\n\n",
        'sep=;\nclass;text\nsport;goal, match\n;\nlaw;"vote\nbill"',
        'class\ttext\t\nsport\tgoal, match\t\nlaw\t"vote\nbill"\t\n',
        ',text,class\n0,"goal, match",sport\n1,"vote\nbill",law\n',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(write, records, saved):
    clean, other = (
        [(record.id, record.class_, record.text) for record in records(write("a.csv", content))]
        for content in (CLEAN, saved)
    )
    assert other == clean
    assert [row[1:] for row in clean] == [("sport", "goal, match"), ("law", "vote\nbill")]


def test_a_long_cell_with_line_breaks_is_read_whole(write, records):
    text = "goal\nmatch" * 20_000
    assert records(write("a.csv", f'class,text\nsport,"{text}"\n'))[0].text == text


def test_bad_rows_are_reported_by_line_and_spoil_no_other(write, faults):
    huge = "x" * (limits.RECORD_BYTES + 1)
    path = write("a.csv", f'Title\n{CLEAN}a,b,c\nshort\nclass,text\na,"b" c\na,{huge}\nok,ok\na,"open\n')
    found = faults(path)
    expected = {
        6: "is 3 in this row",
        7: "is 1 in this row",
        8: "header",
        9: "--quoting none",
        10: "limit",
        12: "quotes",
    }
    assert found.keys() == expected.keys()
    assert all(word in found[line] for line, word in expected.items())


def test_a_table_with_no_header_and_no_quoting(write, records):
    path = write("a.tsv", 'ham\t"Hi, you, there\nspam\t"Win" now\n')
    read = records(path, header=("class", "text"), quoting="none")
    assert [record.text for record in read] == ['"Hi, you, there', '"Win" now']


def test_mapping_finds_columns_in_any_case_and_script(write, records):
    path = write("a.csv", "类别,Title,Article Text,state\nlaw,Vote,A bill,live\nlaw,Draft,,draft\n")
    [record] = records(path, {"class": "类别", "text": '[title, "article text"]'}, "STATE == 'live'")
    assert (record.class_, record.text, record.features) == ("law", "Vote\nA bill", None)


def test_cells_take_the_types_of_their_fields(write, records):
    content = 'id,class,tags,weight,time,forget\n7,law,a b; c,2.5,1000,\n8,law,"[""a,b""]",,2026-01-02,TRUE\n'
    first, second = records(write("a.csv", content))
    assert (first.tags, first.weight, first.time, first.forget) == (["a b", "c"], 2.5, 1000, None)
    assert (second.tags, second.weight, second.time, second.forget) == (["a,b"], None, "2026-01-02", True)


def test_beside_text_other_columns_are_features_only_on_request(write, source, records):
    path = write("a.csv", "desk,text,url,Author\nlaw,vote,/law/1,Ann\n")
    fields = {"class": "desk"}
    schema = source(path, fields).schema
    assert not schema.measurements
    assert "'url', 'Author'" in schema.notes[0]
    assert records(path, fields)[0].features is None
    assert records(path, fields, feature_columns=("author",))[0].features == {"Author": "Ann"}
    assert records(path, fields, feature_columns=("*",))[0].features == {"url": "/law/1", "Author": "Ann"}


def test_without_text_other_columns_are_measurements(write, source, records):
    path = write("a.csv", "Flowers\nid,size,colour,kind\n1,-1.5e1,red,rose\n2,?,,iris\n")
    schema = source(path, {"class": "kind"}).schema
    assert schema.measurements
    expected = [{"size": -15.0, "colour": "red"}, {"size": None, "colour": None}]
    assert [record.features for record in records(path, {"class": "kind"})] == expected
    assert [record.features for record in records(path, {"class": "kind"}, kind=Article)] == expected


def test_articles_need_no_class_column(write, records):
    path = write("a.csv", "Flowers\nsize;weight\n1;2\n")
    assert records(path, {"class": "kind"}, kind=Article) == [Article(features={"size": 1, "weight": 2})]


@pytest.mark.parametrize(
    ("cell", "decimal", "expected"),
    [("1,234", "comma", 1.234), ("1,234", "point", 1234), ("1.234,5", "comma", 1234.5), ("−2", None, -2)],
)
def test_numbers_follow_the_decimal_mark(write, records, cell, decimal, expected):
    assert records(write("a.csv", f"class;x\na;{cell}\n"), decimal=decimal)[0].features == {"x": expected}


@pytest.mark.parametrize(
    ("cell", "decimal", "reason"),
    [
        ("1,234", None, "--decimal"),
        ("1.234", None, "--decimal"),
        ("1.5", "comma", "--decimal"),
        ("NaN", None, "finite"),
        ("$5", None, "plain number"),
        ("#DIV/0!", None, "plain number"),
    ],
)
def test_a_doubtful_number_is_a_bad_row(write, faults, cell, decimal, reason):
    assert reason in faults(write("a.csv", f"class;x\na;{cell}\n"), decimal=decimal)[2]


def test_a_column_of_both_numbers_and_text_must_be_named_nominal(write, faults, records):
    path = write("a.csv", "class,Doors\ncar,2\ncar,NA\nvan,5more\n")
    [(line, reason)] = faults(path).items()
    assert (line, "--nominal-columns" in reason) == (4, True)
    read = records(path, nominal_columns=("doors",))
    assert [record.features["Doors"] for record in read] == ["2", "NA", "5more"]


def test_weight_among_measurements_is_not_guessed(write, records):
    path = write("a.csv", "class,height,weight\ncat,25,4\n")
    with pytest.raises(Misconfigured, match="--map weight="):
        records(path)
    assert records(path, {"weight": ""})[0].features == {"height": 25, "weight": 4}
    assert records(path, {"weight": "weight"})[0].weight == 4


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("", {}, "empty"),
        ("desk,text\n", {}, "--map class="),
        ("class,text\n", {"text": "body"}, "no column 'body'"),
        ("class,x,x\n", {}, "more than one"),
        ("1,2,rose\n", {}, "--header"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
    ],
)
def test_a_header_that_cannot_be_used_says_why(write, source, content, fields, message):
    with pytest.raises(Misconfigured, match=message):
        source(write("a.csv", content), fields)


@pytest.mark.parametrize(
    ("table", "flag"),
    [
        ("class,content\na,cheap flights\nb,weather tomorrow\n", "--map text=content"),
        ("class,内容\na,球队赢得冠军\nb,央行降低利率\n", "--map 'text=内容'"),
        (
            "class,Title,Body,n\na,Late goal wins the cup,It came in the last minute,1\n",
            """--map 'text=["Title", "Body"]'""",
        ),
    ],
)
def test_free_text_under_another_name_is_not_taken_for_categories(write, source, records, table, flag):
    path = write("a.csv", table)
    with pytest.raises(Misconfigured, match=re.escape(flag)):
        source(path)
    assert records(path, {"text": shlex.split(flag)[1].removeprefix("text=")})[0].text
    assert records(path, feature_columns=("*",))[0].features


def test_categories_of_several_words_are_not_taken_for_free_text(write, records):
    rows = "".join(f"a,I do not wish to say at all,Port number {n},2026-03-0{n}\n" for n in range(1, 6))
    assert len(records(write("a.csv", f"class,answer,port,day\n{rows}"))[0].features) == 3


def test_a_wide_table_with_no_class_column_is_told_its_likely_one(write, source):
    names = ",".join(f"x{n}" for n in range(30))
    with pytest.raises(Misconfigured, match=r"--map class=Target\..*'x9', 20 more, 'Target'"):
        source(write("a.csv", f"{names},Target\n"))


@pytest.mark.parametrize(("column", "first", "step"), [("No", 1, 1), ("index", 0, 1), ("Unnamed: 0", 7, 3)])
def test_row_numbers_are_no_feature_unless_asked_for(write, source, records, column, first, step):
    rows = "".join(f"{first + step * n},{1950 + n},{n // 30}\n" for n in range(60))
    path = write("a.csv", f"{column},year,class\n{rows}")
    assert {tuple(record.features) for record in records(path)} == {("year",)}
    schema = source(path).schema
    assert f"not using {column!r}" in schema.notes[1]
    assert records(path, feature_columns=("*",))[0].features == {column: first, "year": 1950}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_order_of_the_rows_changes_no_decision(write, source, seed, pack):
    """Sorted, the first 60 rows suggest that `step` numbers the rows and that `size` holds text."""
    rows = [f"{n + n // 70},{n % 60},{'unknown' if n < 60 else n / 2},a\n" for n in range(200)]
    if seed:
        random.Random(seed).shuffle(rows)
    read = list(source(write("a.csv", pack(f"No,step,size,class\n{''.join(rows)}".encode()))))
    good = sorted(tuple(row.record.features.items()) for row in read if row.record)
    assert good == sorted((("step", n % 60), ("size", n / 2)) for n in range(60, 200))
    assert sum("Other rows have numbers" in row.error.reason for row in read if row.error) == 60


def test_free_text_is_found_below_rows_that_have_none(write, source):
    rows = "a,\n" * 60 + "".join(f"b,the text of row {n} is here\n" for n in range(200)) * 3
    with pytest.raises(Misconfigured, match="--map text=note"):
        source(write("a.csv", f"class,note\n{rows}"))


def test_a_mapped_feature_holds_what_most_of_its_cells_do(write, faults):
    path = write("a.csv", "class,x\na,cm\na,1\nb,2\n")
    assert list(faults(path, {"features": "{width: x}"})) == [2]
