"""However much is waiting, memory and the feed stay bounded, and a new classifier can join."""

import json
import sys
from pathlib import Path

import pytest

from tests.faults.harness.helpers import MULTINOMIAL, end, frozen, made_up, state, trained
from tests.live import BASE
from tests.services.needs import require
from tests.services.waiting import eventually

MIB = 1 << 20


def test_a_new_classifier_loads_during_a_full_speed_backfill_that_keeps_trimming_the_feed(live):
    feed_bytes = 2 * MIB
    trained(live, *MULTINOMIAL, "--feed-bytes", feed_bytes, "--commit-counters", 30_000, role="learner")
    lot = [json.dumps(sample | {"id": None}).encode() for sample in made_up(10_000, words=100_000)]
    sent = len(BASE)

    def keep_a_backlog():
        nonlocal sent
        while sent - state(live, "samples") < 2 * len(lot):
            live.send("samples", lot)
            sent += len(lot)
        return True

    eventually(lambda: keep_a_backlog() and state(live, "position") > 2 * feed_bytes, 120)
    classifier = live.start("classifier")
    eventually(lambda: keep_a_backlog() and classifier.is_ready(), 120)
    assert state(live, "samples") < sent

    live.wait_learned()
    eventually(lambda: classifier.metric("streambayes_model_samples") == sent, 90)
    assert classifier.metric("streambayes_model_counters") == sum(map(len, live.counters()[1].values()))
    oldest, *others = (sum(map(len, fields.values())) for _, fields in live.redis.xrange(live.key("feed")))
    assert sum(others) <= feed_bytes and oldest < feed_bytes


def peak_memory(worker):
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


@pytest.mark.long
@pytest.mark.parametrize("mebibytes", [512, 1024])
def test_a_large_backlog_takes_a_fraction_of_its_size_in_memory(live, mebibytes):
    require(sys.platform == "linux", "needs /proc")
    worker = trained(live)
    live.ask({"text": "goal"})
    before = peak_memory(worker)
    with frozen(worker):
        # Small records come first, so that a reader that goes by their size asks for very many large ones.
        small = {"class": "sport", "text": "goal"}
        records = [json.dumps(small).encode()] * 10_000 + [
            json.dumps(small | {"_": "x" * (MIB // 2)}).encode()
        ] * mebibytes
        live.send("samples", records)
        live.send("articles", records)
    live.wait_learned(timeout=180)
    eventually(lambda: end(live, "results") > len(records), 180)
    assert state(live, "samples") == len(BASE) + len(records)
    assert peak_memory(worker) - before < 300 * MIB
