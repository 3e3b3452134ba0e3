"""A record that kills a worker is named in the log, and the runbook's steps lead past it with nothing lost."""

import json
import sys

import pytest

from streambayes.errors import Misconfigured
from streambayes.roles.crash_log import Range
from tests import reference
from tests.live import BASE
from tests.services.topics import end_offsets
from tests.services.waiting import eventually
from tests.services.workers import PlainWorker

ROLES = {"classifier": "articles", "learner": "samples"}
WITH_A_FAULT = """
import os, runpy
from streambayes.roles.role_loop import RoleLoop

def admit(self, batch, admit=RoleLoop.admit):
    batch = admit(self, batch)
    if any(b"poison" in message.value() for message in batch.messages):
        {death}
    return batch

RoleLoop.admit = admit
runpy.run_module("streambayes", run_name="__main__")
"""


class Faulty(PlainWorker):
    """A worker that dies of the word "poison"."""

    def __init__(self, live, death, *args):
        super().__init__(live.kafka, live.redis_url, live.model, "both", *args)
        self.args += ["--kafka-property", "session.timeout.ms=2000"]  # the dead soon leave their groups
        self._code = WITH_A_FAULT.format(death=death)

    def prepare(self):
        return [sys.executable, "-c", self._code, *super().prepare()[3:]]

    def last(self, message):
        events = [json.loads(line) for line in self.log().splitlines() if line.startswith("{")]
        return [event for event in events if event["message"] == message][-1]


@pytest.mark.parametrize("role", ["classifier", pytest.param("learner", marks=pytest.mark.long)])
def test_a_deadly_record_is_found_set_aside_and_replayed(live_on_apache, role):
    live, kind = live_on_apache, ROLES[role]
    place = f"{live.topic(kind)}:2@"
    records = [{"id": n, "class": "sport", "text": "poison goal" if n == 3 else "goal"} for n in range(6)]
    with Faulty(live, "1 / 0") as worker:
        worker.wait_ready()
        live.learn(BASE, partition=0)
        live.send(kind, records, partition=2)
        assert worker.wait(90) == 1
        crash = worker.last("crashed")
    assert crash["part"] == role
    assert any((named := Range.parse(text)).first <= 3 <= named.last for text in crash["records"])

    with Faulty(live, "os.kill(os.getpid(), 9)") as worker:
        assert worker.wait(90) == -9
        (named,) = map(Range.parse, worker.last("working on records")["records"])
    assert str(named).startswith(place) and named.first <= 3 <= named.last

    with Faulty(live, "os.kill(os.getpid(), 9)", "--one-by-one") as worker:
        assert worker.wait(90) == -9
        assert worker.last("working on records")["records"] == [f"{place}3"]

    with Faulty(live, "1 / 0", "--set-aside", f"{place}3") as worker:
        ((reject, headers),) = live.rejects(1, 90)
        assert (json.loads(reject.value()), headers["cause"]) == (records[3], "set_aside")
        eventually(lambda: done(live, role, records, {0, 1, 2, 4, 5}), 60)
        assert worker.stop() == 0

    live.start().wait_ready()  # a release without the fault
    assert live.run("replay").returncode == 0
    eventually(lambda: done(live, role, records, set(range(6))), 60)


def done(live, role, records, ids):
    if role == "learner":
        return live.counters() == reference.recount([*BASE, *(records[n] for n in ids)])
    results = live.results(sum(end_offsets(live.kafka, live.topic("results"))))
    return {result["id"] for result in results} == ids


@pytest.mark.parametrize("text", ["news.articles", "news.articles:1@", "news.articles:1@9-3", "a b:0@1"])
def test_a_range_that_is_not_one_is_refused(text):
    with pytest.raises(Misconfigured, match="TOPIC:PARTITION@"):
        Range.parse(text)
