"""Every metric, defined once."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Sequence

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streambayes.errors import Cause
from streambayes.models.lesson import Outcome
from streambayes.models.model import Model
from streambayes.models.results import Answers

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_NAMED_CLASSES = 100
_OTHER = "(other)"


class Metrics:
    """One worker's metrics. Each series has the label `model`."""

    def __init__(self, model: str) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._model = model
        self._classes: set[str] = set()
        self._current_at = time.time()

        self._samples = self._counter("samples", "Records taken from samples topics, by outcome.", "outcome")
        self._articles = self._counter(
            "articles", "Records taken from articles topics, by outcome.", "outcome"
        )
        self._rejects = self._counter("rejects", "Records sent to the rejects topic.", "role", "cause")
        self._lag = self._gauge(
            "lag_records", "Records waiting in the partitions that this worker holds.", "role"
        )
        self._partitions = self._gauge("partitions", "The partitions that this worker holds.", "role")
        self._latency = self._histogram(
            "latency_seconds", "From a record's timestamp to its commit or result.", "role"
        )
        self.commit_seconds = self._histogram("commit_duration_seconds", "Time of one commit.").labels(model)
        self.conflicts = self._counter("commit_conflicts", "Commits dropped and read again.").labels(model)
        self.lost_articles = self._counter("lost_articles", "Articles that retention removed unread.").labels(
            model
        )
        self.mirror_loads = self._counter("mirror_loads", "Full loads of the mirror.").labels(model)
        self.ready = self._gauge("ready", "1 if /readyz passes.").labels(model)
        staleness = self._gauge(
            "mirror_staleness_seconds", "Time since the mirror was last known to be current."
        )
        staleness.labels(model).set_function(lambda: time.time() - self._current_at)
        self._size = self._gauge("model_size", "The model's samples, classes, features and counters.", "of")
        self._redis = self._gauge(
            "redis_memory_bytes", "Redis's memory: used, and its limit (0 for none).", "of"
        )
        self._sample_classes = self._counter("class_samples", "New samples, by class.", "class")
        self._result_classes = self._counter("class_results", "Results, by class.", "class")
        self._audits = self._counter("audits", "New samples scored before being learned.", "class", "verdict")
        self._confidence = self._counter("confidence", "Sum of the answered results' probabilities.").labels(
            model
        )
        self._unknown = self._counter(
            "unknown_share", "Sum over articles of the share of unknown features."
        ).labels(model)

        for outcome in (*Outcome, "rejected"):
            self._samples.labels(model, outcome)
        for outcome in ("classified", "abstained", "filtered", "rejected"):
            self._articles.labels(model, outcome)

    def samples(self, outcomes: Iterable[str], new_classes: Iterable[str]) -> None:
        for outcome, count in Tally(outcomes).items():
            self._samples.labels(self._model, outcome).inc(count)
        for class_, count in Tally(new_classes).items():
            self._sample_classes.labels(self._model, self._bounded(class_)).inc(count)

    def articles(self, outcome: str, count: int) -> None:
        self._articles.labels(self._model, outcome).inc(count)

    def answers(self, answers: Answers, classes: Sequence[str]) -> None:
        columns, probabilities = (np.delete(best[:, 0], list(answers.declined)) for best in answers.best(1))
        self.articles("classified", len(columns))
        self.articles("abstained", len(answers.declined))
        self._confidence.inc(float(probabilities.sum()))
        self._unknown.inc(max(answers.unknown_share, 0) * len(answers.probabilities))
        counts = np.bincount(columns)
        for column in np.flatnonzero(counts).tolist():
            self._result_classes.labels(self._model, self._bounded(classes[column])).inc(int(counts[column]))

    def audit(self, class_: str, right: bool) -> None:
        self._audits.labels(self._model, self._bounded(class_), "right" if right else "wrong").inc()

    def reject(self, role: str, cause: Cause) -> None:
        self._rejects.labels(self._model, role, cause).inc()

    def partitions(self, role: str, count: int) -> None:
        self._partitions.labels(self._model, role).set(count)

    def lag(self, role: str, records: int) -> None:
        self._lag.labels(self._model, role).set(records)

    def latency(self, role: str, timestamps: Iterable[int]) -> None:
        now = time.time()
        for timestamp in timestamps:
            self._latency.labels(self._model, role).observe(max(now - timestamp / 1000, 0))

    def redis_memory(self, used: int, limit: int) -> None:
        self._redis.labels(self._model, "used").set(used)
        self._redis.labels(self._model, "limit").set(limit)

    def mirror_current(self, at: float) -> None:
        self._current_at = at

    def model_size(self, model: Model) -> None:
        counts = model.counts
        sizes = sum(counts.roster.samples), len(counts.roster.classes), counts.features, len(counts)
        for of, size in zip(("samples", "classes", "features", "counters"), sizes, strict=True):
            self._size.labels(self._model, of).set(size)

    def _bounded(self, class_: str) -> str:
        """Only the first classes that a worker meets get series of their own."""
        if len(self._classes) < _NAMED_CLASSES:
            self._classes.add(class_)
        return class_ if class_ in self._classes else _OTHER

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, ["model", *labels], "streambayes", registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, ["model", *labels], "streambayes", registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(
            name, meaning, ["model", *labels], "streambayes", registry=self.registry, buckets=_SECONDS
        )
