"""Each way to split, against scikit-learn or against models that were learned afresh."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from streambayes.cli import main
from streambayes.evaluation import splits
from streambayes.evaluation.corpus import Corpus, settle
from streambayes.files.report import Report
from streambayes.files.samples import SampleFiles
from streambayes.files.settings import Reading
from streambayes.model.settings import ALGORITHMS, Counting
from streambayes.settings import Mappings
from tests.evaluation.running import evaluate, noise, topics

CLASSES = ["law", "sport", "tech"]
MULTINOMIAL = "--algorithm", "multinomial"


def corpus_of(path, algorithm=None):
    files = SampleFiles([path], Reading(), Mappings(), Report())
    return Corpus(settle(files, [Counting(algorithm=algorithm)]), {})


def scikit_answers(train, test):
    sizes = Counter(record["class"] for record in train)
    if len(sizes) < 2:
        return ["none"] * len(test)
    words = CountVectorizer()
    model = MultinomialNB(
        class_prior=[(sizes[name] + 1) / (len(train) + len(sizes)) for name in sorted(sizes)]
    )
    model.fit(words.fit_transform(r["text"] for r in train), [r["class"] for r in train])
    counts = words.transform(r["text"] for r in test)
    return np.where(counts.getnnz(axis=1), model.predict(counts), "none").tolist()


def assert_matches(report, tested, answers):
    truth = [record["class"] for record in tested]
    assert report["tested"] == len(truth)
    assert 0.3 < report["accuracy"] == metrics.accuracy_score(truth, answers) < 0.95
    assert report["confusion"]["matrix"] == metrics.confusion_matrix(truth, answers, labels=CLASSES).tolist()
    assert report["macro_f1"] == pytest.approx(
        metrics.f1_score(truth, answers, labels=CLASSES, average="macro")
    )
    assert report["majority_baseline"] == max(Counter(truth).values()) / len(truth)


def stated(*reports):
    """The sum of the answers' probabilities."""
    return sum(bin_["samples"] * bin_["probability"] for one in reports for bin_ in one["reliability"])


def test_a_test_file_gives_the_figures_of_scikit_learn(write):
    train, test = topics(300), topics(200, seed=1)
    report = evaluate(write(train), "--test", write(test, "test.jsonl"), *MULTINOMIAL)
    assert_matches(report, test, scikit_answers(train, test))
    assert report["notes"] == []


def test_a_test_file_gets_the_answers_that_learn_and_classify_give(write, tmp_path):
    records = topics(200, seed=1)
    train, test = write(topics(2_500)), write(records, "test.jsonl")
    for command, path in ("learn", train), ("classify", test):
        printed = (
            CliRunner().invoke(main, [command, str(path), "--model-file", str(tmp_path / "model")]).stdout
        )
    results = [json.loads(line) for line in printed.splitlines()]
    report = evaluate(train, "--test", test)
    assert_matches(report, records, [result["class"] or "none" for result in results])
    assert stated(report) == pytest.approx(sum(result["probability"] or 0 for result in results))


@pytest.mark.parametrize(
    ("options", "share", "seed"), [([], 0.2, 0), (["--holdout", 0.35, "--seed", 7], 0.35, 7)]
)
def test_a_holdout_takes_its_share_of_each_class(write, options, share, seed):
    records = topics(400)
    path = write(records)
    (rows,) = splits.holdout(corpus_of(path), share, seed).rounds
    assert sorted([*rows.learn, *rows.test]) == list(range(400))
    train, test = [records[row] for row in rows.learn], [records[row] for row in rows.test]

    report = evaluate(path, *options, *MULTINOMIAL)
    assert_matches(report, test, scikit_answers(train, test))
    for name, size in Counter(record["class"] for record in records).items():
        assert abs(report["classes"][name]["samples"] - share * size) <= 1


@pytest.mark.parametrize("method", [[], ["--folds", 3]], ids=str)
def test_a_random_split_depends_on_the_seed_and_not_on_the_order(write, method):
    records = topics(300)
    report = evaluate(write(records), *method)
    assert evaluate(write(records), *method, "--seed", 1)["confusion"] != report["confusion"]
    by_class = evaluate(write(sorted(records, key=lambda record: record["class"])), *method)
    assert by_class["confusion"] == report["confusion"]
    assert by_class["calibration_error"] == pytest.approx(report["calibration_error"])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_folds_by_forgetting_equal_folds_learned_afresh(write, algorithm):
    records = topics(150, ["ham", "spam"])
    if algorithm == "mixed":
        records = [
            {**r, "text": None, "features": {"size": float(r["text"].split()[0][1:])}} for r in records
        ]
    path, options = write(records), ["--algorithm", algorithm]
    rounds = splits.folds(corpus_of(path, algorithm), 3, 0).rounds
    assert sorted(row for round_ in rounds for row in round_.test) == list(range(150))

    afresh = [
        evaluate(
            write([record for row, record in enumerate(records) if row not in round_.test], "train.jsonl"),
            *("--test", write([records[row] for row in round_.test], "test.jsonl"), *options),
        )
        for round_ in rounds
    ]
    report = evaluate(path, "--folds", 3, *options)
    assert report["fold_accuracies"] == [fold["accuracy"] for fold in afresh]
    assert (
        report["confusion"]["matrix"] == np.sum([f["confusion"]["matrix"] for f in afresh], axis=0).tolist()
    )
    assert stated(report) == pytest.approx(stated(*afresh))


@pytest.mark.parametrize(
    ("options", "cut"),
    [(["--by-time"], 160), (["--by-time", "--holdout", 0.5], 100), (["--test-from", "2026-01-06"], 120)],
)
def test_a_split_by_time_tests_the_newest_whatever_their_place(write, options, cut):
    records = [{**r, "time": f"2026-01-{1 + n // 24:02}T{n % 24:02}:00"} for n, r in enumerate(topics(200))]
    report = evaluate(write(random.Random(0).sample(records, 200)), *options, *MULTINOMIAL)
    assert_matches(report, records[cut:], scikit_answers(records[:cut], records[cut:]))
    assert f"from {records[cut]['time']}:00Z on" in report["description"]


def test_with_no_times_a_file_sorted_by_class_is_told_why_it_scores_nothing(write):
    report = evaluate(write(sorted(topics(200), key=lambda r: r["class"])), "--by-time")
    assert "the file's order stands for time" in report["notes"][0]
    report = evaluate(write(topics(80) + topics(20, ["new"], seed=1)), "--by-time")
    assert report["accuracy"] == 0
    assert "a class that the model did not have, so bound to be wrong: 20." in report["notes"][1]


@pytest.mark.parametrize(("step", "window"), [(1, None), (1, 30), (7, 30), (25, 20)])
def test_test_then_train_equals_a_fresh_model_of_the_window_at_every_step(write, step, window):
    records = topics(120)
    answers, previous = [], []
    for first in range(0, 120, step):
        tested = records[first : first + step]
        answers += scikit_answers(records[max(first - (window or 120), 0) : first], tested)
        previous += [records[first - 1]["class"] if first else "none"] * len(tested)

    options = [*(["--window", window] if window else []), *(["--step", step] if step > 1 else [])]
    report = evaluate(write(records), "--test-then-train", *options, *MULTINOMIAL)
    truth = [record["class"] for record in records]
    assert_matches(report, records, answers)
    assert report["previous_class_baseline"] == metrics.accuracy_score(truth, previous)
    assert report["learning_curve"] == [
        {"samples": end, "accuracy": metrics.accuracy_score(truth[end - 60 : end], answers[end - 60 : end])}
        for end in (60, 120)
    ]


@pytest.mark.parametrize("method", [[], ["--folds", 3]], ids=str)
def test_drawing_a_learning_curve_changes_no_figure(write, tmp_path, method):
    path = write(topics(300))
    plain, drawn = evaluate(path, *method), evaluate(path, *method, "--report", tmp_path / "out.html")
    assert (drawn["confusion"], drawn["fold_accuracies"]) == (plain["confusion"], plain["fold_accuracies"])
    assert drawn["calibration_error"] == pytest.approx(plain["calibration_error"])
    curve = drawn["learning_curve"]
    assert [point["samples"] for point in curve[-3:]] == ([50, 100, 200] if method else [60, 120, 240])
    assert (
        curve[0]["accuracy"] < curve[-1]["accuracy"] == (plain["fold_accuracies"] or [plain["accuracy"]])[0]
    )


def test_each_row_of_coverage_is_what_that_minimum_probability_gives(write):
    path = write(topics(400))
    for row in evaluate(path)["coverage"][2:7]:
        report = evaluate(path, "--min-probability", row["min_probability"])
        assert row["coverage"] == pytest.approx(1 - report["abstentions"] / report["tested"])
        assert row["coverage"] * (row["accuracy"] or 0) == pytest.approx(report["accuracy"])
    assert report["abstention_reasons"]["below the minimum probability"] > 0


def test_algorithms_side_by_side_have_the_figures_that_each_has_alone(write):
    path, names = write(topics(300)), ["complement", "weighted", "bernoulli"]
    report = evaluate(path, "--algorithm", "complement, weighted", "--algorithm", "bernoulli")
    assert report["algorithms"] == [evaluate(path, "--algorithm", name)["algorithms"][0] for name in names]
    assert report["accuracy"] == report["algorithms"][0]["accuracy"] != report["algorithms"][2]["accuracy"]


METHODS = [[], ["--folds", 4], ["--by-time"], ["--test-then-train", "--step", 20]]


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_repeats_relabels_and_forgets_give_the_figures_of_the_file_they_leave(write, method):
    records = noise(400)
    history = [
        *({**r, "class": "wrong"} for r in records),
        *({"id": f"gone{r['id']}", "class": r["class"], "text": r["text"]} for r in records),
        *({**r, "id": str(r["id"]), "class": "wrong", "text": r["text"] + " draft"} for r in records),
        *({**r, "class": "still wrong"} for r in records),
        *({"id": r["id"], "class": r["class"]} for r in records),
        *records[::2],
        *({"id": f"gone{r['id']}", "forget": True} for r in records),
        *({**r, "class": "stale", "time": 0} for r in records),
    ]
    report = evaluate(write(history), *method)
    assert report == evaluate(write(records), *method)
    assert report["samples"] == 400
    assert report["accuracy"] < 0.65


@pytest.mark.parametrize("method", METHODS[:2], ids=str)
def test_copies_of_a_text_under_other_ids_stay_on_one_side(write, method):
    report = evaluate(write([{**record, "id": None} for record in noise(300)] * 4), *method)
    assert report["samples"] == 1200
    assert report["accuracy"] < 0.65


def test_equal_rows_of_a_table_fall_on_both_sides(write):
    rows = [{"class": name, "features": {"colour": colour}} for name, colour in [("a", "red"), ("b", "blue")]]
    assert evaluate(write(rows * 20), "--folds", 5)["accuracy"] == 1


def test_a_test_file_loses_the_samples_that_were_learned_and_keeps_their_namesakes(write):
    train = noise(100)
    namesakes = [{**record, "text": "the"} for record in train[:30]]
    copies = [{**record, "id": None} for record in train[:5]]
    relabelled = [{**record, "class": "a"} for record in train[30:70]]
    report = evaluate(write(train), "--test", write(namesakes + copies + relabelled, "test.jsonl"))
    assert report["tested"] == 35
    assert [note.rpartition(" ")[2] for note in report["notes"]] == ["40.", "30.", "5."]
