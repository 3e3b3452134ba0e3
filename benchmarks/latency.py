"""How long an article waits for its result, and a sample for its effect, at 1,000 articles a second."""

import json
import time
from collections.abc import Iterator
from itertools import count

import numpy as np
from confluent_kafka import OFFSET_END, Producer, TopicPartition

from benchmarks.datasets import DataSet
from benchmarks.harness import RUNS, Services, learn, services
from benchmarks.tables import Table
from tests.services.topics import observer, partitions_of

_MODEL = "benchmark"
_RATE, _SECONDS, _WARM_UP = 1000, 15, 3
_PROBE_EVERY = 5


def latency() -> Table:
    yield "ms", "median", "p99", "measured in a run"
    data = DataSet.read("ag_news")
    with services() as on:
        learn(on, _MODEL, data.train)
        with on.worker(_MODEL, "learner") as learner, on.worker(_MODEL, "classifier") as classifier:
            for worker in learner, classifier:
                worker.wait_until(
                    lambda w=worker: w.is_ready() and w.metric("streambayes_partitions"), "start", 120
                )
            words = (f"zzq{number}" for number in count())
            runs = [_traffic(on, data, words) for _ in range(RUNS)]
    for name, waits in zip(
        ("article to result", "sample to changed answer"), zip(*runs, strict=True), strict=True
    ):
        median, p99 = np.median([1000 * np.percentile(run, [50, 99]) for run in waits], axis=0)
        yield name, f"{median:.0f}", f"**{p99:.0f}**", f"{len(waits[0]):,}"


def _traffic(on: Services, data: DataSet, words: Iterator[str]) -> tuple[list[float], list[float]]:
    """Some articles are just a new word, which has no class until its sample counts. Then comes the next word.

    An article's wait runs from when it was due, so a sender that falls behind hides nothing.
    """
    producer = Producer({"bootstrap.servers": on.kafka, "linger.ms": 0})
    articles, samples = [], []
    with observer(on.kafka) as consumer:
        topic = f"{_MODEL}.results"
        consumer.assign([TopicPartition(topic, each, OFFSET_END) for each in partitions_of(consumer, topic)])
        consumer.poll(1)
        start, sent, word, taught = time.perf_counter(), 0, None, 0.0
        while len(articles) < _RATE * _SECONDS:
            if word is None:
                word, taught = next(words), time.perf_counter()
                producer.produce(f"{_MODEL}.samples", json.dumps(data.train[0] | {"id": word, "text": word}))
            while sent < min((time.perf_counter() - start) * _RATE, _RATE * (_WARM_UP + _SECONDS)):
                text = data.test[sent % len(data.test)]["text"] if sent % _PROBE_EVERY else word
                key = text if text == word else str(sent)
                producer.produce(f"{_MODEL}.articles", json.dumps({"id": sent, "text": text}), key)
                sent += 1
            producer.poll(0)
            for message in consumer.consume(1000, 0.001):
                now, result = time.perf_counter(), json.loads(message.value())
                if result["id"] >= _RATE * _WARM_UP:
                    articles.append(now - start - result["id"] / _RATE)
                if message.key().decode() == word and result["class"]:
                    samples += [now - taught] if taught > start + _WARM_UP else []
                    word = None
    return articles, samples
