"""A million tags in a hundred classes: start-up, memory and speed of a classifier."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from confluent_kafka import Producer

from benchmarks.harness import PATIENCE, RUNS, Services, Topic, answering, learn, median_rate, services
from benchmarks.tables import Table, progress, rate
from tests.services.workers import PlainWorker

_MODEL = "benchmark"
_TAGS, _CLASSES, _CLASSES_A_TAG = 1_000_000, 100, 10
_TAGS_A_SAMPLE, _ARTICLES, _LEARNING_RATE = 1000, 500_000, 1000


def large() -> Table:
    yield "algorithm", "ready, s", "peak MB", "articles/s", "articles/s while learning", "Redis MB"
    for algorithm in "bernoulli", "weighted":
        with services() as on:
            Topic(on.kafka, f"{_MODEL}.articles").fill(_articles(_ARTICLES, 0))
            results = Topic(on.kafka, f"{_MODEL}.results")
            learn(on, _MODEL, list(_samples()), "--algorithm", algorithm)
            redis_bytes = on.redis.info("memory")["used_memory"]
            classifiers = [_Watched(on.kafka, on.redis_url, _MODEL, "classifier") for _ in range(2 * RUNS)]
            alone = [answering(each, results, _ARTICLES) for each in classifiers[:RUNS]]
            progress(f"{algorithm}: {alone}")
            with _learning(on):
                busy = [answering(each, results, _ARTICLES) for each in classifiers[RUNS:]]
        yield (
            algorithm,
            f"{median(each.seconds_to_ready for each in classifiers[:RUNS]):.1f}",
            f"{max(each.peak_bytes for each in classifiers) / 1e6:.0f}",
            *(rate(median_rate(alone)), rate(median_rate(busy)), f"{redis_bytes / 1e6:.0f}"),
        )


class _Watched(PlainWorker):
    def start(self) -> None:
        start = time.perf_counter()
        super().start()
        self.wait_ready(PATIENCE)
        self.seconds_to_ready = time.perf_counter() - start

    def stop(self, timeout: float = 30) -> int:
        status = dict(line.split(":") for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        self.peak_bytes = 1024 * int(status["VmHWM"].removesuffix("kB"))
        return super().stop(timeout)


def _samples() -> Iterator[dict]:
    """Each tag in ten different classes."""
    random = np.random.default_rng(0)
    first, step = random.integers(_CLASSES, size=_TAGS), random.choice([1, 3, 7, 9, 11, 13], _TAGS)
    classes = (first[:, None] + step[:, None] * np.arange(_CLASSES_A_TAG)) % _CLASSES
    for class_ in range(_CLASSES):
        tags = np.flatnonzero((classes == class_).any(axis=1)).tolist()
        for at in range(0, len(tags), _TAGS_A_SAMPLE):
            names = [f"tag{tag}" for tag in tags[at : at + _TAGS_A_SAMPLE]]
            yield {"id": f"{class_}-{at}", "class": f"class{class_}", "tags": names}


def _articles(count: int, seed: int) -> Iterator[dict]:
    """Ten tags drawn evenly, which is the worst case for any cache."""
    for number, tags in enumerate(np.random.default_rng(seed).integers(_TAGS, size=(count, 10))):
        yield {"id": number, "tags": [f"tag{tag}" for tag in tags.tolist()]}


@contextmanager
def _learning(on: Services) -> Iterator[None]:
    """A learner takes a steady stream of ten-tag samples meanwhile, and must keep up."""
    producer, stop, before = Producer({"bootstrap.servers": on.kafka}), threading.Event(), on.learned(_MODEL)

    def feed() -> None:
        for sample in _articles(PATIENCE * _LEARNING_RATE, 1):
            sample["class"] = f"class{sample['id'] % _CLASSES}"
            producer.produce(f"{_MODEL}.samples", json.dumps(sample))
            if sample["id"] % 20 == 0:
                producer.poll(0)
                if stop.wait(start + sample["id"] / _LEARNING_RATE - time.monotonic()):
                    return

    with on.worker(_MODEL, "learner") as learner:
        learner.wait_until(lambda: "loaded the model" in learner.log(), "load the model", PATIENCE)
        start, feeder = time.monotonic(), threading.Thread(target=feed)
        feeder.start()
        try:
            yield
        finally:
            stop.set()
            feeder.join()
        if (on.learned(_MODEL) - before) / (time.monotonic() - start) < 0.9 * _LEARNING_RATE:
            raise SystemExit("The learner did not keep up, so the figure would flatter the classifier.")
