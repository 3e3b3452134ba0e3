"""What ten times the job costs, through the Python API, on synthetic text whose words follow Zipf's law."""

import time
import tracemalloc
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.harness import RUNS
from benchmarks.tables import Table
from streambayes import Classifier


class Job(NamedTuple):
    stream: int = 20_000
    vocabulary: int = 50_000
    classes: int = 10
    length: int = 40


def growth() -> Table:
    yield "ten times the", "× time to learn", "× time to classify", "× peak memory"
    base = _cost(Job())
    for name, value in Job()._asdict().items():
        yield name, *(f"{ratio:.1f}" for ratio in _cost(Job(**{name: 10 * value})) / base)


def _cost(job: Job) -> np.ndarray:
    random = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(job.vocabulary + job.classes)], object)
    classes = random.integers(job.classes, size=job.stream)
    ranks = (job.vocabulary ** random.random((job.stream, job.length))).astype(int)
    texts = list(map(" ".join, words[ranks + classes[:, None]]))
    samples = [{"class": class_, "text": text} for class_, text in zip(classes.tolist(), texts, strict=True)]

    def run() -> tuple[float, float]:
        start, model = time.perf_counter(), Classifier()
        model.learn(samples)
        model.classify(texts[0])  # calibration is part of learning
        middle = time.perf_counter()
        for _ in model.classify_many(texts):
            pass
        return middle - start, time.perf_counter() - middle

    seconds = map(median, zip(*(run() for _ in range(RUNS)), strict=True))
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([*seconds, peak])
