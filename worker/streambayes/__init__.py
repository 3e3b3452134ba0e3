"""A streaming naive Bayes classifier: learns from Kafka, counts in Redis, classifies to Kafka.

The names here are the Python API. They are imported on first use, which keeps the command line quick.
"""

from streambayes.errors import BadRecord, Loss, Misconfigured, Outage, StreambayesError
lazy from streambayes.api import Classifier, Contribution, LiveClassifier, Result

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
