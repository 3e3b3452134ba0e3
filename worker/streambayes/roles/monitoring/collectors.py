"""Two kinds of metric that prometheus_client lacks. Both take a whole batch in one call, from any thread."""

import heapq
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from streambayes.compiled import Floats

NAMED_CLASSES = 100
OTHER = "(Other)"
"""Classes are case-folded, so none has this name."""


class BatchHistogram(Collector):
    """A histogram in which one value can stand for many records."""

    def __init__(self, name: str, meaning: str, labels: Mapping[str, Sequence[str]], bounds: Sequence[float]):
        self._name, self._meaning, self._labels = name, meaning, list(labels)
        self._bounds = np.array([*bounds, np.inf])
        self._counts = {series: np.zeros(len(self._bounds)) for series in product(*labels.values())}
        self._sums = dict.fromkeys(self._counts, 0.0)
        self._lock = threading.Lock()

    def observe(self, series: tuple[str, ...], values: Floats, weight: float = 1) -> None:
        counts = np.bincount(self._bounds.searchsorted(values), minlength=len(self._bounds))
        with self._lock:
            self._counts[series] += weight * counts
            self._sums[series] += weight * float(values.sum())

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._labels)
        with self._lock:
            for series, counts in self._counts.items():
                buckets = zip(map(floatToGoString, self._bounds), counts.cumsum().tolist(), strict=True)
                family.add_metric(series, list(buckets), self._sums[series])
        yield family


@dataclass(frozen=True)
class ClassCounter:
    name: str
    meaning: str
    label: str | None = None
    """A further label, which takes each of `values`."""
    values: tuple[str, ...] = ("",)


class ByClass(Collector):
    """Counters with the label `class`. The largest classes have series of their own, and the rest share one.

    Prometheus takes a series' first value for its starting point, and would miss the burst that brought a new class.
    So a class that is new since the last scrape shows zeros once, and its counts from the next scrape on.
    """

    def __init__(self, model: str, *counters: ClassCounter) -> None:
        self._model = model
        self._counters = counters
        self._counts: dict[str, Counter[tuple[str, str]]] = {}
        self._other: Counter[tuple[str, str]] = Counter()
        self._shown: set[str] | None = None
        self._lock = threading.Lock()

    def add(self, counter: ClassCounter, counts: Mapping[str, int], value: str = "") -> None:
        with self._lock:
            for class_, count in counts.items():
                if class_ not in self._counts and len(self._counts) < NAMED_CLASSES:
                    self._counts[class_] = Counter()
                self._counts.get(class_, self._other)[counter.name, value] += count

    def rank(self, sizes: Mapping[str, int]) -> None:
        """Name the largest classes. To take another's place a class must be over twice its size, so few change."""
        with self._lock:
            for class_ in heapq.nlargest(NAMED_CLASSES, sizes, key=sizes.__getitem__):
                if class_ in self._counts:
                    continue
                if len(self._counts) == NAMED_CLASSES:
                    smallest = min(self._counts, key=lambda named: sizes.get(named, 0))
                    if sizes[class_] <= 2 * sizes.get(smallest, 0):
                        return
                    del self._counts[smallest]
                self._counts[class_] = Counter()

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            series = self._counts | ({OTHER: self._other} if len(self._counts) == NAMED_CLASSES else {})
            shown = {
                class_: counts.copy() if self._shown is None or class_ in self._shown else Counter()
                for class_, counts in series.items()
            }
            self._shown = set(shown)
        for counter in self._counters:
            labels = ["model", "class", *filter(None, [counter.label])]
            family = CounterMetricFamily(counter.name, counter.meaning, labels=labels)
            for (class_, counts), value in product(shown.items(), counter.values):
                family.add_metric([self._model, class_, value][: len(labels)], counts[counter.name, value])
            yield family
