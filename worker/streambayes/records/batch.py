"""A batch of records on its way through decoding and checking."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, cast

from streambayes.errors import BadRecord

_LEFT_OUT = frozenset([BadRecord, NoneType])


@dataclass(slots=True)
class RecordBatch[Record]:
    """What is left of some input. Each step gives a new batch, in which a bad record has spoiled no other.

    >>> batch = RecordBatch.of(["a", BadRecord("malformed", "why"), "", "b"]).map(lambda s: s.upper() or None)
    >>> batch.records, batch.positions, list(batch.rejects), batch.filtered
    (['A', 'B'], [0, 3], [1], 1)
    """

    records: list[Record]
    positions: Sequence[int]
    """Of each record, in the input."""
    rejects: dict[int, BadRecord] = field(default_factory=dict)
    """By position, in order."""
    filtered: int = 0

    @staticmethod
    def of[Item](items: Iterable[Item | BadRecord | None], first: int = 0) -> RecordBatch[Item]:
        """The start of a batch, whose positions count from `first`."""
        results = list(items)
        return RecordBatch(results, range(first, first + len(results))).replace(results)

    def replace[Next](self, results: Sequence[Next | BadRecord | None]) -> RecordBatch[Next]:
        """Put a step's result in place of each record. A `BadRecord` rejects it, and None filters it out."""
        if _LEFT_OUT.isdisjoint(map(type, results)):
            return RecordBatch(cast(list[Next], list(results)), self.positions, self.rejects, self.filtered)
        records, positions, rejects, filtered = [], [], dict(self.rejects), self.filtered
        for position, result in zip(self.positions, results, strict=True):
            if result is None:
                filtered += 1
            elif isinstance(result, BadRecord):
                rejects[position] = result
            else:
                records.append(result)
                positions.append(position)
        return RecordBatch(records, positions, dict(sorted(rejects.items())), filtered)

    def map[Next](self, step: Callable[..., Next | None], *inputs: Sequence[Any]) -> RecordBatch[Next]:
        """Take a step that may raise `BadRecord`. It gets a record, and what each input has at its position."""
        return self.replace(attempts(step, self.records, *(self.pick(items) for items in inputs)))

    def pick[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """Of items that stand beside the whole input, those of the records that are left."""
        return items if len(items) == len(self.records) else [items[at] for at in self.positions]

    def all_good(self, noun: str | None = None) -> list[Record]:
        """The records, unless there is a reject to raise. With a `noun`, its reason says which record it was."""
        for position, bad in self.rejects.items():
            raise BadRecord(bad.cause, f"{noun} {position}: {bad.reason}" if noun else bad.reason)
        return self.records


def attempts[Result](step: Callable[..., Result], *inputs: Iterable[Any]) -> list[Result | BadRecord]:
    """As `map`, but where the step raises `BadRecord`, that is its result."""
    results: list[Result | BadRecord] = []
    steps = map(step, *inputs, strict=True)
    while True:
        try:
            results.extend(steps)  # keeps what came before an exception
            return results
        except BadRecord as bad:
            results.append(bad.with_traceback(None))
