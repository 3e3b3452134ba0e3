import json
import math
import subprocess
import sys

import pytest

from tests import reference
from tests.commands import jsonl, on_file
from tests.live import BASE
from tests.services.workers import COMMAND

CARS = """@relation cars
@attribute Doors {2, 4, 5more}
@attribute Length numeric
@attribute class {coupe, van}
@data
2,3.9,coupe
2,4.3,coupe
4,4.2,van
5more,4.9,van
"""


@pytest.fixture
def base(trained):
    return trained(BASE)


def test_probabilities_equal_the_formula_written_plainly(trained):
    samples = [*BASE, {"class": "law", "text": "law court vote"}, {"class": "sport", "text": "court match"}]
    cli = trained(samples, "--model", "news", *reference.UNREFINED)
    (result,) = cli.classify("--text", "<b>Court</b> law goal", "--top", "0")
    expected = reference.weighted_probabilities(samples, {"text": "court law goal"}, cli.status()["scale"])
    assert result["probabilities"] == pytest.approx(expected)
    assert (result["class"], result["model"]) == (max(expected, key=expected.get), "news")
    assert result["version"] == cli.status()["version"]


def test_results_keep_the_order_and_ids_and_a_bad_row_keeps_its_place(base):
    lines = '{"id": 7, "text": "vote"}\nnot json\n{"text": "goal"}\n{"id": "x", "features": {"n": -1}}\n'
    done = base.run("classify", "-", input=lines)
    results = list(map(json.loads, done.stdout.splitlines()))
    assert [(r["id"], r["class"]) for r in results] == [
        (7, "politics"),
        (None, None),
        (None, "sport"),
        ("x", None),
    ]
    assert results[1]["reason"].startswith("bad row: not valid JSON")
    assert "stdin:2: not valid JSON" in done.stderr
    assert "2 of 4 rows are bad" in base.fails("classify", "-", "--strict", input=lines)
    assert "1 of 1 rows are bad" in base.fails("classify", "-", input="not json")


def test_a_very_long_article_gets_finite_probabilities(base):
    (result,) = base.classify("--text", "goal " * 2000)
    assert result["class"] == "sport"
    assert math.fsum(result["probabilities"].values()) == pytest.approx(1)


@pytest.mark.parametrize("text", ["", "?!", "zzqx"])
def test_an_article_with_no_known_feature_gets_no_class(base, text):
    (result,) = base.classify("--text", text, "--explain")
    assert (result["class"], result["reason"], result["explanation"]) == (None, "no known feature", [])


def test_a_chinese_model_gives_no_class_to_english(trained):
    cli = trained([{"class": "体育", "text": "足球比赛 the cup"}, {"class": "政治", "text": "投票法律"}])
    assert [r["class"] for r in cli.classify("--text", "the cup", "--text", "足球")] == [None, "体育"]


def test_unknown_words_change_nothing(trained):
    cli = trained([{"class": "sport", "text": "goal match"}] * 50 + [BASE[1]])
    plain, padded = cli.classify("--text", "goal match", "--text", "goal match a b c d e f g h i j")
    assert plain == padded


def test_names_that_look_like_syntax_are_ordinary(trained):
    names = ["total", "a:b", "{x}", "*"]
    cli = trained([{"class": name, "tags": [name]} for name in names])
    asked = "\n".join(json.dumps({"tags": [name]}) for name in names)
    assert [result["class"] for result in cli.classify("-", input=asked)] == names


def test_top_and_min_probability_shape_the_result(trained):
    cli = trained([{"class": name, "text": f"{name} news"} for name in "abcde"])
    sizes = [
        len(cli.classify("--text", "a", *top)[0]["probabilities"]) for top in [(), ("--top", 1), ("--top", 0)]
    ]
    assert sizes == [3, 1, 5]
    sure, unsure = cli.classify("--text", "a", "--text", "a b", "--min-probability", 0.6)
    assert (sure["class"], unsure["class"], unsure["reason"]) == ("a", None, "below the minimum probability")
    assert sure["version"] != cli.status()["version"]


def test_the_explanation_adds_up_to_the_log_odds(base):
    (result,) = base.classify("--text", "goal match vote", "--explain")
    added = {part["feature"]: part["contribution"] for part in result["explanation"]}
    assert added["goal"] > 0 > added["vote"]
    odds = result["probabilities"]["sport"] / result["probabilities"]["politics"]
    assert sum(added.values()) == pytest.approx(math.log(odds))
    assert "explanation" not in base.classify("--text", "goal")[0]


def test_map_and_where_apply_to_articles(base):
    rows = "Key,Body,Lang\n1,vote,en\n2,goal,fr\n3,goal,en\n"
    options = "--format", "csv", "--map", "id=key", "--map", "text=body", "--where", "lang == 'en'"
    results = base.classify("-", *options, input=rows)
    assert [(r["id"], r["class"]) for r in results] == [("1", "politics"), ("3", "sport")]


@pytest.mark.parametrize("header", ["Doors,Length", "doors,length", "DOORS,LENGTH"])
def test_a_table_is_read_by_the_models_own_names_and_types(tmp_path, header):
    (tmp_path / "cars.arff").write_text(CARS)
    (tmp_path / "new.csv").write_text(f"{header}\n2,4.25\n5more,4.25\n")
    cli = on_file(tmp_path / "m.model")
    cli.learn(tmp_path / "cars.arff")
    exact = [{"features": {"Doors": doors, "Length": 4.25}} for doors in ("2", "5more")]
    results = cli.classify(tmp_path / "new.csv", "--explain")
    assert results == cli.classify(jsonl(tmp_path / "new.jsonl", exact), "--explain")
    assert [len(result["explanation"]) for result in results] == [2, 2]
    misspelled = cli.run("classify", "-", "--format", "csv", input=f"{header}s\n2,4\n").stderr
    assert f"no attribute '{header.partition(',')[2]}s', so" in misspelled


def test_what_cannot_be_answered_says_why(base, tmp_path):
    assert "--text: the record holds a lone surrogate" in base.fails("classify", "--text", "caf\udce9")
    assert "--map text=FIELD" in base.run("classify", "-", input='{"body": "goal"}').stderr
    assert "was made with weighted" in base.fails("classify", "--text", "goal", "--algorithm", "bags")
    assert "give --text" in base.run("classify", code=2).stderr
    assert "nowhere.csv cannot be read" in base.fails("classify", tmp_path / "nowhere.csv")
    other = on_file(tmp_path / "other")
    assert "cannot read the model file" in other.fails("classify", "--text", "goal")
    other.learn(jsonl(tmp_path / "one.jsonl", BASE[:1]))
    assert "needs samples of two classes" in other.fails("classify", "--text", "goal")


def test_articles_on_a_pipe_are_answered_as_they_come(base):
    command = [*COMMAND, "classify", "-", *base.flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for sample in BASE:
            process.stdin.write(json.dumps(sample).encode() + b"\n")
            assert json.loads(process.stdout.readline())["class"] == sample["class"]
        process.stdin.close()
    assert process.returncode == 0


def test_a_text_and_a_model_file_need_no_client_library(base):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "streambayes",
        "classify",
        "--text",
        "goal",
        *base.flags,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {
        "redis",
        "confluent_kafka",
        "rich",
        "prometheus_client",
        "scipy.optimize",
        "filelock",
    }


def test_input_in_a_form_that_the_model_cannot_use_is_told_the_flag_that_it_needs(base):
    done = base.run("classify", "-", "--format", "csv", input="id,content\n1,goal\n", code=1)
    assert (done.stdout, "--map text=COLUMN" in done.stderr) == ("", True)
    assert "--format text" in base.fails("classify", "-", input="a goal\n")
    assert base.classify("-", "--format", "text", input="a goal\n")[0]["class"] == "sport"
    assert "put --text before" in base.run("classify", "A late goal.", code=2).stderr
