"""scikit-learn: multinomial naive Bayes on hashed features, a batch at a time."""

import pickle
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import FeatureHasher
from sklearn.naive_bayes import MultinomialNB

from benchmarks.peers import Classify
from benchmarks.peers.common import FEATURES, best

_hashed = FeatureHasher(2**18, input_type="string", alternate_sign=False).transform


def train(samples: list[dict], language: str, folder: Path) -> None:
    counts = _hashed(FEATURES[language](sample["text"]) for sample in samples)
    model = MultinomialNB(alpha=0.05).fit(counts, [sample["class"] for sample in samples])
    (folder / "model").write_bytes(pickle.dumps(model))


def load(language: str, folder: Path) -> Classify:
    model = pickle.loads((folder / "model").read_bytes())
    # In the other memory order SciPy copies the whole table for every batch.
    model.feature_log_prob_ = np.asfortranarray(model.feature_log_prob_)
    classes, features = model.classes_.tolist(), FEATURES[language]
    return lambda texts: best(model.predict_proba(_hashed(map(features, texts))), classes)
