"""A seeded stream of samples, corrections, bad records and articles, and the record of all that was sent."""

import json
import random
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, product

from confluent_kafka import Producer

from tests import reference
from tests.faults.harness.relay import PATIENCE

CLASSES = ("sport", "politics", "law", "science", "art")
WORDS = [f"w{number}" for number in range(500)]
SAMPLE_PARTITIONS, ARTICLE_PARTITIONS = 6, 4
BUSY, IDLE = range(SAMPLE_PARTITIONS - 1), SAMPLE_PARTITIONS - 1
"""The last partition gets nothing but what a fault sends to it."""
WINDOW_SAMPLES, WINDOW_AGE = 1_500, "1500w"
_ANCIENT, _START = 100_000_000_000, 1_700_000_000_000
"""Times well outside that age, and well inside."""
_RECENT = 3_000
"""A relabel goes no further back in time, or the window might let its sample go first."""
_KINDS = {"new": 8, "repeat": 2, "relabel": 3, "edit": 2, "tie": 1, "stale": 1, "forget": 2, "bad": 0.1}


class Traffic:
    """Flows inside the `with` block.

    An id with an even number stays on one partition. The others roam, so that replicas race for them; they get no
    tie and no bare relabel, whose outcomes rest on the order of arrival.
    """

    def __init__(self, kafka: str, model: str, seed: int) -> None:
        self.statements: list[dict] = []
        self.kinds = Counter[str]()
        self.bad: set[bytes] = set()
        self.articles: dict[int, str] = {}
        self.ends = dict.fromkeys(range(SAMPLE_PARTITIONS), 0)
        """Of the samples topic, once all that was sent has arrived."""
        self.window: tuple[object, ...] = ()
        """The options of the `window` command that is in force."""
        self.merges: dict[str, str] = {}
        self._let_go: set[object] = set()
        """Ids that an earlier window has let go. Nothing more is said of them."""
        self._forgets = 0
        """Since the window was last filled."""
        self._model = model
        self._random = random.Random(seed)
        self._latest: list[dict] = []
        self._homes: list[int] = []
        self._clock = count(_START, 10)
        self._failures: list[object] = []
        self._producer = Producer(
            {
                "bootstrap.servers": kafka,
                "enable.idempotence": True,
                "message.timeout.ms": 0,
                "reconnect.backoff.max.ms": 500,
                "log_level": 0,
                "error_cb": lambda _: None,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: self._failures.append(error),
            }
        )
        self._lock, self._stop = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._flow, daemon=True)

    def __enter__(self) -> Traffic:
        self.burst(each=WINDOW_SAMPLES // len(BUSY))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._producer.purge()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """Nothing flows by itself inside the block, and all that did has arrived."""
        with self._lock:
            assert self._thread.is_alive() or self._stop.is_set(), "the traffic has failed"
            assert not self._producer.flush(PATIENCE) and not self._failures, self._failures
            yield

    def burst(self, partitions=BUSY, each: int = 10) -> None:
        """New samples on each of these partitions."""
        with self._lock:
            for partition in [*partitions] * each:
                self._state("new", partition)

    def send_ancient(self) -> None:
        with self._lock:
            for partition in [*BUSY] * 10:
                self._say("ancient", self._new_sample() | {"time": _ANCIENT}, partition)

    @contextmanager
    def bad_job(self) -> Iterator[str]:
        """Gives a source that has relabelled, edited, forgotten and added samples. The block must undo that."""
        undone = []
        with self._lock:
            source = f"job {len(self.statements)}"
            for partition, kind in product(BUSY, ["relabel", "edit", "forget", "new"] * 2):
                good = self._new_sample()
                if kind != "new":
                    self._say("new", good, partition)
                bad = {"id": good["id"], "source": source, **self._content(kind, good)}
                self._say("bad job", bad, partition)
                undone.append(good | {"time": bad["time"] + 1, "forget": kind == "new"})
        yield source
        with self._lock:
            self.statements += undone
            self._forgets += len(undone)

    def fill_window(self) -> None:
        """The room that forgets have left depends on the order of arrival. A full window's content does not."""
        with self._lock:
            if "--samples" in self.window:
                self.burst(each=self._forgets // len(BUSY) + 10)
            self._forgets = 0

    def kept(self) -> list[dict]:
        """The samples that the model must hold, once its window is full."""
        held = [sample for sample in reference.survivors(self.statements) if sample["id"] not in self._let_go]
        if "--age" in self.window:
            held = [sample for sample in held if sample["time"] > _ANCIENT]
        if "--samples" in self.window:
            held = sorted(held, key=lambda sample: sample["time"])[-WINDOW_SAMPLES:]
        return held

    def lift_window(self) -> None:
        start = min(sample["time"] for sample in self.kept())
        recent = {statement["id"] for statement in self.statements if statement["time"] >= start}
        self._let_go |= {statement["id"] for statement in self.statements} - recent
        self.window = ()

    def ask(self, text: str, partition: int) -> int:
        """Sends an article and gives its id."""
        with self._lock:
            self.articles[id_ := len(self.articles)] = text
            self._send("articles", json.dumps({"id": id_, "text": text}).encode(), partition)
        return id_

    def _flow(self) -> None:
        while not self._stop.wait(0.1):
            with self._lock:
                for kind in self._random.choices(list(_KINDS), _KINDS.values(), k=10):
                    self._state(kind, self._random.choice(BUSY))
                text = self._random.choice(WORDS[:3])
                for partition in range(ARTICLE_PARTITIONS):
                    self.ask(text, partition)
                self._producer.poll(0)

    def _state(self, kind: str, partition: int) -> None:
        id_ = len(self._latest) - (0 if kind == "new" else self._random.randint(1, self._reach()))
        if kind == "new":
            self._latest.append({})
            self._homes.append(partition)
        last, roams = self._latest[id_], id_ % 2
        if not roams:
            partition = self._homes[id_]
        if (partition == IDLE and kind != "new") or id_ in self._let_go:
            return
        is_old = next(self._clock) - last.get("time", 0) > _RECENT and self.window
        if (kind == "relabel" and (roams or is_old or "forget" in last)) or (kind == "tie" and roams):
            kind = "edit"
        statement = last if kind == "repeat" else {"id": id_, **self._content(kind, last)}
        if kind not in ("bad", "stale"):
            self._latest[id_] = statement
        self._say(kind, statement, partition)

    def _new_sample(self) -> dict:
        """Under an id that the steady traffic leaves alone."""
        return {"id": f"apart {len(self.statements)}", **self._content("new", {})}

    def _say(self, kind: str, statement: dict, partition: int) -> None:
        value = json.dumps(statement).encode()
        if kind == "bad":
            self.bad.add(value)
        else:
            self.statements.append(statement)
        self._forgets += "forget" in statement
        self.kinds[kind] += 1
        self.ends[partition] += 1
        self._send("samples", value, partition)

    def _reach(self) -> int:
        """Mostly a recent id, which may still be in someone's batch."""
        return min(self._random.choice([5, 50, 1 << 30]), len(self._latest))

    def _content(self, kind: str, last: dict) -> dict:
        time, class_ = next(self._clock), self._random.choice(CLASSES)
        text = " ".join(self._random.choices(WORDS, k=self._random.randint(1, 12)))
        whole = {"class": class_, "text": text, "weight": self._random.choice([1, 1, 2, 0.125])}
        match kind:
            case "relabel":
                return {"time": time, "class": class_}
            case "forget":
                return {"time": time, "forget": True}
            case "bad":
                return {"time": time, "text": text}
            case "tie" | "stale":
                return {"time": last["time"] - (kind == "stale"), **whole}
        return {"time": time, **whole}

    def _send(self, kind: str, value: bytes, partition: int) -> None:
        self._producer.produce(f"{self._model}.{kind}", value, partition=partition)
