"""scikit-learn: multinomial naive Bayes on hashed features, a batch at a time."""

import pickle
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import FeatureHasher
from sklearn.naive_bayes import MultinomialNB

from benchmarks.peers import Classify
from benchmarks.peers.common import FEATURES, best

# From about this many characters a text, counting repeats first is quicker than hashing each one.
LONG_TEXT = 600


def _hashed(texts: list[str], language: str) -> csr_matrix:
    features = map(FEATURES[language], texts)
    long = fmean(map(len, texts)) > LONG_TEXT
    hasher = FeatureHasher(2**18, input_type="dict" if long else "string", alternate_sign=False)
    return hasher.transform(map(Counter, features) if long else features)


def learn_once(samples: list[dict], language: str, folder: Path) -> MultinomialNB:
    counts = _hashed([sample["text"] for sample in samples], language)
    return MultinomialNB(alpha=0.05).fit(counts, [sample["class"] for sample in samples])


def train(samples: list[dict], language: str, folder: Path) -> None:
    (folder / "model").write_bytes(pickle.dumps(learn_once(samples, language, folder)))


def load(language: str, folder: Path) -> Classify:
    model = pickle.loads((folder / "model").read_bytes())
    # In the other memory order SciPy copies the whole table for every batch.
    model.feature_log_prob_ = np.asfortranarray(model.feature_log_prob_)
    classes = model.classes_.tolist()
    return lambda texts: best(model.predict_proba(_hashed(texts, language)), classes)
