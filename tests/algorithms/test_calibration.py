import random

import numpy as np
import pytest
from scipy.special import log_softmax

from streambayes.algorithms.weighted import calibration
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Forget, Learn, Merge
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting, Scoring, Settings
from streambayes.records.types import Document
from tests.data import load


def claims_of(records):
    return [
        Learn(
            str(r["id"]), 1, Sample(text=r.get("text"), tags=r.get("tags"), spelling=r["class"], weight=1000)
        )
        for r in records
    ]


def learned(operations, settings=None):
    model = LocalModel(settings or Settings())
    model.learn(operations)
    return model


def assorted():
    """Weights, tags, two scripts, and groups and classes that hang on one sample."""
    draw = random.Random(1)
    samples = [
        Sample(
            text=" ".join(f"w{draw.randrange(6 * (n % 4), 40)}" for _ in range(draw.randint(1, 9))),
            tags=[f"t{draw.randrange(9)}"] if n % 3 else None,
            spelling="abcd"[n % 4],
            weight=draw.choice([1, 1000, 2500]),
        )
        for n in range(40)
    ]
    samples += [
        Sample(text=text, tags=["t1"], spelling=class_, weight=1000)
        for text, class_ in [("足球比赛", "a"), ("足球选举", "b"), ("比赛选举", "b"), ("w1 w2", "alone")]
    ]
    samples.append(Sample(text="unheard of", spelling="a", weight=1000))
    return [Learn(str(n), 1, sample) for n, sample in enumerate(samples)]


@pytest.mark.parametrize("prior", ["learned", "uniform"])
@pytest.mark.parametrize("merges", [[], [Merge("d", 1, "a")]])
def test_leaving_a_sample_out_equals_forgetting_it(prior, merges):
    operations = assorted()
    model = learned(operations + merges, Settings(scoring=Scoring(prior=prior)))
    found = calibration.held_out(model, [operation.sample for operation in operations])

    logs, columns = [], []
    classes, column_of = model.counts.class_index.classes, model.counts.class_index.column_of
    for operation in operations:
        model.learn([Forget(operation.id, 1)])
        scores = model.scorer().score([operation.sample])
        if model.counts.class_index.classes == classes and scores.known[0]:
            logs.append(scores.logs[0])
            columns.append(column_of[operation.sample.spelling])
        model.learn([operation])
    assert len(logs) == len(operations) - 2
    np.testing.assert_allclose(found.logs, logs, atol=1e-9)
    assert found.columns.tolist() == columns


def test_samples_that_a_lagging_model_lacks_are_left_out():
    model = learned(assorted())
    late = [
        Sample(text="w1 w2", spelling="new class", weight=1000),
        Sample(text="w1 w2", spelling="d", weight=1_000_000),
    ]
    for samples in late, late[:1], []:
        assert len(calibration.held_out(model, samples).logs) == 0
    assert calibration.fit([calibration.held_out(model, late)]) == 4


def test_the_fit_finds_the_least_loss_over_slices_of_different_classes():
    draw = np.random.default_rng(0)
    slices = []
    for width in 3, 5:
        logs = draw.normal(size=(300, width))
        slices.append(calibration.HeldOut(logs, (1.5 * logs + draw.gumbel(size=logs.shape)).argmax(axis=1)))

    def loss(scale):
        right = (log_softmax(scale * logs, axis=1)[np.arange(300), columns].sum() for logs, columns in slices)
        return 2 * np.log(scale / 4) ** 2 - sum(right)

    assert calibration.fit(slices) == pytest.approx(min(np.arange(1, 3, 0.002), key=loss), abs=0.002)


def test_the_version_moves_only_with_the_scale():
    model = learned(assorted())
    before = model.version
    model.calibrate()
    after = model.version
    model.calibrate()
    assert before != after == model.version
    assert model.scale != 4


def test_other_algorithms_and_single_classes_keep_their_scale():
    for model, scale in (
        (learned(assorted(), Settings(Counting(algorithm="multinomial"))), 1),
        (learned(assorted()[:1]), 4),
    ):
        model.calibrate()
        assert model.scale == scale


def test_tags_alone_are_calibrated_whatever_the_order(shared_data):
    train, test = (
        [{**record, "text": None} for record in load(shared_data, "zh/toutiao", split) if record.get("tags")]
        for split in ("train", "test")
    )
    model, by_class = learned(claims_of(train)), learned(claims_of(sorted(train, key=lambda r: r["class"])))
    model.calibrate()
    by_class.calibrate()
    assert by_class.scale == model.scale

    results = model.classify([Document(tags=r["tags"]) for r in test]).results([None] * len(test), "", 1)
    sure, right = np.array(
        [
            (r.probability, r.class_ == truth["class"])
            for r, truth in zip(results, test, strict=True)
            if r.class_
        ]
    ).T
    gaps = np.bincount(np.minimum(sure * 10, 9).astype(int), sure - right)
    assert np.abs(gaps).sum() / len(sure) <= 0.04
