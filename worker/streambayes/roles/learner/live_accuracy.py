"""Live accuracy: a bounded share of new samples is scored before it is learned."""

import random
import time
from collections.abc import Sequence

from streambayes.model.classes import class_of, merged
from streambayes.model.samples import Sample
from streambayes.roles.monitoring.metrics import Verdict
from streambayes.store.mirror import Mirror


class LiveAccuracy:
    def __init__(self, mirror: Mirror, rate: int) -> None:
        self._mirror = mirror
        self._rate = rate
        self._allowance = float(rate)
        self._since = time.monotonic()

    def score(self, samples: Sequence[Sample]) -> list[tuple[str, Verdict]]:
        """The class and verdict of a random few, at most `rate` a second. Call it before they are committed."""
        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._since) * self._rate, self._rate)
        self._since = now
        chosen = random.sample(samples, min(len(samples), int(self._allowance)))
        if not chosen:
            return []
        with self._mirror.model() as model:
            if model is None:
                return []
            answers, targets = model.classify(chosen), merged(model.aliases)
        self._allowance -= len(chosen)
        classes = [class_of(targets.get(class_of(sample.spelling), sample.spelling)) for sample in chosen]
        results = answers.results([None] * len(chosen), "", 1)
        return [
            (class_, _verdict(class_, result.class_)) for class_, result in zip(classes, results, strict=True)
        ]


def _verdict(class_: str, answer: str | None) -> Verdict:
    if answer is None:
        return "abstained"
    return "right" if class_of(answer) == class_ else "wrong"
