"""A streaming naive Bayes classifier: learns from Kafka, counts in Redis, classifies to Kafka.

The names here are the Python API. They are imported on first use, which keeps the command line quick.
"""

import importlib
from typing import TYPE_CHECKING

from streambayes.errors import BadRecord, Loss, Misconfigured, Outage, StreambayesError

if TYPE_CHECKING:
    from streambayes.api import Classifier, Contribution, LiveClassifier, Result

__all__ = [
    "BadRecord",
    "Classifier",
    "Contribution",
    "LiveClassifier",
    "Loss",
    "Misconfigured",
    "Outage",
    "Result",
    "StreambayesError",
]

if not TYPE_CHECKING:  # a type checker would take it to mean that any name exists

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("streambayes.api"), name)


def __dir__() -> list[str]:
    return __all__
