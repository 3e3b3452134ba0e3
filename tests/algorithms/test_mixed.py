import math
import random

import numpy as np
import pytest

from streambayes.algorithms.tabular.precision import collapsed_columns, with_declared, with_precisions
from streambayes.errors import BadRecord, Misconfigured
from streambayes.records.types import Document
from tests.algorithms.building import (
    CLASSES,
    articles,
    draw_row,
    draw_text,
    probabilities,
    results,
    settings_for,
    teach,
    trained,
)
from tests.algorithms.churn import assert_equals_brute_force_under_churn
from tests.algorithms.references import weka
from tests.data import SHARED_DATA

ESTIMATORS = ["normal", "kernel"]
RUNS = [
    weka.Run(path, estimator, mode)
    for path in sorted(SHARED_DATA.glob("tabular/*.arff*"))
    for estimator in ESTIMATORS
    for mode in ["incremental", "batch"]
    if (path.name, estimator, mode) != ("elec2.arff.gz", "kernel", "batch")  # too many values for brute force
]
AWKWARD = """@relation awkward
@attribute colour {red,green,blue}
@attribute size numeric
@attribute class {a,b,unused}
@data
red,1.5,a,{2.5}
red,1.7,a,{0.25}
green,?,a
?,2.5,b,{3}
green,1.9,b
red,2.2,b,{0.5}
"""


def column(values_by_class):
    return [
        {"class": class_, "features": {"x": value}}
        for class_, values in values_by_class.items()
        for value in values
    ]


def classes(model, values):
    return [result.class_ for result in results(model, [{"features": {"x": value}} for value in values])]


def assert_matches_weka(run, posteriors):
    """Every row matches once Weka's differences are put in, and every row that they do not move matches as it is."""
    compared, tolerance = weka.compare(run, posteriors), weka.TOLERANCE[run.estimator]
    np.testing.assert_allclose(compared.ours, compared.plain, rtol=0, atol=1e-8)
    np.testing.assert_allclose(compared.imitation, compared.weka, rtol=0, atol=tolerance)
    unaffected = compared.unaffected
    assert unaffected.mean() > 0.5
    np.testing.assert_allclose(compared.ours[unaffected], compared.weka[unaffected], rtol=0, atol=tolerance)


@pytest.fixture(scope="module")
def weka_answers(shared_data):
    assert len(RUNS) > 40
    return dict(zip(RUNS, weka.run_weka(RUNS), strict=True))


@pytest.mark.long
def test_weka_answers_for_every_table(weka_answers, shared_data):
    assert {run.path for run in weka_answers} == set((shared_data / "tabular").iterdir())


@pytest.mark.long
@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.path.name}-{run.estimator}-{run.mode}")
def test_matches_weka_on_a_real_table(weka_answers, run):
    assert_matches_weka(run, weka_answers[run]["posteriors"])


def test_matches_weka_with_weights_missing_values_and_declarations_that_no_row_has(tmp_path):
    (path := tmp_path / "awkward.arff").write_text(AWKWARD)
    runs = [weka.Run(path, estimator) for estimator in ESTIMATORS]
    runs += [run for run in RUNS if run.path.name == "labor.arff"]  # and a small real table, if it is there
    for run, answer in zip(runs, weka.run_weka(runs), strict=True):
        assert_matches_weka(run, answer["posteriors"])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_equals_brute_force_under_churn(estimator):
    settings = settings_for("mixed", estimator=estimator, attribute_precision={"size": 0.25})
    settings = with_declared(settings, {"colour": ["red", "mauve", "only 3"]})
    assert_equals_brute_force_under_churn(
        settings, draw_row, lambda *both: weka.Reference(*both, settings).scores()
    )


def test_an_explanation_names_a_measurement_in_its_own_unit():
    model = trained(settings_for("mixed"), column({"a": [1, 2], "b": [3, 5]}))
    (deciding,) = model.explain(*articles(model, [{"features": {"x": 1.404, "unknown": 1}}]))
    assert deciding.feature == "number:x=1.4"


def test_text_and_tags_are_scored_as_by_multinomial_beside_the_attributes():
    rng = random.Random(4)
    samples = [{"class": c, "tags": [c[-1]], **draw_row(rng, c), **draw_text(rng, c)} for c in CLASSES * 20]

    def answers(algorithm, *fields):
        some = [{field: sample[field] for field in ("class", *fields)} for sample in samples]
        return probabilities(trained(settings_for(algorithm), some), some)

    product = answers("multinomial", "text", "tags") * answers("mixed", "features")
    together = answers("mixed", "text", "tags", "features")
    np.testing.assert_allclose(together, product / product.sum(axis=1, keepdims=True), rtol=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("unit", [1, 1e3, 1e9, 1e30], ids=["seconds", "milliseconds", "nanoseconds", "vast"])
def test_timestamps_give_the_same_answers_in_any_unit(estimator, unit):
    def answers(origin, scale):
        hours = {"early": [0, 1, 2, 4], "late": [5, 7, 8, 9]}
        samples = column({class_: [origin + scale * hour for hour in own] for class_, own in hours.items()})
        return probabilities(trained(settings_for("mixed", estimator=estimator), samples), samples)

    np.testing.assert_allclose(answers(1.8e9 * unit, 3600 * unit), answers(0, 100), atol=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("constant", [0, 7.3, 1.8e18])
def test_a_constant_column_changes_no_answer(estimator, constant):
    samples = column({"a": [1, 2, 2.5], "b": [3, 5]})
    padded = [each | {"features": each["features"] | {"same": constant}} for each in samples]
    surprising = [each | {"features": each["features"] | {"same": 1e6}} for each in samples]
    settings = settings_for("mixed", estimator=estimator)
    for asked in padded, surprising:
        np.testing.assert_allclose(
            probabilities(trained(settings, padded), asked),
            probabilities(trained(settings, samples), samples),
        )


@pytest.mark.parametrize("algorithm", ["mixed", "binned"])
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e300, -1e49])
def test_a_measurement_out_of_range_is_rejected_in_samples_and_articles(algorithm, value):
    model = trained(settings_for(algorithm), column({"a": [1], "b": [2]}))
    with pytest.raises(BadRecord, match=r"'x' is .* finite number within ±1e\+48"):
        teach(model, column({"a": [value]}))
    with pytest.raises(BadRecord, match="'x' is"):
        classes(model, [value])


def test_huge_measurements_can_be_learned_at_a_precision_to_match():
    settings = settings_for("mixed", attribute_precision={"x": 1e297})
    model = trained(settings, column({"a": [1e300, 2e300], "b": [8e300, 9e300]}))
    assert classes(model, [3e300, 7e300]) == ["a", "b"]


def test_forgetting_an_outlier_restores_the_answers_exactly():
    samples = column({"a": [1, 1.1], "b": [1.2, 1.4]})
    model = trained(settings_for("mixed"), samples)
    before = probabilities(model, samples)
    teach(model, [{"id": "outlier", "class": "a", "features": {"x": 1e40}}])
    assert not np.allclose(probabilities(model, samples), before)
    teach(model, [{"id": "outlier", "forget": True}])
    np.testing.assert_array_equal(probabilities(model, samples), before)


@pytest.mark.parametrize("algorithm", ["mixed", "binned"])
@pytest.mark.parametrize("features", [{}, {"x": None}, {"y": 1}, {"x": "text"}, {"gone": 1, "was": "here"}])
def test_a_row_with_nothing_known_gets_no_class(algorithm, features):
    model = trained(settings_for(algorithm), column({"a": [1], "b": [2]}))
    model.scorer()
    teach(model, [{"id": 1, "class": "a", "features": {"gone": 1, "was": "here"}}])
    teach(model, [{"id": 1, "forget": True}])
    assert results(model, [{"features": features}])[0].reason == "no known feature"


def test_a_row_of_missing_values_counts_for_the_prior_alone_and_an_empty_one_is_rejected():
    samples = [
        {"class": "a", "text": "same word"},
        {"class": "b", "text": "same word"},
        *column({"a": [None]}),
    ]
    model = trained(settings_for("mixed"), samples)
    np.testing.assert_allclose(probabilities(model, samples[:1]), [[3 / 5, 2 / 5]])
    with pytest.raises(BadRecord, match="no features"):
        teach(model, [{"class": "a", "features": {}}])


def test_a_narrow_column_is_named_in_a_live_model_and_refined_for_a_file():
    samples = column({"a": [0.001, 0.0012], "b": [0.003, 0.0034]})
    for at, sample in enumerate(samples):
        sample["features"] |= {"wide": at % 2, "short": at % 2 / 20}
    settings = settings_for("mixed")
    assert collapsed_columns(trained(settings, samples)) == {"short": 0.01, "x": 0.01}

    settings = with_precisions(settings, [Document(features=as_floats(sample)) for sample in samples])
    assert settings.counting.attribute_precision == {"x": 1e-5, "short": 1e-4}
    assert collapsed_columns(trained(settings, samples)) == {}
    assert classes(trained(settings, samples), [0.0011, 0.0031]) == ["a", "b"]


def as_floats(sample):
    return {name: float(value) for name, value in sample["features"].items()}


def test_a_precision_that_was_set_is_not_derived():
    documents = [Document(features={"x": value, "y": value}) for value in (0.0, 0.002, 0.006, math.nan)]
    settings = settings_for("mixed", derive_precision="mean-gap", attribute_precision={"x": 0.5})
    assert with_precisions(settings, documents).counting.attribute_precision == {"x": 0.5, "y": 0.003}
    assert with_precisions(counts := settings_for("multinomial"), documents) == counts


@pytest.mark.parametrize("precision", [0, -1, math.inf, math.nan])
def test_a_precision_must_be_positive(precision):
    with pytest.raises(Misconfigured, match="positive number"):
        settings_for("mixed", attribute_precision={"x": precision})
