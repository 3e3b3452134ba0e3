import gzip
import json
import os
import pty
import signal
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from streambayes.learning.local_file import load_local
from streambayes.model.settings import ModelOverrides
from tests import reference
from tests.commands import Commands, jsonl, mail_like, on_file
from tests.data import load
from tests.live import BASE
from tests.services.workers import COMMAND

NEWS = "class,text\nsport,goal match\nsport,goal match\npolitics,vote law\n"
FLOWERS = "Width,Colour,class\n" + "".join(
    f"{width + n / 10},{colour},{name}\n"
    for n in range(5)
    for width, colour, name in [(1, "red", "small"), (5, "blue", "large")]
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.model"


@pytest.fixture
def cli(path):
    return on_file(path)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def counters(path):
    totals = load_local(path, ModelOverrides())[0].counts.totals()
    named = {
        c: dict(zip(names, values.tolist(), strict=True)) for c, (names, values) in totals.features.items()
    }
    return totals.classes, named


def test_the_counters_equal_an_independent_recount(cli, path, tmp_path):
    samples = [{**BASE[0], "weight": 2.5}, BASE[1], {"class": "Sport ", "text": "足球比赛", "tags": ["NBA"]}]
    assert cli.learn(jsonl(tmp_path / "a.jsonl", samples)) == {"learned": 3}
    assert counters(path) == reference.recount(samples)


def test_a_file_learned_again_counts_once_and_its_real_duplicates_twice(cli, write, tmp_path):
    assert cli.learn(write("news.csv", NEWS)) == {"learned": 3}
    before = cli.status()
    assert before["classes"] == {"sport": 2, "politics": 1}
    (tmp_path / "news.csv.gz").write_bytes(gzip.compress(NEWS.encode()))
    assert cli.learn(tmp_path / "news.csv") == {"repeated": 3}
    assert cli.status() == before
    assert cli.learn(tmp_path / "news.csv.gz") == {"repeated": 3}
    assert cli.learn(write("news.csv", NEWS + "law,court\n")) == {"repeated": 3, "learned": 1}


def test_a_correction_stands_when_the_old_archive_is_learned_again(cli, tmp_path):
    archive = jsonl(tmp_path / "archive.jsonl", [*BASE, {"id": 7, "class": "sport", "text": "court"}])
    os.utime(archive, (1e9, 1e9))
    cli.learn(archive)
    assert cli.learn("-", input='{"id": "7", "class": "law"}') == {"corrected": 1}
    again = cli.run("learn", archive)
    assert "1 older than what the model knows" in again.stdout
    assert "later `time`" in again.stderr
    assert cli.status()["classes"] == {"sport": 1, "politics": 1, "law": 1}


def test_one_file_and_a_file_a_row_give_the_same_counters(cli, path, tmp_path):
    samples = [
        {"class": c, "text": t} for c, t in [(1, "a b"), ("1", "b"), ("Climate ", "c"), ("climate", "a")]
    ]
    cli.learn(jsonl(tmp_path / "all.jsonl", samples))
    for number, sample in enumerate(samples):
        on_file(tmp_path / "other").learn(jsonl(tmp_path / f"{number}.jsonl", [sample]))
    assert counters(path) == counters(tmp_path / "other")
    assert counters(path)[0] == {"1": 2000, "climate": 2000}


def test_corrections_edits_and_forgets_leave_only_the_last_word(cli, path, tmp_path):
    statements = [
        *BASE,
        {"id": 7, "class": "spam", "text": "win"},
        *[{"id": 7, "class": "ham", "text": "win"}] * 3,
        {"id": 8, "class": "ham", "text": "win"},
        {"id": 8, "class": "ham", "text": "lunch"},
        {"id": 9, "class": "gone", "text": "vanish"},
        *[{"id": 9, "forget": True}] * 2,
    ]
    cli.learn(jsonl(tmp_path / "a.jsonl", statements))
    left = [*BASE, {"class": "ham", "text": "win"}, {"class": "ham", "text": "lunch"}]
    assert counters(path) == reference.recount(left)
    assert cli.status()["vocabulary"] == 6


def test_each_bad_row_is_named_by_line_and_cause_and_the_rest_are_learned(cli, path, write):
    bad = {
        "[]": "must be a JSON object",
        '{"class": ': "not valid JSON",
        r'{"class": "a", "text": "\ud800"}': "lone surrogate",
        '{"class": "a", "text": "x", "weight": NaN}': "NaN",
        '{"class": ["a", "b"], "text": "x"}': "class",
        '{"class": "a", "text": "x", "weight": 0}': "weight",
        '{"class": "a", "text": "x", "weight": -1}': "weight",
        '{"class": "a", "text": "x", "weight": 1e300}': "weight",
        '{"text": "x"}': "needs a `class`",
        '{"class": "a", "text": "?!"}': "no features",
        '{"id": "nobody", "class": "a"}': "send its content",
    }
    file = write("a.jsonl", "\n".join([*bad, *map(json.dumps, BASE)]))
    done = cli.run("learn", file)
    said = dict(line.split(": ", 1) for line in done.stderr.splitlines())
    for line, cause in enumerate(bad.values(), 1):
        assert cause in said[f"{file}:{line}"]
    assert "Read 13 rows: 2 new, 11 bad." in done.stdout
    assert counters(path) == reference.recount(BASE)
    assert "11 of the rows are bad" in cli.fails("learn", file, "--strict")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"class,text\n", "there are no rows"),
        (b"class,text\n,goal\n", "1 bad"),
        (b"class,text,time\na,goal,14/03/2026\n", "ignore it with --map time="),
        (b"kind,text\na,goal\n", "--map class=COLUMN"),
        (NEWS.encode() + "体育,足球\n".encode("gb18030"), "a.csv:5: This is not utf-8"),
    ],
)
def test_a_file_of_no_use_makes_no_model(cli, path, tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    assert message in cli.fails("learn", tmp_path / "a.csv")
    assert not path.exists()


def test_ids_in_the_class_column_stop_at_the_class_limit(cli, tmp_path):
    file = jsonl(tmp_path / "a.jsonl", [{"class": n, "text": "x"} for n in range(1003)])
    assert cli.learn(file) == {"learned": 1000, "bad": 3}


def test_a_long_cell_with_line_breaks_is_learned_whole(cli, path, write):
    text = "goal line\n" * 20_000 + "end"
    cli.learn(write("a.csv", f'class,text\nsport,"{text}"\n'), "--algorithm", "multinomial")
    assert counters(path)[1] == {"sport": {"goal": 20_000_000, "line": 20_000_000, "end": 1000}}


def test_map_and_where_pick_the_fields_and_the_rows(cli, path, write):
    file = write(
        "a.csv", "Desk;Title;Body;State\nsport;goal;match;live\nlaw;x;y;draft\npolitics;vote;law;live\n"
    )
    options = "--map", "class=desk", "--map", "text=[title, body]", "--where", "state == 'live'"
    assert cli.learn(file, *options) == {"learned": 2, "filtered": 1}
    assert counters(path) == reference.recount(BASE)


def test_a_dry_run_shows_classes_and_bad_rows_and_writes_nothing(cli, path, write, tmp_path):
    file = write("a.csv", NEWS + ",no class\n")
    for done in Commands().run("learn", file, "--dry-run"), cli.run("learn", file, "--dry-run"):
        assert "3 new, 1 bad" in done.stdout
        assert "sport           2\npolitics        1\nIn Redis it would take about" in done.stdout
        assert "a.csv:5" in done.stderr
    assert list(tmp_path.iterdir()) == [file]
    cli.learn(file)
    before = path.read_bytes()
    assert cli.learn(write("a.csv", NEWS + "law,court\n"), "--dry-run") == {"repeated": 3, "learned": 1}
    assert path.read_bytes() == before


def test_a_table_of_measurements_makes_a_mixed_model_and_says_so(cli, write):
    assert "the algorithm is `mixed`" in cli.run("learn", write("a.csv", FLOWERS)).stderr
    assert cli.status()["algorithm"] == "mixed"
    assert [r["class"] for r in cli.classify(write("b.csv", "Width\n1.27\n4.8\n"))] == ["small", "large"]


def test_a_table_from_a_pipe_is_learned_like_one_from_a_file(cli, path, write, tmp_path):
    cli.learn("-", "--format", "csv", input=FLOWERS)
    on_file(tmp_path / "other").learn(write("a.csv", FLOWERS))
    assert counters(path) == counters(tmp_path / "other")


def test_measurements_are_not_learned_into_a_text_model_as_counts(cli, write):
    cli.learn(write("news.csv", NEWS))
    assert "look like measurements" in cli.fails("learn", write("a.csv", FLOWERS))
    assert cli.status()["samples"] == 3


@pytest.mark.parametrize("together", [True, False])
def test_columns_in_another_letter_case_are_the_same_attributes(cli, write, together):
    files = write("a.csv", FLOWERS), write("b.csv", FLOWERS.replace("Width,Colour", "WIDTH,colour"))
    for some in [files] if together else zip(files):
        cli.learn(*some)
    assert (cli.status()["samples"], cli.status()["vocabulary"]) == (20, 12)


def test_a_row_of_units_is_one_bad_row(cli, path, write, tmp_path):
    done = cli.run("learn", write("a.csv", FLOWERS.replace("\n", "\ncm,name,kind\n", 1)))
    assert "a.csv:2: 'Width' is 'cm'. Other rows have numbers there." in done.stderr
    on_file(tmp_path / "clean").learn(write("a.csv", FLOWERS))
    assert counters(path) == counters(tmp_path / "clean")


def test_names_that_look_alike_are_pointed_out_and_two_encodings_of_an_accent_are_one(cli, write):
    rows = "colour,class\nred,sport\nRed,sport.\ncafe\u0301,law\ncaf\u00e9,law\n"
    said = cli.run("learn", write("a.csv", rows)).stderr
    assert "classes look alike but count apart (1): 'sport' and 'sport.'" in said
    assert "values look alike but count apart (1): 'colour=Red' and 'colour=red'" in said
    assert cli.status()["vocabulary"] == 3


def test_other_counting_settings_are_refused_and_scoring_settings_are_kept(cli, write):
    cli.learn(file := write("a.csv", NEWS), "--min-probability", "0.9")
    assert "was made with weighted" in cli.fails("learn", file, "--algorithm", "bernoulli")
    assert cli.status()["settings"] == {"min_probability": 0.9}


def test_a_file_that_is_no_model_is_not_overwritten(write):
    file = write("a.csv", NEWS)
    assert "not a streambayes model file" in on_file(file).fails("learn", file)
    assert file.read_text() == NEWS


def test_a_model_file_is_calibrated(cli, shared_data):
    cli.learn(shared_data / "zh/toutiao.train.jsonl.gz", "--map", "text=", "--where", "tags")
    asked = [
        {"tags": r["tags"], "id": r["class"]} for r in load(shared_data, "zh/toutiao", "test") if "tags" in r
    ]
    gaps = Counter()
    results = [r for r in cli.classify("-", input="\n".join(map(json.dumps, asked))) if r["class"]]
    for result in results:
        gaps[int(10 * result["probability"])] += result["probability"] - (result["class"] == result["id"])
    assert sum(map(abs, gaps.values())) / len(results) <= 0.04
    assert cli.status()["scale"] != 4


def test_a_killed_run_leaves_the_old_model_and_the_next_learns_once(cli, path, tmp_path):
    cli.learn(jsonl(tmp_path / "base.jsonl", BASE))
    before = path.read_bytes()
    rows = "".join(json.dumps({"class": "law", "text": f"court {n % 7}"}) + "\n" for n in range(15_000))
    with subprocess.Popen([*COMMAND, "learn", "-", "--model-file", path], stdin=subprocess.PIPE) as process:
        process.stdin.write(rows.encode())  # returns only when most of it has been read
        process.stdin.flush()
        process.send_signal(signal.SIGKILL)
    assert path.read_bytes() == before
    assert cli.learn("-", input=rows) == {"learned": 15_000}


def test_runs_at_the_same_time_lose_nothing(cli, tmp_path):
    files = [jsonl(tmp_path / f"{seed}.jsonl", mail_like(50, seed)) for seed in range(3)]
    runs = [
        subprocess.Popen([*COMMAND, "learn", file, *cli.flags, "--algorithm", "bernoulli"]) for file in files
    ]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert cli.status()["samples"] == 150


def test_a_terminal_gets_a_bar_and_the_summary_stays_clean(path, tmp_path):
    file = jsonl(tmp_path / "a.jsonl", mail_like(20_000, 1))
    screen, terminal = pty.openpty()
    command = [*COMMAND, "learn", file, "--model-file", path, "--algorithm", "bernoulli", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how a terminal says that it was closed
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert json.load(process.stdout)["samples"] == 20_000
    os.close(screen)
    assert "━" in shown.decode()


def test_files_of_one_name_in_one_run_keep_their_equal_rows_and_a_file_named_twice_counts_once(cli, tmp_path):
    files = [tmp_path / year / "part.csv" for year in ("2025", "2026")]
    for file, class_ in zip(files, "ab", strict=True):
        file.parent.mkdir()
        file.write_text(f"colour,class\nred,{class_}\n")
    assert cli.learn(*files, f"{tmp_path}/2025/../2025/part.csv") == {"learned": 2}
    assert cli.learn(*files) == {"repeated": 2}
    assert cli.status()["classes"] == {"a": 1, "b": 1}


def test_the_zeros_that_a_sparse_row_omits_are_measurements_too(cli, path, write, tmp_path):
    header = "@attribute x numeric\n@attribute y numeric\n@attribute class {a,b}\n@data\n"
    dense = write("dense.arff", header + "0,0,a\n0,0,a\n0,1,a\n5,0,b\n6,1,b\n")
    sparse = write("sparse.arff", header + "{}\n{}\n{1 1}\n{0 5,2 b}\n{0 6,1 1,2 b}\n")
    cli.learn(sparse, "--algorithm", "mixed")
    on_file(tmp_path / "other").learn(dense)
    assert counters(path) == counters(tmp_path / "other")
    assert cli.classify(sparse) == cli.classify(dense)


def test_a_narrow_column_that_a_later_file_brings_gets_its_precision(cli, path, write, tmp_path):
    files = write("a.csv", "class,dose\nlow,0.001\n"), write("b.csv", "class,dose\nlow,0.0012\nhigh,0.004\n")
    for file in files:
        cli.learn(file)
    on_file(tmp_path / "other").learn(*files)
    assert counters(path) == counters(tmp_path / "other")
    assert cli.status()["vocabulary"] == 3
