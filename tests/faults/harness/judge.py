"""Comparing a rig with an independent recount of all that was sent. Nothing here imports the product."""

import json
import math
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from tests import reference
from tests.faults.harness.rig import Rig
from tests.faults.harness.traffic import ARTICLE_PARTITIONS, WORDS
from tests.services.topics import observer
from tests.services.workers import streambayes


def _multinomial(size: int, counts: dict, vocabulary: set) -> dict[str, float]:
    total = sum(counts.values()) + 1000 * len(vocabulary)
    return {word: (counts.get(word, 0) + 1000) / total for word in vocabulary}


def _bernoulli(size: int, counts: dict, vocabulary: set) -> dict[str, float]:
    present = {word: (counts.get(word, 0) + 1000) / (size + 2000) for word in vocabulary}
    none = math.prod(1 - chance for chance in present.values())
    return {word: none * chance / (1 - chance) for word, chance in present.items()}


ALGORITHMS = {"multinomial": _multinomial, "bernoulli": _bernoulli, "weighted": None}
"""Each gives, for one class, the likelihood of every text of one word.

A refinement has no such formula. Its answers must be those of a model file that has learned just the same samples.
"""


def _by_formula(likelihood, classes: dict, counters: dict) -> dict[str, dict]:
    vocabulary = set().union(*counters.values())
    chances = {class_: likelihood(size, counters[class_], vocabulary) for class_, size in classes.items()}
    answers = {word: {} for word in WORDS}
    for word in vocabulary & answers.keys():
        joint = {class_: (size + 1000) * chances[class_][word] for class_, size in classes.items()}
        answers[word] = {class_: value / sum(joint.values()) for class_, value in joint.items()}
    return answers


def _by_a_file(samples: list[dict]) -> dict[str, dict]:
    with TemporaryDirectory() as folder:
        rows, articles, model = (Path(folder, name) for name in ("rows.jsonl", "articles.jsonl", "m.model"))
        fields = "id", "class", "text", "tags", "weight"
        rows.write_text("\n".join(json.dumps({f: s[f] for f in fields if f in s}) for s in samples))
        articles.write_text("\n".join(json.dumps({"id": word, "text": word}) for word in WORDS))
        streambayes("learn", rows, "--model-file", model)
        results = streambayes("classify", articles, "--model-file", model, "--top", 0).stdout.splitlines()
    return {result["id"]: result["probabilities"] for result in map(json.loads, results)}


class Wrong(Exception):
    """A guarantee is broken. Waiting longer would not help."""


class Judge:
    def __init__(self, rig: Rig) -> None:
        self.checks = self.counters = self.mirrors = 0
        self.results = Counter[int]()
        """Article → how many results a read_committed consumer saw."""
        self._rig = rig
        self._latest: dict[int, dict] = {}
        self._answers: dict[tuple[str, str], dict] = {}
        self._rejected: set[bytes] = set()
        self._consumer = rig.enter_context(observer(rig.broker.address))
        topics = rig.live.topic("results"), rig.live.topic("rejects")
        self._consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING) for topic in topics])

    def check(self) -> None:
        """Stops the traffic, lets the workers finish, and raises `Wrong` on any difference."""
        rig = self._rig
        with rig.traffic.quiet():
            rig.live.redis = rig.servers()[0].client()
            rig.settle()
            kept, merges = rig.traffic.kept(), rig.traffic.merges
            expected = reference.recount(kept, rig.algorithm)
            if (found := rig.live.counters()) != expected:
                raise Wrong(f"Redis's counters differ from the recount: {found[0]} against {expected[0]}")
            merged = [sample | {"class": merges.get(sample["class"], sample["class"])} for sample in kept]
            if likelihood := ALGORITHMS[rig.algorithm]:
                answers = _by_formula(likelihood, *reference.recount(merged, rig.algorithm))
            else:
                answers = _by_a_file(merged)
            rig.wait(lambda: self._check_mirrors(answers))
            rig.wait(self._all_accounted_for)
        if innocent := self._rejected - rig.traffic.bad:
            raise Wrong(f"good records were rejected: {sorted(innocent)[:3]}")
        if "--exactly-once" in rig.options and self.duplicates:
            raise Wrong(f"{self.duplicates} results came twice")
        self.checks += 1
        self.counters += sum(map(len, expected[1].values()))
        self.mirrors += len(rig.workers)

    @property
    def duplicates(self) -> int:
        return self.results.total() - len(self.results)

    def _check_mirrors(self, answers: dict[str, dict]) -> bool:
        """Each worker is asked about each word. One wrong counter changes the probabilities of its word."""
        workers = self._rig.workers
        self._rig.wait_shared(workers)
        self._ask(WORDS[:1])
        before = [worker.metric("streambayes_articles_total") for worker in workers]
        for word, result in self._ask(WORDS):
            found, expected = result["probabilities"], answers[word]
            if found.keys() != expected.keys() or not all(math.isclose(found[c], expected[c]) for c in found):
                assert ALGORITHMS[self._rig.algorithm], (
                    f"no fit has caught up: {word} gives {found}, not {expected}"
                )
                raise Wrong(f"a mirror differs from the recount: {word} gives {found}, not {expected}")
        after = [worker.metric("streambayes_articles_total") for worker in workers]
        return all(now - then >= len(WORDS) for then, now in zip(before, after, strict=True))

    def _ask(self, words: list[str]) -> list[tuple[str, dict]]:
        """Results from every partition. Fails an assertion unless they name the last commit."""
        rig = self._rig
        asked = {rig.traffic.ask(word, p): word for word in words for p in range(ARTICLE_PARTITIONS)}
        rig.wait(lambda: self._read() or asked.keys() <= self.results.keys())
        token = json.loads(rig.redis.hget(rig.live.key("state"), "token"))
        versions = {self._latest[id_]["version"] for id_ in asked}
        assert all(version.startswith(token) for version in versions), (
            f"mirrors are at {versions}, not {token}"
        )
        return [(word, self._latest[id_]) for id_, word in asked.items()]

    def _all_accounted_for(self) -> bool:
        self._read()
        traffic = self._rig.traffic
        assert not (missing := traffic.articles.keys() - self.results.keys()), (
            f"{len(missing)} have no result"
        )
        assert not (passed := traffic.bad - self._rejected), f"{len(passed)} bad records have no reject"
        return True

    def _read(self) -> None:
        while messages := self._consumer.consume(10_000, 0.02):
            for message in messages:
                if message.error():
                    raise Wrong(f"the results cannot be read: {message.error()}")
                if message.topic().endswith(".rejects"):
                    self._rejected.add(message.value())
                else:
                    self._note(json.loads(message.value()))

    def _note(self, result: dict) -> None:
        self.results[result["id"]] += 1
        self._latest[result["id"]] = result
        question, answer = (
            (result["version"], self._rig.traffic.articles[result["id"]]),
            result["probabilities"],
        )
        if (other := self._answers.setdefault(question, answer)) != answer:
            raise Wrong(f"a mirror differs from another: {question} gave {answer} and {other}")
