"""Live traffic, a backlog and a refill give one model, whatever was said and whatever the windows were."""

import json
import random
import time
from signal import SIGCONT, SIGSTOP

import pytest
from confluent_kafka import Producer

from tests.admin.helpers import command, holds, state, wipe
from tests.live import Live
from tests.roles.learner.plain_model import LAST, PlainModel
from tests.services.topics import create_topic
from tests.services.waiting import eventually

MINUTE, HOUR = 60_000, 3_600_000
YEAR_2072 = 3_218_832_000_000
CLASSES = "sport", "politics", "law"
IDS = ["ahead", "2072", "9999", *"abcdefghi"]
COMMANDS = ["window"] * 5 + ["source"] * 4 + ["id", "class", "merge"] * 2


def tick():
    """A millisecond that nothing else shares, since the records of one have no order across partitions."""
    time.sleep(0.002)
    now = time.time_ns() // 10**6
    time.sleep(0.002)
    return now


class Script:
    """Draws what to say next from what was said so far, and keeps the reference up to date."""

    def __init__(self, seed):
        self.model = PlainModel()
        self.random = draw = random.Random(seed)
        self._start = tick()
        self._clocks = {"ahead": self._start + 3 * HOUR, "2072": YEAR_2072, "9999": LAST}
        # A restored sample from the future is dated by the command's clock, which could not order two.
        self._spared = draw.choice(["ahead", "2072"])
        self._said, self._jobs = [], 0

    def record(self):
        """Its key, value and Kafka timestamp."""
        made = tick()
        statement = self._statement()
        while self._is_past_telling(statement):
            statement = self._statement()
        self._said.append((statement, made))
        self.model.hear(statement, made)
        if statement.keys() == {"id", "forget"} and self.random.random() < 0.7:
            return statement["id"], None, made
        stated = {"time": "9999-12-31T23:59:59.9996Z"} if statement.get("time") == LAST else {}
        return statement["id"], json.dumps(statement | stated), made

    def command(self, kind):
        draw, model, now = self.random, self.model, tick()
        match kind:
            case "window":
                samples, minutes = draw.choice([None, 3, 5, 8]), draw.choice([None, None, 90, 210])
                model.window(samples, minutes and minutes * MINUTE, now)
                options = ["--samples", samples] * bool(samples) + ["--age", f"{minutes}min"] * bool(minutes)
                return "window", *(options or ["--off"])
            case "source":
                model.forget_source(source := f"job {self._jobs}", now)
                self._jobs += 1
                return "forget", "--source", source
            case "id":
                model.forget_id(id_ := draw.choice(IDS), now)
                return "forget", "--id", id_
            case "class":
                model.forget_class(class_ := draw.choice(CLASSES), now)
                return "forget", "--class", class_
        model.merges["law"] = into = draw.choice(["sport", "politics", None])
        return "merge", "law", "--force", *(["--into", into] if into else ["--undo"])

    def _statement(self):
        draw = self.random
        if self._said and draw.random() < 0.2:
            return draw.choice(self._said[-30:])[0]
        id_, class_ = draw.choice(IDS), draw.choice(CLASSES)
        sample = {"class": class_, "text": f"{id_} word{len(self._said)}"}
        statement = {"id": id_, **draw.choices([sample, {"class": class_}, {"forget": True}], [6, 3, 1.5])[0]}
        if id_ != self._spared and draw.random() < 0.3:
            statement["source"] = f"job {self._jobs + draw.randrange(2)}"
        if id_ in self._clocks and draw.random() < 0.4:
            statement["time"] = self._clocks[id_]
        elif draw.random() < 0.3:
            statement["time"] = self._start - draw.randrange(5) * HOUR - draw.randrange(3)
        elif self._said and draw.random() < 0.3:
            statement["time"] = draw.choice(self._said[-10:])[1]
        return statement

    def _is_past_telling(self, statement):
        """A model knows the copies of a statement from the future until two commands have gone over its id."""
        return statement.get("time", 0) + 2 in self.model.words[statement["id"]].beaten


class Learners:
    """A model with two learners, and a producer for it."""

    def __init__(self, live):
        self.live = live
        create_topic(live.kafka, live.topic("samples"), 4)
        self.workers = [live.start("learner", "--algorithm", "multinomial") for _ in range(2)]
        settings = {"bootstrap.servers": live.kafka, "partitioner": "murmur2_random", "linger.ms": 0}
        self._producer = Producer(settings | {"enable.idempotence": True})
        self._ends = {}

    def send(self, records):
        for key, value, made in records:
            self._producer.produce(
                self.live.topic("samples"), value, key, timestamp=made, on_delivery=self._sent
            )
        assert not self._producer.flush(60)

    def send_backlog(self, records):
        for worker in self.workers:
            worker.signal(SIGSTOP)
        time.sleep(0.05)  # for Kafka to answer what they have just asked
        self.send(records)
        for worker in self.workers:
            worker.signal(SIGCONT)

    def wait(self):
        deadline = time.monotonic() + 60
        while any((state(self.live, field) or 0) < end for field, end in self._ends.items()):
            assert time.monotonic() < deadline, self.workers[0].log()
            time.sleep(0.002)

    def equal(self, model):
        merges = {name: into for name, (_, into) in (state(self.live, "aliases") or {}).items()}
        assert merges == model.merges
        return holds(self.live, model.samples(), "multinomial")

    def _sent(self, error, message):
        assert not error
        self._ends[f"cursors:{message.topic()}:{message.partition()}"] = message.offset() + 1


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 13))])
def test_one_by_one_as_a_backlog_and_after_a_wipe_the_model_equals_the_reference(live_on_apache, seed):
    live = live_on_apache
    other = live.enter_context(Live(live.kafka, live.redis_url, f"{live.model}-backlog"))
    both = single, backlog = Learners(live), Learners(other)
    for learners in both:
        for worker in learners.workers:
            worker.wait_ready()
    script = Script(seed)

    def stretch():
        records = []
        for _ in range(script.random.randint(5, 20)):
            records.append(script.record())
            print(records[-1])
            single.send(records[-1:])
            single.wait()
        backlog.send_backlog(records)
        backlog.wait()
        compare()

    def compare():
        for learners in both:
            eventually(lambda learners=learners: learners.equal(script.model), 15)

    for kind in script.random.sample(COMMANDS, len(COMMANDS)):
        stretch()
        print(args := script.command(kind))
        for learners in both:
            command(learners.live, *args)
        compare()
    stretch()

    for learners in both:
        wipe(learners.live)
    for learners in both:
        learners.live.wait_learned()
    compare()
