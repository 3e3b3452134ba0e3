"""Files as users have them, and what they get wrong."""

import json

import pytest

from tests.evaluation.running import evaluate, run, topics


def test_a_csv_as_a_spreadsheet_saves_it_gives_the_figures_of_clean_json(write, tmp_path):
    records = topics(200, ["体育", "财经"])
    rows = ["Export of March", "", "ID;类别;Body", *(f"{r['id']};{r['class']} ;{r['text']}" for r in records)]
    (saved := tmp_path / "export.csv").write_bytes("\r\n".join(rows).encode("gb18030"))
    report = evaluate(saved, "--encoding", "gb18030", "--map", "class=类别", "--map", "text=Body")
    assert report["algorithms"] == evaluate(write(records))["algorithms"]


def test_a_table_on_standard_input_is_measured_under_mixed():
    table = "size,class\n" + "".join(f"{n % 2 * 0.02 + n / 10_000},{'ab'[n % 2]}\n" for n in range(60))
    report = evaluate("-", "--format", "csv", "--folds", 3, input=table)
    assert (report["algorithm"], report["tested"], report["accuracy"]) == ("mixed", 60, 1)


def test_spellings_of_a_class_are_one_class_on_both_sides(write):
    train = write(topics(100, ["Law", "Sport"]))
    report = evaluate(train, "--test", write(topics(50, ["law ", "SPORT"], seed=1), "test.jsonl"))
    assert list(report["classes"]) == ["Law", "Sport"]
    assert report == evaluate(train, "--test", write(topics(50, ["Law", "Sport"], seed=1), "test.jsonl"))


def test_a_test_table_may_head_its_columns_in_another_case(tmp_path):
    rows = "".join(f"{n % 2 * 9 + n / 10},{'ab'[n % 2]}\n" for n in range(20))
    (tmp_path / "train.csv").write_text(f"width,class\n{rows}")
    (tmp_path / "test.csv").write_text(f"Width,Class\n{rows}")
    assert evaluate(tmp_path / "train.csv", "--test", tmp_path / "test.csv")["accuracy"] == 1


def test_bad_rows_are_named_by_line_and_counted(write):
    good = topics(50)
    bad = [[], {"text": "no class"}, {"class": "law", "text": "?!"}, {"id": "nobody", "class": "law"}]
    path = write([*good, *bad, {"class": "skip", "text": "x"}])
    result = run(path, "--where", "class != 'skip'", "--json")
    report = json.loads(result.stdout)
    assert sorted(line.split(": ")[0] for line in result.stderr.splitlines()) == [
        f"{path}:{line}" for line in range(51, 55)
    ]
    assert (report["samples"], report["bad_rows"], report["filtered_rows"]) == (50, 4, 1)
    assert report["algorithms"] == evaluate(write(good))["algorithms"]


def test_a_test_sample_with_no_features_is_an_abstention(write):
    test = write([{"class": "law", "text": "?!"}, {"class": "law", "text": "zzqx"}], "test.jsonl")
    report = evaluate(write(topics(50)), "--test", test)
    assert (report["accuracy"], report["bad_rows"]) == (0, 0)
    assert report["abstention_reasons"] == {"no known feature": 2}


@pytest.mark.parametrize("algorithms", ["mixed,multinomial", "multinomial,mixed"])
def test_a_row_that_one_algorithm_rejects_is_left_out_for_all(write, algorithms):
    rows = [{"class": "ab"[n % 2], "features": {"x": n - 3, "y": 0 if n == 3 else 1}} for n in range(40)]
    report = evaluate(write(rows), "--algorithm", algorithms, "--folds", 2)
    assert (report["bad_rows"], report["tested"]) == (4, 36)


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], [], "two classes, but there are none"),
        (topics(9, ["law"]), [], "all have the class 'law'"),
        (topics(9), ["--folds", 10], "9 samples are too few for 10 folds"),
        ([{"class": c, "text": c} for c in "ab" * 20], [], "2 different texts"),
        (topics(9), ["--test", "samples.jsonl"], "every test sample is a training sample too"),
        (topics(9), ["--test", "-"], "the test file has no usable sample"),
        (topics(9), ["--test", "missing.jsonl"], "missing.jsonl"),
        (topics(9), ["--test-from", "2001-01-01"], "nothing to learn or nothing to test"),
        (topics(9), ["--test-from", "March"], "not ISO 8601"),
        (topics(9), ["--holdout", "nan"], "--holdout"),
        (topics(9), ["--holdout", 20], "--holdout"),
        (topics(9), ["--folds", 3, "--holdout", 0.1], "--holdout and --folds are different ways"),
        (topics(9), ["--by-time", "--test-then-train"], "--by-time and --test-then-train are different ways"),
        (topics(9), ["--window", 5], "need --test-then-train"),
        (topics(9), ["--test-then-train", "--step", 9], "--step must be below"),
        (topics(9), ["--algorithm", "svm"], "there is no algorithm 'svm'"),
        (topics(30), ["--algorithm", "weighted,fisher"], "limit of 2 classes, under `fisher`"),
        (topics(1_100), ["--map", "class=id"], "limit of 1,000 classes"),
        (topics(9), ["--report", "samples.jsonl"], "must end in .html"),
        (topics(9), ["--report", "nowhere/out.html"], "there is no folder 'nowhere'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_evaluated_gets_a_message_and_no_figures(
    write, monkeypatch, records, options, message
):
    path = write(records)
    before = path.read_bytes()
    monkeypatch.chdir(path.parent)
    result = run(path, *options)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr
    assert path.read_bytes() == before
