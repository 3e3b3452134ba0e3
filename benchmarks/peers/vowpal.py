"""Vowpal Wabbit: one-against-all logistic regression, called beneath its Python wrapper."""

import json
from pathlib import Path

import numpy as np
import pylibvw
from vowpalwabbit import Workspace

from benchmarks.peers import Classify
from benchmarks.peers.common import NGRAMS, SPACED, best

PASSES = 5


def _workspace(*arguments: object) -> Workspace:
    shared = ["--quiet", "--probabilities", "--loss_function=logistic"]
    return Workspace(arg_list=[*shared, *map(str, arguments)])


def learn_once(samples: list[dict], language: str, folder: Path) -> tuple[Workspace, list[str]]:
    classes = sorted({sample["class"] for sample in samples})
    pairs = ["--ngram", NGRAMS[language]] if NGRAMS[language] > 1 else []
    model = _workspace("--oaa", len(classes), "--bit_precision", 22, *pairs)
    spaced, starts = SPACED[language], {name: b"%d | " % number for number, name in enumerate(classes, 1)}
    parse, learn, finish = pylibvw.vw._parse, pylibvw.vw.learn, pylibvw.vw._finish_example
    for sample in samples:
        (example,) = parse(model, starts[sample["class"]] + spaced(sample["text"]))
        learn(model, example)
        finish(model, example)
    return model, classes


def train(samples: list[dict], language: str, folder: Path) -> None:
    model, classes = learn_once(samples * PASSES, language, folder)
    model.save(folder / "model")
    (folder / "classes").write_text(json.dumps(classes))


def load(language: str, folder: Path) -> Classify:
    model = _workspace("--testonly", "--initial_regressor", folder / "model")
    classes = json.loads((folder / "classes").read_text())
    spaced = SPACED[language]
    parse, predict, finish = pylibvw.vw._parse, pylibvw.vw.predict, pylibvw.vw._finish_example

    def classify(texts: list[str]) -> list[dict[str, float]]:
        rows = []
        for text in texts:
            (example,) = parse(model, b"| " + spaced(text))
            predict(model, example)
            rows.append(example.get_scalars())
            finish(model, example)
        return best(np.array(rows), classes)

    return classify
