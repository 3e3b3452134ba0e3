"""Takes a live model through everything that can happen to it, comparing it with brute force at each stage."""

import random
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax

from streambayes.learning.local_model import LocalModel
from streambayes.model.settings import Settings
from tests.algorithms.building import CLASSES, probabilities, teach, trained

Draw = Callable[[random.Random, str], dict]
Reference = Callable[[list[dict], list[dict]], np.ndarray]
"""From samples and articles to log scores: articles by sorted classes."""


def assert_equals_brute_force_under_churn(settings: Settings, draw: Draw, reference: Reference) -> None:
    rng = random.Random(5)
    asked = [draw(rng, rng.choice(CLASSES)) for _ in range(25)]
    for stage, model, samples in _stages(settings, draw, rng):
        answers = probabilities(model, asked)
        expected = softmax(reference(samples, asked), axis=1)
        np.testing.assert_allclose(answers, expected, rtol=1e-6, atol=1e-12, err_msg=stage)

        fresh = trained(settings, rng.sample(samples, len(samples)))
        np.testing.assert_array_equal(answers, probabilities(fresh, asked), f"{stage}: a fresh build differs")
        alone = np.concatenate([probabilities(model, [article]) for article in asked])
        np.testing.assert_array_equal(answers, alone, f"{stage}: the batch matters")


def _stages(
    settings: Settings, draw: Draw, rng: random.Random
) -> Iterator[tuple[str, LocalModel, list[dict]]]:
    model = LocalModel(settings)
    classes = CLASSES[: model.algorithm.most_classes]
    held: dict[int, dict] = {}
    merged: dict[str, str] = {}

    def send(records: list[dict]) -> None:
        teach(model, records)
        for record in records:
            held[record["id"]] = held.get(record["id"], {}) | record

    def learn(ids: range, among: list[str]) -> None:
        chosen = {id_: among[id_ % len(among)] for id_ in ids}
        weights = [1, 1, 1, 0.5, 2.25]
        send(
            [{"id": i, "class": c, "weight": rng.choice(weights), **draw(rng, c)} for i, c in chosen.items()]
        )

    def forget(ids: range) -> None:
        teach(model, [{"id": id_, "forget": True} for id_ in ids])
        for id_ in ids:
            del held[id_]

    def stage(name: str) -> tuple[str, LocalModel, list[dict]]:
        return (
            name,
            model,
            [each | {"class": merged.get(each["class"], each["class"])} for each in held.values()],
        )

    learn(range(40), classes[:3])
    yield stage("first samples")
    learn(range(40, 70), classes)
    yield stage("a new class")
    scorer = model.scorer()
    learn(range(70, 90), classes)
    yield stage("more samples")
    learn(range(10, 30), classes[::-1])
    send([{"id": id_, "class": rng.choice(classes)} for id_ in range(30, 45)])
    yield stage("corrections")
    forget(range(0, 90, 3))
    yield stage("forgetting")
    learn(range(100, 1400), classes)
    forget(range(110, 1400))
    learn(range(1400, 1410), classes)
    yield stage("most samples forgotten")
    assert model.scorer() is scorer, "those stages were to be followed without a rebuild"

    names = 2 * len(model.counts.vocabulary) + 11_000
    send([{"id": -1, "class": classes[0], "text": " ".join(f"junk{word}" for word in range(names))}])
    forget(range(-1, 0))
    assert len(model.counts.vocabulary) < names
    yield stage("pruning")
    if len(classes) > 2:
        teach(model, [{"streambayes": {"model": "test", "merge": classes[0], "into": classes[2]}}])
        merged[classes[0]] = classes[2]
        yield stage("a merge")
        learn(range(100, 120), classes)
        yield stage("samples after the merge")
