"""From scores to results."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import setitem

import numpy as np
from msgspec import Struct, field

from streambayes.compiled import Floats, Ints, compiled
from streambayes.model.algorithm import Scores
from streambayes.text.matrices import largest

NO_KNOWN_FEATURE = "no known feature"
UNLIKELY = "below the minimum probability"


class Contribution(Struct, gc=False):
    feature: str
    contribution: float
    """What the feature adds to the log odds of the best class against the next. Negative speaks against it."""


class Origin(Struct, gc=False):
    topic: str
    partition: int
    offset: int


class Result(Struct, omit_defaults=True, gc=False):
    id: str | int | None
    class_: str | None = field(name="class")
    probability: float | None
    probabilities: dict[str, float]
    model: str
    version: str
    reason: str | None = None
    """Why there is no class."""
    origin: Origin | None = None
    """Where an article without an id came from."""
    explanation: list[Contribution] | None = None


@dataclass
class Answers:
    """What a model says of a batch. It stays valid when the model moves on."""

    classes: list[str]
    """The spelling of each column."""
    probabilities: Floats
    """Documents by columns."""
    declined: dict[int, str]
    """Document → why it gets no class."""
    unknown_share: float
    version: str
    _ranked: tuple[Ints, Floats] | None = None

    @classmethod
    def of(cls, scores: Scores, scale: float, least: float, classes: list[str], version: str) -> Answers:
        probabilities = softmax(scale * scores.logs)
        unlikely = np.flatnonzero(probabilities.max(axis=1) < least).tolist() if least else []
        unknown = (scores.known == 0).nonzero()[0].tolist()
        declined = {
            **dict.fromkeys(unlikely, UNLIKELY),
            **scores.declined,
            **dict.fromkeys(unknown, NO_KNOWN_FEATURE),
        }
        return cls(classes, probabilities, declined, scores.unknown_share, version)

    def best(self, count: int) -> tuple[Ints, Floats]:
        """Each document's likeliest columns and their probabilities. A tie goes to the class that sorts first."""
        count = min(count or len(self.classes), len(self.classes))
        if not self._ranked or self._ranked[0].shape[1] < count:
            starts = len(self.classes) * np.arange(len(self.probabilities) + 1)
            self._ranked = largest(starts, self.probabilities.ravel(), count)
        return self._ranked[0][:, :count], self._ranked[1][:, :count]

    def results(self, ids: Sequence[str | int | None], model: str, top: int) -> list[Result]:
        """One result for each document, naming its `top` likeliest classes; 0 is all."""
        columns, probabilities = self.best(top)
        # Rank by rank, `map` fills every document's dictionary without a step of Python for each.
        names, shares = np.array(self.classes, object)[columns.T].tolist(), probabilities.T.tolist()
        ranked = [{name: share} for name, share in zip(names[0], shares[0], strict=True)]
        for rank in range(1, len(names)):
            deque(map(setitem, ranked, names[rank], shares[rank], strict=False), 0)
        results = list(map(Result, ids, names[0], shares[0], ranked, repeat(model), repeat(self.version)))
        for document, reason in self.declined.items():
            result = results[document]
            result.class_, result.reason = None, reason
            if reason == NO_KNOWN_FEATURE:
                result.probability, result.probabilities = None, {}
        return results


@compiled
def softmax(logs: Floats) -> Floats:
    probabilities = np.empty(logs.shape)
    for row in range(len(logs)):
        best, total = -np.inf, 0.0
        for column in range(logs.shape[1]):
            best = max(best, logs[row, column])
        for column in range(logs.shape[1]):
            probabilities[row, column] = np.exp(logs[row, column] - best)
            total += probabilities[row, column]
        for column in range(logs.shape[1]):
            probabilities[row, column] /= total
    return probabilities
