"""What a model of each data set takes in Redis, by Redis's own count, and in a classifier."""

import psutil

from benchmarks.datasets import LANGUAGES, DataSet
from benchmarks.harness import learn, services
from benchmarks.tables import Table, rate
from streambayes.store.keys import Keys


def memory() -> Table:
    yield "set", "samples", "counters", "bytes a counter", "bytes a sample", "Redis MB", "idle classifier MB"
    with services() as on:
        for data in map(DataSet.read, LANGUAGES):
            learn(on, data.name, data.train)
            keys = Keys(data.name)
            hashes = list(on.redis.scan_iter(keys.counts("*")))
            counters, samples = sum(map(on.redis.hlen, hashes)), len(data.train)
            counted, stored = (
                sum(on.redis.memory_usage(key, samples=0) for key in group)
                for group in (hashes, [keys.samples, keys.times])
            )
            with on.worker(data.name, "classifier") as classifier:
                resident = psutil.Process(classifier.wait_ready().pid).memory_info().rss
            each = rate(counted, counters), rate(stored, samples)
            yield (
                data.name,
                f"{samples:,}",
                f"{counters:,}",
                *each,
                rate(counted + stored, 1e6),
                rate(resident, 1e6),
            )
