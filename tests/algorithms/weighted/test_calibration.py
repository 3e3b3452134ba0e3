import numpy as np
import pytest
from scipy.special import log_softmax

from streambayes.algorithms.weighted.calibration import HeldOut
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Learn
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting, Settings
from streambayes.records.types import Document
from tests.algorithms.weighted.test_refinement import topical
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
    return claims_of(topical(40))


def test_the_scale_gives_the_least_loss():
    draw = np.random.default_rng(0)
    logs = draw.normal(size=(600, 4))
    columns = (1.5 * logs + draw.gumbel(size=logs.shape)).argmax(axis=1)

    def loss(scale):
        return 2 * np.log(scale / 4) ** 2 - log_softmax(scale * logs, axis=1)[np.arange(600), columns].sum()

    assert HeldOut(logs, columns).scale(4) == pytest.approx(min(np.arange(1, 3, 0.002), key=loss), abs=0.002)
    assert HeldOut(logs[:0], columns[:0]).scale(4) == 4


def test_the_version_moves_only_with_the_refinement():
    model = learned(assorted())
    before = model.version
    model.refit()
    after = model.version
    model.refit()
    assert before != after == model.version
    assert model.scale != 4


def test_other_algorithms_and_single_classes_keep_their_scale():
    for model, scale in (
        (learned(assorted(), Settings(Counting(algorithm="multinomial"))), 1),
        (learned(assorted()[:1]), 4),
    ):
        model.refit()
        assert model.scale == scale


def test_tags_alone_are_calibrated_whatever_the_order(shared_data):
    train, test = (
        [{**record, "text": None} for record in load(shared_data, "zh/toutiao", split) if record.get("tags")]
        for split in ("train", "test")
    )
    model, by_class = learned(claims_of(train)), learned(claims_of(sorted(train, key=lambda r: r["class"])))
    model.refit()
    by_class.refit()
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
