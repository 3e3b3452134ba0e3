import gzip
import io
import os
import threading
import time

import pytest

from streambayes.errors import Misconfigured
from streambayes.files.input_file import InputFile
from streambayes.files.report import Report
from streambayes.files.samples import SampleFiles
from streambayes.files.settings import Reading
from streambayes.model.settings import ModelOverrides
from streambayes.records.types import Article
from streambayes.settings import Mappings

GOAL = '{"class": "sport", "text": "goal"}\n'
VOTE = '{"class": "law", "text": "选举"}\n'


def sample_files(path, **mappings):
    return SampleFiles([path], Reading(), Mappings(**mappings), Report())


def test_each_line_is_a_record_a_fault_or_filtered_out(write, source):
    path = write("a.jsonl", GOAL + "\n{broken\n" + VOTE + '{"class": "sport", "weight": 0}')
    good, broken, filtered, weightless = source(path, where="class == 'sport'")
    assert (good.place, good.record.text) == (f"{path}:1", "goal")
    assert (broken.place, broken.error.cause) == (f"{path}:3", "malformed")
    assert (filtered.record, filtered.error) == (None, None)
    assert "weight" in weightless.error.reason


def test_a_statement_defaults_to_its_files_name_and_time(write, records):
    path = write("a.jsonl", GOAL + '{"id": 7, "class": "law", "source": "desk", "time": 5}')
    os.utime(path, (1000, 1000))
    bare, full = records(path)
    assert (bare.source, bare.time) == ("a.jsonl", 1_000_000)
    assert (full.id, full.source, full.time) == (7, "desk", 5)


def test_articles_and_statements_without_content_get_no_id(write, records):
    assert records(write("a.jsonl", GOAL), kind=Article) == [Article(text="goal")]
    assert records(write("b.jsonl", '{"forget": true}'))[0].id is None


def test_duplicates_count_and_a_rerun_does_not(write, records):
    first = {record.id for record in records(write("a.jsonl", GOAL + VOTE + GOAL))}
    edited = (VOTE.replace("law", "politics") + GOAL + GOAL).encode()
    assert len(first) == 3
    assert {record.id for record in records(write("moved/a.jsonl.gz", gzip.compress(edited)))} == first
    assert first.isdisjoint(record.id for record in records(write("b.jsonl", GOAL)))


def test_ids_never_change_between_releases(write, records):
    assert records(write("a.jsonl", GOAL))[0].id == "e227ba45f10d752f18932e036a03cf9d-0"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_read_and_left_open(monkeypatch, records, pack):
    stdin = io.TextIOWrapper(io.BufferedReader(io.BytesIO(pack(b"class,text\nsport,goal\n"))))
    monkeypatch.setattr("sys.stdin", stdin)
    [record] = records("-", format="csv")
    assert (record.text, record.source) == ("goal", "stdin")
    assert record.time == pytest.approx(time.time() * 1000, abs=60_000)
    assert not stdin.closed


def test_a_wrong_encoding_is_named_with_its_line(write, records):
    path = write("a.jsonl", (GOAL * 1000 + VOTE).encode("gb18030"))
    with pytest.raises(Misconfigured, match=r"a\.jsonl:1001: .*--encoding"):
        records(path)
    assert records(path, encoding="gb18030")[-1].text == "选举"


def test_progress_counts_bytes_on_disk(write, source):
    path = write("a.jsonl", GOAL * 50_000)
    opened = source(path)
    progress = [opened.position for _ in opened]
    assert progress == sorted(progress)
    assert progress[0] < opened.position == opened.size == path.stat().st_size


@pytest.mark.parametrize(
    ("second", "expected"),
    [('"features": {"a": 2}', True), ('"features": {"b": 2}', False), ('"text": "goal"', False)],
)
def test_rows_with_the_same_features_and_no_text_are_measurements(write, second, expected):
    files = sample_files(write("a.jsonl", '{"features": {"a": 1}}\n{' + second + "}"))
    assert (files.settings(ModelOverrides()).counting.name == "mixed") is expected
    assert [len(rows) for _, rows in files.batches()] == [2]


@pytest.mark.parametrize("at", [0, 150])
@pytest.mark.parametrize(("odd", "expected"), [('{"features": {"a": 1}}\n', True), (GOAL, False)])
def test_where_an_odd_row_stands_does_not_decide_what_a_file_is(write, at, odd, expected):
    rows = ['{"features": {"a": 1, "b": 2}}\n'] * 150
    files = sample_files(write("a.jsonl", "".join([*rows[:at], odd, *rows[at:]])))
    assert (files.settings(ModelOverrides()).counting.name == "mixed") is expected


@pytest.mark.parametrize(
    ("name", "top", "row", "mappings"),
    [
        ("a.csv", "x,class\n", "%g,a\n", {}),
        ("a.csv", "x,class\n9,b\n", "%g,a\n", {"where": "class == 'a'"}),
        ("a.csv", "y,class\n", "%g,a\n", {"map": {"features": "{x: y}"}}),
        ("a.jsonl", "", '{"class": "a", "features": {"x": %g}}\n', {}),
        ("a.arff", "@attribute x real\n@attribute class {a}\n@data\n", "%g,a\n", {}),
    ],
)
def test_one_pass_settles_the_columns_the_algorithm_and_the_precisions(
    write, monkeypatch, name, top, row, mappings
):
    passes, lines = [], InputFile.lines

    def counted(file):
        yield from lines(file)
        passes.append(file)

    monkeypatch.setattr(InputFile, "lines", counted)
    path = write(name, top + "".join(row % (n / 10_000) for n in range(40)))
    counting = sample_files(path, **mappings).settings(ModelOverrides()).counting
    assert (counting.name, counting.attribute_precision, len(passes)) == ("mixed", {"x": 1e-5}, 1)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.xlsx", "PK", {}, "--format"),
        ("a.json", "[\n" + GOAL + "]", {}, "not JSON Lines"),
        ("a.jsonl.gz", gzip.compress(GOAL.encode(), mtime=0)[:-9], {}, "cut short"),
        ("a.jsonl", GOAL, {"encoding": "klingon"}, "--encoding"),
    ],
)
def test_an_unreadable_file_says_why(write, records, name, content, options, message):
    with pytest.raises(Misconfigured, match=message):
        records(write(name, content), **options)


def test_a_missing_file_says_so(tmp_path, source):
    with pytest.raises(Misconfigured, match="No such file"):
        source(tmp_path / "a.csv")


def test_a_named_pipe_gives_a_table_that_needs_two_passes(tmp_path, records):
    os.mkfifo(pipe := tmp_path / "a.csv")
    threading.Thread(target=pipe.write_text, args=["x,class\n" + "1.5,a\n" * 20_000]).start()
    assert [record.features for record in records(pipe)] == [{"x": 1.5}] * 20_000
