"""Samples a second from Kafka to Redis, by one learner, beside what bounds it and what it replaces."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from statistics import median

import msgspec

from benchmarks.datasets import DataSet
from benchmarks.harness import RUNS, Services, Topic, learning, median_cpu, median_rate, services
from benchmarks.peers import PEERS
from benchmarks.peers.common import FEATURES
from benchmarks.peers.environments import timed
from benchmarks.peers.training import durations
from benchmarks.tables import Table, progress, rate
from streambayes import Classifier, settings
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Validator
from streambayes.records.types import Statement
from streambayes.store.store import Store

_MODEL, _OURS = "benchmark", "streambayes.Classifier"
_MEGABYTES, _MOST_SAMPLES = 150, 400_000
_ONE_SAMPLE = Path(__file__).with_name("one_sample.lua")


def live(names: Sequence[str]) -> Table:
    yield (
        *("set", "samples/s", "CPU µs each", "samples a commit"),
        *("one script per sample", "× that", "Redis alone", "% of that"),
    )
    for data in map(DataSet.read, names):
        total = min(data.articles_in(_MEGABYTES), _MOST_SAMPLES)
        runs, plain, alone = [], [], []
        with services() as on:
            Topic(on.kafka, f"{_MODEL}.samples").fill(data.samples(total))
            for _ in range(RUNS):
                runs.append(learning(on, _MODEL, total))
                state = Store(settings.Services(redis=on.redis_url, model=_MODEL)).live_state()
                batch = state.samples // state.revision
                alone.append(_redis_alone(on, data, batch))
                plain.append(_one_script_each(on, data))
                progress(f"{data.name}: {runs[-1]}, Redis alone {alone[-1]:.0f}, plain {plain[-1]:.0f}")
        ours = median_rate(runs)
        yield (
            *(data.name, rate(ours), median_cpu(runs), rate(batch)),
            *(rate(median(plain)), f"**{ours / median(plain):.1f}**"),
            *(rate(median(alone)), f"**{100 * ours / median(alone):.0f}**"),
        )


def in_memory(names: Sequence[str]) -> Table:
    yield "samples/s", *names
    sets = list(map(DataSet.read, names))
    for name in _OURS, *PEERS:
        yield name, *(rate(_in_memory(name, data)) for data in sets)


def _in_memory(name: str, data: DataSet) -> float:
    samples = list(data.samples(min(data.articles_in(10), 50_000)))
    with tempfile.TemporaryDirectory() as folder:
        if name == _OURS:
            seconds = durations(lambda: Classifier().learn(samples), RUNS)
        else:
            seconds = timed(name, "learn_once", samples, data.language, Path(folder), RUNS)
    return len(samples) / median(seconds)


def _redis_alone(on: Services, data: DataSet, batch: int, commits: int = 6) -> float:
    """Commits of the learner's size into its model, with nothing else running, by Redis's own clock."""
    store = Store(settings.Services(redis=on.redis_url, model=_MODEL))
    state = store.live_state()
    operations = Validator(state.settings.counting)
    samples = [row | {"id": f"x{row['id']}"} for row in data.samples(batch * commits)]
    on.redis.config_resetstat()
    for first in range(0, len(samples), batch):
        statements = msgspec.convert(samples[first : first + batch], list[Statement])
        prepared = PreparedBatch(
            [operations.validate(each, "", 0) for each in statements], state.settings.counting
        )
        store.commit(state, prepared.settle({}, store.summary(state))[0])
    return 1e6 * len(samples) / on.redis.info("commandstats")["cmdstat_eval"]["usec"]


def _one_script_each(on: Services, data: DataSet, seconds: float = 2) -> float:
    """The obvious design, spared even the reading from Kafka."""
    script, features = on.redis.register_script(_ONE_SAMPLE.read_text()), FEATURES[data.language]
    start, count = time.perf_counter(), 0
    for sample in data.samples(10**9):
        counts = chain.from_iterable(Counter(features(sample["text"])).items())
        keys = ["plain:samples", "plain:classes", f"plain:counts:{sample['class']}"]
        count += script(keys, [sample["id"], json.dumps(sample), sample["class"], *counts])
        if time.perf_counter() - start > seconds:
            break
    return count / (time.perf_counter() - start)
