"""docs/evaluate.md: its examples, its keys, and calibration and drift on the public sets."""

from statistics import fmean

import pytest

from tests.data import load
from tests.docs import DOCS, Examples
from tests.evaluation.running import evaluate, topics

PAGE = (DOCS / "evaluate.md").read_text("utf-8")
TEXT_SETS = (
    *("en/20ng", "en/ag_news", "en/bbc", "en/reuters_r52"),
    *("zh/toutiao", "zh/thucnews_titles", "zh/cnews", "spam/sms"),
)


@pytest.fixture
def calibration_error(shared_data, write):
    """That of a set, checked to be the same with its training file sorted by class."""

    def measured(name, *options):
        options = "--test", shared_data / f"{name}.test.jsonl.gz", *options
        by_class = write(sorted(load(shared_data, name, "train"), key=lambda record: record["class"]))
        error = evaluate(shared_data / f"{name}.train.jsonl.gz", *options)["calibration_error"]
        assert evaluate(by_class, *options)["calibration_error"] == pytest.approx(error)
        return error

    return measured


@pytest.mark.long
def test_the_examples_run(tmp_path):
    assert Examples(tmp_path).run_page("evaluate.md") == 5
    assert "Reliability" in (tmp_path / "news.html").read_text("utf-8")


def test_every_key_of_the_json_is_explained(write):
    assert [key for key in evaluate(write(topics(30))) if f"`{key}`" not in PAGE] == []


@pytest.mark.long
def test_weighted_is_calibrated_on_the_text_sets_in_any_order(calibration_error):
    assert fmean(calibration_error(name, "--map", "tags=") for name in TEXT_SETS) <= 0.03


def test_weighted_is_calibrated_on_tags_alone_in_any_order(calibration_error):
    assert calibration_error("zh/toutiao", "--map", "text=", "--where", "tags") <= 0.04


@pytest.mark.long
def test_a_window_follows_the_drift_of_elec2(shared_data):
    arguments = shared_data / "tabular" / "elec2.arff.gz", "--test-then-train"
    whole, window = evaluate(*arguments), evaluate(*arguments, "--window", 100)
    assert whole["accuracy"] + 0.03 < window["accuracy"]
