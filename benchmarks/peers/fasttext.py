"""fastText: 25 epochs at rate 1, called beneath its Python wrapper."""

from pathlib import Path
from typing import Any

import fasttext

from benchmarks.peers import Classify
from benchmarks.peers.common import NGRAMS, SPACED, TOP

PREFIX = "__label__"


def learn_once(samples: list[dict], language: str, folder: Path, epochs: int = 1) -> Any:
    spaced = SPACED[language]
    lines = folder / "samples"
    lines.write_bytes(
        b"".join(f"{PREFIX}{s['class']} ".encode() + spaced(s["text"]) + b"\n" for s in samples)
    )
    return fasttext.train_supervised(
        str(lines),
        epoch=epochs,
        lr=1.0,
        dim=32,
        wordNgrams=NGRAMS[language],
        bucket=500_000,
        thread=1,
        verbose=0,
    )


def train(samples: list[dict], language: str, folder: Path) -> None:
    learn_once(samples, language, folder, 25).save_model(str(folder / "model"))


def load(language: str, folder: Path) -> Classify:
    model = fasttext.load_model(str(folder / "model"))
    classes = {label: label.removeprefix(PREFIX) for label in model.labels}
    spaced = SPACED[language]
    # The batch call is no faster, and under NumPy 2 it gives every class the best one's probability.
    predict = model.f.predict

    def classify(texts: list[str]) -> list[dict[str, float]]:
        rankings = (predict(spaced(text) + b"\n", TOP, 0.0, "strict") for text in texts)
        return [{classes[a]: p, classes[b]: q, classes[c]: r} for (p, a), (q, b), (r, c) in rankings]

    return classify
