"""What docs/upkeep.md and docs/records.md promise, one statement at a time and with nothing from the product."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

LAST = 253_402_300_799_999
"""The last millisecond of the year 9999."""


@dataclass
class Word:
    """The latest word on one id."""

    time: float = -math.inf
    sample: dict | None = None
    ahead: int | None = None
    """The time that it gave, if that was still to come."""
    beaten: set[int] = field(default_factory=set)
    """Such times of the statements that it has replaced. Their copies are stale."""
    corrected: bool = False
    withdrawn: set[tuple] = field(default_factory=set)
    """The time and source of each statement that was undone."""

    def hear(self, statement, made):
        stated = statement.get("time", made)
        if min(stated, made) < self.time or stated in self.beaten:
            return
        content = {name: statement[name] for name in statement.keys() - {"time"}}
        if "forget" in statement:
            sample = None
        elif "text" in statement:
            sample = content
        elif self.sample:
            sample = self.sample | content
        else:
            return
        self.beaten |= {self.ahead} - {stated, None}
        if stated > made and not sample:
            self.beaten.add(stated - 1)
        self.corrected = bool(sample and self.sample and (self.corrected or sample != self.sample))
        self.time, self.sample, self.ahead = min(stated, made), sample, stated if stated > made else None

    def just_after(self):
        return (self.time if self.ahead in (None, LAST) else self.ahead) + 1


class PlainModel:
    def __init__(self):
        self.words = defaultdict(Word)
        self.merges = {}
        self._said = defaultdict(list)
        self._window = None, None
        self._horizon = -math.inf, ""

    def samples(self):
        return [word.sample for word in self.words.values() if word.sample]

    def hear(self, statement, made):
        self._said[statement["id"]].append((statement, made))
        self._apply(statement, made)

    def window(self, samples, age, now):
        if (samples, age) != self._window:
            self._window, self._horizon = (samples, age), (-math.inf, "")
        self.trim(now)

    def forget_id(self, id_, now):
        word = self.words[id_]
        self.hear({"id": id_, "forget": True, "time": max(now, word.just_after() if word.sample else 0)}, now)

    def forget_class(self, class_, now):
        for sample in self.samples():
            if class_ in (sample["class"], self.merges.get(sample["class"])):
                id_ = sample["id"]
                self.hear({"id": id_, "forget": True, "time": self.words[id_].just_after()}, now)

    def forget_source(self, source, now):
        changes = []
        for id_, said in self._said.items():
            if not any(statement.get("source") == source for statement, _ in said):
                continue
            word, wanted = self.words[id_], Word()
            withdrawn = {(s.get("time", made), source) for s, made in said if s.get("source") == source}
            word.withdrawn |= withdrawn
            for statement, made in said:
                if (statement.get("time", made), statement.get("source")) not in word.withdrawn:
                    wanted.hear(statement, made)
            sample = wanted.sample if word.corrected or (wanted.time, id_) > self._horizon else None
            if sample != word.sample:
                changes.append((sample or {"id": id_, "forget": True}) | {"time": word.just_after()})
        for change in sorted(changes, key=lambda change: "forget" not in change):
            self._apply(change, now)

    def trim(self, now):
        limit, age = self._window
        places = sorted((word.time, id_) for id_, word in self.words.items() if word.sample)
        too_old = [(now - age, "")] if age else []
        self._horizon = max([self._horizon, *(places[:-limit] if limit else []), *too_old])
        for id_, word in list(self.words.items()):
            if word.time == -math.inf or (word.sample and (word.time, id_) <= self._horizon):
                del self.words[id_]
                self._said.pop(id_, None)

    def _apply(self, statement, made):
        word = self.words[statement["id"]]
        if "forget" in statement or (min(statement.get("time", made), made), statement["id"]) > self._horizon:
            word.hear(statement, made)
        self.trim(made)
