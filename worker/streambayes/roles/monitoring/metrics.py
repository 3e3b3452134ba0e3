"""Every metric, defined once. docs/monitoring.md lists them, and a test keeps that list in step."""

import collections
import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics
from prometheus_client import Histogram as PlainHistogram
from prometheus_client.registry import Collector

from streambayes.errors import Cause
from streambayes.learning.rules import Outcome
from streambayes.model.model import Model
from streambayes.model.refinement import Refinement
from streambayes.model.results import Answers
from streambayes.roles.monitoring.collectors import BatchHistogram, ByClass, ClassCounter
from streambayes.settings import Role

Verdict = Literal["right", "wrong", "abstained"]

_PREFIX = "streambayes_"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_ROLES = get_args(Role)

_CLASS_SAMPLES = ClassCounter(f"{_PREFIX}class_samples", "New samples, by class.")
_CLASS_RESULTS = ClassCounter(f"{_PREFIX}class_results", "Results that name a class, by that class.")
_AUDITS = ClassCounter(
    f"{_PREFIX}audits",
    "New samples scored before being learned, by their own class.",
    "verdict",
    get_args(Verdict),
)


class Backlog(NamedTuple):
    waiting: int
    position: int
    """The sum of a role's cursors. It moves only with work that is confirmed."""


class Metrics:
    """One worker's metrics. Each series has the label `model`.

    A counter starts at zero, so that `rate` sees its first step. A gauge is absent until it has been measured.
    """

    def __init__(self, model: str, roles: Iterable[Role] = ()) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._model = model
        self._current_at = 0.0
        self._read_as: dict[str, str] = {}

        self._samples = self._outcomes("samples", (*Outcome, "rejected"))
        self._articles = self._outcomes("articles", ("classified", "abstained", "filtered", "rejected"))
        rejects = self._counter("rejects", "Records sent to the rejects topic.", "role", "cause")
        self._rejects = {
            (role, cause): rejects.labels(model, role, cause) for role in _ROLES for cause in Cause
        }
        self.lost_articles = self._plain("lost_articles", "Articles that retention removed unread.")
        self._lag = self._gauge("lag_records", "Records that wait for a role. Model-wide.", "role")
        self._position = self._gauge("position_records", "The sum of a role's cursors. Model-wide.", "role")
        self._partitions = self._gauge("partitions", "Partitions held, for each role of this worker.", "role")
        self._latency = self._histogram(
            "latency_seconds",
            "From a record's Kafka timestamp to its commit or result.",
            (*_SECONDS, 30, 60, 300, 900, 3600),
            role=_ROLES,
        )
        self.commit_seconds = PlainHistogram(
            f"{_PREFIX}commit_duration_seconds",
            "Time of one commit to Redis.",
            ["model"],
            registry=self.registry,
            buckets=_SECONDS,
        ).labels(model)
        self.conflicts = self._plain("commit_conflicts", "Commits that were refused, and read again.")
        self.mirror_loads = self._plain("mirror_loads", "Full loads of the mirror.")
        self._staleness = self._gauge("mirror_staleness_seconds", "Time since the mirror was last current.")
        self.ready = self._gauge("ready", "1 if /readyz passes, else 0.").labels(model)

        self._by_class = self._registered(ByClass(model, _AUDITS, _CLASS_SAMPLES, _CLASS_RESULTS))
        self._confidence = self._histogram(
            "confidence_ratio", "The probability of each result that names a class.", (0.5, 0.7, 0.9, 0.99)
        )
        self._unknown = self._histogram(
            "unknown_features_ratio",
            "The share of a batch's features that are unknown, once for each article.",
            (),
        )

        self._sizes = [
            self._gauge(f"model_{things}", f"The model's {things}. Model-wide.")
            for things in ("samples", "classes", "features", "counters")
        ]
        self._refinement = [
            self._gauge("refinement_age_seconds", "Time since the refinement last changed. Model-wide."),
            self._gauge(
                "held_out_accuracy_ratio", "Accuracy on stored samples, answered as if unseen. Model-wide."
            ),
            self._gauge("held_out_samples", "How many samples that rests on. Model-wide."),
        ]
        self._redis_used = self._gauge("redis_memory_used_bytes", "Redis's memory in use. Model-wide.")
        self._redis_limit = self._gauge(
            "redis_memory_limit_bytes", "Its `maxmemory`, or else its machine's memory. Model-wide."
        )
        for role in roles:
            self.partitions(role, 0)

    def samples(self, outcomes: Iterable[str], new_classes: Iterable[str]) -> None:
        for outcome, count in collections.Counter(outcomes).items():
            self._samples[outcome].inc(count)
        self._by_class.add(_CLASS_SAMPLES, self._merged(new_classes))

    def articles(self, outcome: str, count: int) -> None:
        self._articles[outcome].inc(count)

    def answers(self, answers: Answers, classes: Sequence[str]) -> None:
        best, likelihoods = answers.best(1)
        columns, probabilities = best[:, 0], likelihoods[:, 0]
        self._unknown.observe((self._model,), np.array([max(answers.unknown_share, 0.0)]), len(columns))
        if declined := list(answers.declined):
            columns, probabilities = np.delete(columns, declined), np.delete(probabilities, declined)
            self.articles("abstained", len(declined))
        self.articles("classified", len(columns))
        self._confidence.observe((self._model,), probabilities)
        counts = np.bincount(columns)
        named = counts.nonzero()[0].tolist()
        self._by_class.add(_CLASS_RESULTS, {classes[column]: int(counts[column]) for column in named})

    def audits(self, verdicts: Iterable[tuple[str, Verdict]]) -> None:
        for (class_, verdict), count in collections.Counter(verdicts).items():
            self._by_class.add(_AUDITS, {class_: count}, verdict)

    def reject(self, role: str, cause: Cause) -> None:
        self._rejects[role, cause].inc()

    def partitions(self, role: str, count: int) -> None:
        self._partitions.labels(self._model, role).set(count)

    def backlog(self, role: Role, backlog: Backlog | None) -> None:
        """None says that it cannot be measured now. No figure is better than an old one."""
        if backlog is None:
            self._lag.remove(self._model, role)
            self._position.remove(self._model, role)
        else:
            self._lag.labels(self._model, role).set(backlog.waiting)
            self._position.labels(self._model, role).set(backlog.position)

    def latency(self, role: str, timestamps: Iterable[int], records: int = 0) -> None:
        """The timestamps, in milliseconds, stand for a batch of so many records. Kafka gives -1 for none."""
        now = time.time()
        if ages := [max(now - timestamp / 1000, 0.0) for timestamp in timestamps if timestamp > 0]:
            self._latency.observe((self._model, role), np.array(ages), max(records / len(ages), 1))

    def redis_memory(self, used: int, limit: int) -> None:
        self._redis_used.labels(self._model).set(used)
        self._redis_limit.labels(self._model).set(limit)

    def mirror_current(self, at: float) -> None:
        first, self._current_at = not self._current_at, at
        if first:
            self._staleness.labels(self._model).set_function(lambda: max(time.time() - self._current_at, 0))

    def model_size(self, model: Model) -> None:
        counts, class_index = model.counts, model.counts.class_index
        sizes = sum(class_index.samples), len(class_index.classes), counts.features, len(counts)
        for gauge, size in zip(self._sizes, sizes, strict=True):
            gauge.labels(self._model).set(size)
        self._by_class.rank(dict(zip(class_index.classes, class_index.samples, strict=True)))
        self._read_as = {
            class_: class_index.classes[column] for class_, column in class_index.column_of.items()
        }

    def refinement(self, refinement: Refinement | None, fitted_at: int | None) -> None:
        """`fitted_at` is in epoch milliseconds."""
        if refinement and fitted_at:
            figures = max(time.time() - fitted_at / 1000, 0), *refinement.held_out
            for gauge, figure in zip(self._refinement, figures, strict=True):
                gauge.labels(self._model).set(figure)
        else:
            for gauge in self._refinement:
                gauge.remove(self._model)

    def _merged(self, classes: Iterable[str]) -> collections.Counter[str]:
        """Count samples under the classes that results name."""
        counts = collections.Counter[str]()
        for class_, count in collections.Counter(classes).items():
            counts[self._read_as.get(class_, class_)] += count
        return counts

    def _outcomes(self, records: str, outcomes: Iterable[str]) -> dict[str, Counter]:
        counter = self._counter(records, f"Records taken from {records} topics.", "outcome")
        return {outcome: counter.labels(self._model, outcome) for outcome in outcomes}

    def _plain(self, name: str, meaning: str) -> Counter:
        return self._counter(name, meaning).labels(self._model)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(_PREFIX + name, meaning, ["model", *labels], registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(_PREFIX + name, meaning, ["model", *labels], registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, bounds: Sequence[float], **labels: Sequence[str]
    ) -> BatchHistogram:
        series = {"model": [self._model], **labels}
        return self._registered(BatchHistogram(_PREFIX + name, meaning, series, bounds))

    def _registered[AnyCollector: Collector](self, collector: AnyCollector) -> AnyCollector:
        self.registry.register(collector)
        return collector
