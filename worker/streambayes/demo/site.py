"""A whole system on loopback: a broker, Redis, a learner and a classifier, used only through their topics."""

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Self

import msgspec

from streambayes.admin.learn import backfill
from streambayes.admin.publisher import Publisher
from streambayes.demo.processes import Process, ProcessFailed, free_port
from streambayes.demo.services import embedded_broker, local_redis
from streambayes.errors import BadRecord
from streambayes.files.samples import SampleFiles
from streambayes.kafka.reader import Reader
from streambayes.kafka.topics import LATEST
from streambayes.learning.rules import Outcome
from streambayes.model.results import Result
from streambayes.model.settings import Counting
from streambayes.records.types import Article, Statement
from streambayes.settings import Role, Services

MODEL = "news"
_PATIENCE = 300.0
"""A first start compiles the hot loops."""
_UNREAD_BYTES = 1 << 20
"""The embedded broker keeps 5 MiB of a partition, so senders must not get far ahead of the workers."""
_RECORD_BYTES = 400
"""About what a record or its result takes beside the content."""


class WorkerProcess(Process):
    def __init__(self, services: Services, role: Role, counting: Counting) -> None:
        users_settings = [name for name in os.environ if name.startswith("STREAMBAYES_")]
        super().__init__(f"The {role}", dict.fromkeys(users_settings, ""))
        self.port = free_port()
        self._flags = [f"--kafka={services.kafka}", f"--redis={services.redis}", f"--model={MODEL}"]
        self._flags += [f"--role={role}", f"--algorithm={counting.name}", f"--metrics-port={self.port}"]
        self._flags += [f"--attribute-precision={n}={p}" for n, p in counting.attribute_precision.items()]

    def prepare(self) -> list[str]:
        return [sys.executable, "-m", "streambayes", "run", *self._flags]


class _ThrottledPublisher(Publisher):
    _unread = 0

    def send_bytes(self, value: bytes | None, key: bytes | None, place: str = "") -> None:
        if self._unread > _UNREAD_BYTES:
            self.wait()
            self._unread = 0
        super().send_bytes(value, key, place)
        self._unread += len(value or b"") + _RECORD_BYTES


class Site(ExitStack):
    """Entering the block starts everything, and leaving it removes everything."""

    def __init__(self, counting: Counting) -> None:
        super().__init__()
        self._counting = counting

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            enter = stack.enter_context
            self.services = Services(kafka=enter(embedded_broker()), redis=enter(local_redis()), model=MODEL)
            self.learner = enter(WorkerProcess(self.services, "learner", self._counting))
            self.classifier = enter(WorkerProcess(self.services, "classifier", self._counting))
            self._publisher = enter(_ThrottledPublisher(self.services, patience=_PATIENCE))
            self.store = self._publisher.store
            self.learner.wait_until(self.store.state, "create the model", _PATIENCE)

            topics = self._publisher.topics
            self._reader = enter(closing(Reader(topics.kafka, "streambayes.demo")))
            answers = topics.partitions([self.services.topic("results"), self.services.topic("rejects")])
            self._reader.seek(topics.offsets(answers, LATEST))
            self.push(stack.pop_all())
        return self

    def learn(self, files: SampleFiles) -> Counter[Outcome]:
        return backfill(self._publisher, self.store.live_state(), files)

    def tell(self, statement: Statement) -> None:
        self._publisher.send(statement)
        self._publisher.wait()

    def classify(self, documents: Sequence[Statement]) -> list[Result | None]:
        """Results from a model that holds all that was learned. None for an article that was rejected."""

        def is_current() -> bool:
            (result,) = self._ask([Statement(text="")])
            return result is not None and result.version.startswith(self.store.live_state().token)

        self.classifier.wait_until(is_current, "catch up with the learner", _PATIENCE)
        return self._ask(documents)

    def _ask(self, documents: Sequence[Statement]) -> list[Result | None]:
        answers: dict[int, Result | None] = {}
        unread = 0
        for number, document in enumerate(documents):
            if unread > _UNREAD_BYTES:
                self._collect(answers, number)
                unread = 0
            value = msgspec.json.encode(
                Article(id=document.id, text=document.text, tags=document.tags, features=document.features)
            )
            try:
                self._publisher.write(self.services.topic("articles"), value, b"%d" % number, [("demo", b"")])
            except BadRecord:
                answers[number] = None
            unread += len(value) + _RECORD_BYTES
        self._collect(answers, len(documents))
        return [answers[number] for number in range(len(documents))]

    def _collect(self, answers: dict[int, Result | None], count: int) -> None:
        self._publisher.confirm()
        deadline = time.monotonic() + _PATIENCE
        while len(answers) < count:
            if not self.classifier.running or time.monotonic() > deadline:
                raise ProcessFailed(f"The classifier did not answer. Its log:\n{self.classifier.log()}")
            for message in self._reader.read(_UNREAD_BYTES, wait=0.1).messages:
                if message.topic() == self.services.topic("results"):
                    answers[int(message.key())] = msgspec.json.decode(message.value(), type=Result)
                elif "demo" in dict(message.headers()):
                    answers[int(message.key())] = None
