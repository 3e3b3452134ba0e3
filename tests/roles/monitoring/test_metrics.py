import re
import sys
import time

import numpy as np
import pytest
from prometheus_client import CollectorRegistry, Histogram, generate_latest

from streambayes.model.refinement import Refinement
from streambayes.model.results import UNLIKELY, Answers
from streambayes.roles.monitoring.collectors import NAMED_CLASSES, OTHER, BatchHistogram
from streambayes.roles.monitoring.metrics import Backlog, Metrics
from tests.algorithms.building import settings_for, teach, trained
from tests.deploy.containers import ROOT, output
from tests.roles.monitoring.prometheus import program


def model_of(sizes: dict[str, int]):
    samples = [{"class": class_, "text": "word"} for class_, size in sizes.items() for _ in range(size)]
    return trained(settings_for("multinomial"), samples)


def measured() -> Metrics:
    """With a series of every metric."""
    metrics = Metrics("news", ["learner"])
    metrics.model_size(model_of({"sport": 1, "law": 1}))
    metrics.backlog("learner", Backlog(0, 0))
    metrics.redis_memory(1, 2)
    metrics.refinement(Refinement(4, 2, 1), 1)
    metrics.mirror_current(time.time())
    return metrics


def by_label(metrics: Metrics, name: str, label: str = "class") -> dict[str, float]:
    """One scrape."""
    every = (series for family in metrics.registry.collect() for series in family.samples)
    return {series.labels[label]: series.value for series in every if series.name == f"streambayes_{name}"}


def test_the_docs_list_every_metric_with_its_type_labels_and_meaning():
    rows = []
    for family in measured().registry.collect():
        if family.name.startswith("streambayes_"):
            name = family.name + ("_total" if family.type == "counter" else "")
            assert "model" in family.samples[0].labels
            labels = ", ".join(
                f"`{label}`" for label in family.samples[0].labels if label not in ("model", "le")
            )
            rows.append(f"| `{name}` | {family.type} | {labels} | {family.documentation} |")
    listed = re.findall(r"^\| `streambayes_.*", (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert listed == rows, "\n".join(["The table should be:", *rows])


@pytest.mark.parametrize("label", ["outcome", "cause", "verdict"])
def test_the_docs_list_every_value_of_a_label(label):
    every = (series for family in measured().registry.collect() for series in family.samples)
    rows = re.findall(rf"^\| `{label}`.*?\|(.*)", (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == {s.labels[label] for s in every if label in s.labels}


def test_names_and_awkward_classes_pass_promtools_lint():
    metrics = measured()
    awkward = ['a"b', "c\\", "{x}", "two\nlines", "体育"]
    metrics.samples(["learned"] * 5, awkward)
    output(program("promtool"), "check", "metrics", input=generate_latest(metrics.registry).decode())
    assert by_label(metrics, "class_samples_total") == {"sport": 0, "law": 0, **dict.fromkeys(awkward, 1)}


def test_ids_sent_as_classes_make_a_bounded_number_of_series_and_are_all_counted():
    metrics = Metrics("news")
    metrics.samples(["learned"] * 5000, map(str, range(5000)))
    counts = by_label(metrics, "class_samples_total")
    assert (len(counts), counts[OTHER], sum(counts.values())) == (
        NAMED_CLASSES + 1,
        5000 - NAMED_CLASSES,
        5000,
    )


def test_a_large_class_that_comes_late_takes_a_small_ones_series():
    metrics, model = Metrics("news"), model_of(dict.fromkeys(map(str, range(NAMED_CLASSES)), 1))
    metrics.model_size(model)
    metrics.model_size(
        teach(model, [{"class": class_, "text": "word"} for class_ in ["small", *["large"] * 3]])
    )
    named = by_label(metrics, "class_samples_total")
    assert (len(named), "large" in named, "small" in named) == (NAMED_CLASSES + 1, True, False)


def test_a_new_class_starts_at_zero_so_that_a_rate_sees_its_first_samples():
    metrics = Metrics("news")
    assert by_label(metrics, "class_samples_total") == {}
    metrics.samples(["learned"] * 7, ["sport"] * 7)
    assert [by_label(metrics, "class_samples_total") for _ in range(2)] == [{"sport": 0}, {"sport": 7}]


def test_a_lag_that_cannot_be_measured_is_absent_rather_than_old():
    metrics = Metrics("news")
    metrics.backlog("classifier", None)
    metrics.backlog("learner", Backlog(5, 70))
    assert by_label(metrics, "lag_records", "role") == {"learner": 5}
    assert by_label(metrics, "position_records", "role") == {"learner": 70}
    metrics.backlog("learner", None)
    assert by_label(metrics, "lag_records", "role") == by_label(metrics, "position_records", "role") == {}


def test_a_batch_histogram_equals_the_client_librarys_own():
    bounds, values = (0.5, 0.7, 0.9), np.array([0.0, 0.5, 0.5001, 0.7, 0.875, 1.0, 3.0])
    ours, theirs = (
        BatchHistogram("h", "", {}, bounds),
        Histogram("h", "", buckets=bounds, registry=CollectorRegistry()),
    )
    ours.observe((), values, weight=3)
    for value in np.repeat(values, 3):
        theirs.observe(value)
    mine, expected = (
        {
            (s.name, s.labels.get("le")): s.value
            for s in next(iter(each.collect())).samples
            if s.name != "h_created"
        }
        for each in (ours, theirs)
    )
    assert mine == pytest.approx(expected)


def test_counting_answers_runs_no_more_python_for_a_large_batch_than_for_a_small_one():
    def lines_run(articles: int) -> int:
        declined = dict.fromkeys(range(0, articles, 5), UNLIKELY)
        answers = Answers(
            ["a", "b"], np.tile([[0.9, 0.1], [0.2, 0.8]], (articles // 2, 1)), declined, 0.1, ""
        )
        metrics, events, tracer = Metrics("news"), [], sys.gettrace()

        def trace(*event):
            events.append(event)
            return trace

        sys.settrace(trace)
        try:
            metrics.answers(answers, ["a", "b"])
        finally:
            sys.settrace(tracer)
        assert by_label(metrics, "class_results_total") == {"a": articles * 0.4, "b": articles * 0.4}
        return len(events)

    lines_run(10)  # compiles
    assert lines_run(100_000) <= lines_run(10)
