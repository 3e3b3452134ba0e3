"""River: multinomial naive Bayes through its mini-batch interface."""

import pickle
from pathlib import Path

import pandas as pd
from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB

from benchmarks.peers import Classify
from benchmarks.peers.common import FEATURES, best


def _bag(language: str) -> BagOfWords:
    return BagOfWords(strip_accents=False, lowercase=False, tokenizer=FEATURES[language])


def learn_once(samples: list[dict], language: str, folder: Path) -> MultinomialNB:
    bag, model = _bag(language), MultinomialNB(alpha=0.05)
    for sample in samples:
        model.learn_one(bag.transform_one(sample["text"]), sample["class"])
    return model


def train(samples: list[dict], language: str, folder: Path) -> None:
    (folder / "model").write_bytes(pickle.dumps(learn_once(samples, language, folder)))


def load(language: str, folder: Path) -> Classify:
    bag, model = _bag(language), pickle.loads((folder / "model").read_bytes())

    def classify(texts: list[str]) -> list[dict[str, float]]:
        probabilities = model.predict_proba_many(bag.transform_many(pd.Series(texts)))
        return best(probabilities.to_numpy(), list(probabilities.columns))

    return classify
