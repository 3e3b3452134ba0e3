"""Made-up samples, steady traffic, and commands that end well, end badly or are killed."""

import json
import random
import subprocess
import threading
from contextlib import contextmanager

from click.testing import CliRunner
from confluent_kafka import TopicPartition

from streambayes.cli import main
from tests import reference
from tests.services.topics import observer, partitions_of
from tests.services.waiting import eventually
from tests.services.workers import COMMAND

CLASSES = ("sport", "politics", "law")


def samples(prefix, count, classes=CLASSES, **fields):
    """Each class favours words of its own. A field that is a function is given the sample's number."""
    draw = random.Random(prefix)
    made = []
    for number in range(count):
        class_ = classes[number % len(classes)]
        words = [f"{draw.choice([class_, *classes])}{draw.randrange(30)}" for _ in range(draw.randint(2, 8))]
        given = {name: value(number) if callable(value) else value for name, value in fields.items()}
        made.append({"id": f"{prefix}{number}", "class": class_, "text": " ".join(words), **given})
    return made


def flags(live):
    return ["--kafka", live.kafka, "--redis", live.redis_url, "--model", live.model]


def command(live, name, *args, code=0, input=None):
    """Runs in this process, which spares its start. Gives standard output, with standard error if it failed."""
    result = CliRunner().invoke(main, [name, *flags(live), *map(str, args)], input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output if code else result.stdout


def kill_when(live, condition, name, *args):
    """Runs a command until the condition holds, and gives it no chance to clean up."""
    with subprocess.Popen([*COMMAND, name, *flags(live), *map(str, args)]) as process:
        try:
            eventually(lambda: process.poll() is not None or condition(), 90)
            assert process.poll() is None
        finally:
            process.kill()
    for lease in "transfer", "window":
        if live.redis.pttl(live.key(f"lease:{lease}")) > 0:  # it would run out by itself
            live.redis.delete(live.key(f"lease:{lease}"))


@contextmanager
def commits_held(live):
    """As while `verify` is at work."""
    live.redis.set(live.key("lease:pause"), "test")
    try:
        yield
    finally:
        live.redis.delete(live.key("lease:pause"))


@contextmanager
def traffic(live, **fields):
    """Sends samples throughout the block. Gives the list of them, which is complete and learned afterwards."""
    sent, stop = [], threading.Event()

    def produce():
        while not stop.wait(0.02):
            batch = samples(f"traffic{len(sent)}-", 20, **fields)
            live.send("samples", batch)
            sent.extend(batch)

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        eventually(lambda: sent)
        yield sent
    finally:
        stop.set()
        thread.join()
    live.wait_learned()


def state(live, field):
    return json.loads(live.redis.hget(live.key("state"), field) or "null")


def records_in(live, kind):
    with observer(live.kafka) as consumer:
        partitions = (TopicPartition(live.topic(kind), n) for n in partitions_of(consumer, live.topic(kind)))
        return sum(consumer.get_watermark_offsets(partition, 30)[1] for partition in partitions)


def wipe(live):
    live.redis.delete(*live.redis.keys(live.key("*")))


def holds(live, expected, algorithm="weighted"):
    """Asserts that the counters equal an independent recount of these samples."""
    equal = live.counters() == reference.recount(expected, algorithm)
    assert equal, f"{state(live, 'samples')} samples are stored, and the recount has {len(expected)}"
    return True


def started(live, *args, role="both"):
    return live.start(role, "--partitions", 2, *args).wait_ready()
