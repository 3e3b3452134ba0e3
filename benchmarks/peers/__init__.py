"""Other classifiers, each behind the same functions and run in the same Kafka loop.

A peer's module has `train(samples, language, folder)`, which saves a model into the folder, and
`load(language, folder)`, which returns a `Classify`. `learn_once`, with the arguments of `train`, is one pass
of its quickest way to learn, in memory. All of this runs on the peer's own Python: see environments.py.
"""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType

# From a batch of texts to each one's best three classes and their probabilities, the best first.
Classify = Callable[[list[str]], list[dict[str, float]]]

ECHO = "echo"
PEERS = {"vowpal-wabbit": "vowpal", "fasttext": "fasttext", "scikit-learn": "sklearn", "river": "river"}


def peer(name: str) -> ModuleType:
    """Imported on demand, so that a process holds only the library that it measures."""
    return import_module(f"{__name__}.{PEERS[name]}")
