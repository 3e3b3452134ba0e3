"""A backlog takes little memory however far it unpacks, and fetches grow where they hold the reader up."""

import json
import sys
from contextlib import closing
from pathlib import Path
from signal import SIGCONT, SIGSTOP

from confluent_kafka import Producer

from streambayes.kafka import fetch_size as fetching
from streambayes.kafka.clients import Kafka
from streambayes.kafka.reader import Reader
from streambayes.offsets import Partition
from streambayes.settings import Services
from tests.live import BASE
from tests.services.needs import require
from tests.services.topics import create_topic, end_offsets
from tests.services.waiting import eventually

MIB = 1 << 20


def produce(kafka, topic, values, settings):
    with Producer({"bootstrap.servers": kafka, **settings}) as producer:
        for value in values:
            producer.produce(topic, value)


def peak_memory(worker):
    return 1024 * int(Path(f"/proc/{worker.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def test_a_backlog_that_unpacks_five_thousandfold_takes_a_fraction_of_that_in_memory(live_on_apache):
    require(sys.platform == "linux", "needs /proc")
    live = live_on_apache
    small = {"class": "sport", "text": "goal"}
    records = [json.dumps(small).encode()] * 3_000 + [json.dumps(small | {"_": " " * 900_000}).encode()] * 800
    create_topic(live.kafka, outside := f"{live.model}.outside", 1)
    worker = live.start("both", "--samples-from", outside, "--articles-from", outside).wait_ready()
    live.learn(BASE)
    live.ask({"text": "goal"})
    before, answered = peak_memory(worker), sum(end_offsets(live.kafka, live.topic("results")))

    worker.signal(SIGSTOP)
    produce(live.kafka, outside, records, {"compression.type": "zstd"})
    worker.signal(SIGCONT)
    live.wait_learned(outside)
    eventually(lambda: sum(end_offsets(live.kafka, live.topic("results"))) >= answered + len(records), 90)
    assert peak_memory(worker) - before < 400 * MIB  # of 1,370 for the two roles


def test_fetches_grow_for_a_backlog_of_small_batches_and_shrink_after_it(apache_kafka, model, monkeypatch):
    monkeypatch.setattr(fetching, "_CHECK_SECONDS", 0)
    create_topic(apache_kafka, model, 1)
    values = [b"%1000d" % number for number in range(5_000)]
    produce(apache_kafka, model, values, {"batch.num.messages": 3})
    read, sizes = [], set()
    with closing(Reader(Kafka(Services(kafka=apache_kafka)), model)) as reader:
        reader.seek({Partition(model, 0): 0})
        while len(read) < len(values):
            read += [message.value() for message in reader.read(4 * MIB, wait=0.1).messages]
            sizes.add(reader._fetch_size.bytes)
        assert read == values and max(sizes) > min(sizes)
        for _ in range(100):
            assert not reader.read(4 * MIB, wait=0).messages
        assert reader._fetch_size.bytes == min(sizes)
