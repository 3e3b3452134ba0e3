"""What a model would hold had some statements never been made, worked out from its topics."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import batched, chain
from typing import Any, NamedTuple

from streambayes.admin.forget.selection import entries_of
from streambayes.admin.publisher import Publisher
from streambayes.kafka.range_reader import read_range
from streambayes.kafka.topics import EARLIEST, LATEST
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Forget, Learn, Merge, Relabel
from streambayes.learning.rules import ModelSummary
from streambayes.model.classes import class_of
from streambayes.model.samples import Entry
from streambayes.progress import Progress
from streambayes.records.types import Selection, Statement
from streambayes.roles.decoding import decode_messages
from streambayes.roles.inputs import Inputs
from streambayes.roles.learner.decoding import OperationDecoder
from streambayes.store.state import State

_IDS_AT_ONCE = 2_000
_PAGE = 100


class Reversal(NamedTuple):
    removed: dict[str, Entry]
    """Id → its present entry."""
    restored: dict[str, tuple[Entry, Entry]]
    """Id → its present entry, and the one that it would have."""
    unknown: list[str]
    """The ids whose earlier state the topics do not show."""


class _Past(NamedTuple):
    """A statement on a topic."""

    operation: Learn | Relabel | Forget
    source: str | None
    final: bool
    """An operator's forget is never withdrawn."""

    def is_in(self, selection: Selection) -> bool:
        operation = self.operation
        named = operation.sample if isinstance(operation, Learn) else operation
        class_ = None if isinstance(named, Forget) else class_of(named.spelling)
        times = operation.time, min(operation.time, operation.made)
        return not self.final and selection.selects(operation.id, self.source, class_, *times)


class History:
    def __init__(
        self, publisher: Publisher, state: State, inputs: Inputs[Statement], progress: Progress
    ) -> None:
        self._publisher, self._state, self._progress = publisher, state, progress
        topics = publisher.topics
        ids = topics.ids(
            topic for topic in inputs.topics if topic in state.topic_ids and topics.exists(topic)
        )
        firsts = topics.offsets(topics.partitions(ids), EARLIEST)
        self._starts = {
            p: first if state.imported else max(first, state.starts.get(p, 0)) for p, first in firsts.items()
        }
        self._inputs = inputs
        self._decoder = OperationDecoder(inputs, publisher.services.model, state.settings.counting, ids)
        self._withdrawals: list[tuple[int, Selection]] = []
        self.gap: str | None = None
        """Why the topics may not hold all that the model has learned."""
        for topic in state.topic_ids:
            if topic not in inputs.topics:
                self.gap = f"topic {topic!r} is not read without --samples-from and its mapping, as for `run`"
            elif topic not in ids or any(
                at > state.starts.get(p, 0) for p, at in firsts.items() if p.topic == topic
            ):
                self.gap = f"retention has removed records of topic {topic!r}"
            elif topics.is_compacted(topic):
                self.gap = f"topic {topic!r} is compacted"
        if state.imported:
            self.gap = "the model holds samples that were imported, or that the topics have lost"

    def without(self, selection: Selection, found: Collection[str]) -> Reversal:
        """`found` are the ids whose present sample is selected. Takes two passes over the topics."""
        ids = {past.operation.id for past in self._read() if past.is_in(selection)}.union(found)
        held = dict(chain.from_iterable(page.items() for page in entries_of(self._publisher.store, ids)))
        pasts: defaultdict[str, list[_Past]] = defaultdict(list)
        for past in self._read():
            if (entry := held.get(past.operation.id)) and past.operation.made >= entry.entered:
                pasts[past.operation.id].append(past)

        reversal = Reversal({}, {}, [])
        pasts.update({id_: self._not_withdrawn(said) for id_, said in pasts.items()})
        touched = (id_ for id_ in held if id_ in found or any(past.is_in(selection) for past in pasts[id_]))
        for page in batched(touched, _IDS_AT_ONCE):
            said = sorted((past for id_ in page for past in pasts[id_]), key=lambda past: past.operation.made)
            replayed = self._replay(said) if self.gap else held
            wanted = self._replay([past for past in said if not past.is_in(selection)])
            for id_ in page:
                now, earlier = held[id_], wanted.get(id_)
                shown = id_ in replayed and _digest(replayed[id_]) == _digest(now)
                had_another = now.replaced or (now.restated and selection.by_time)
                if shown and earlier and earlier.body and (had_another or self._is_in_window(id_, earlier)):
                    if _digest(earlier) != _digest(now):
                        reversal.restored[id_] = now, earlier
                elif not (shown or id_ in found):
                    continue
                elif self.gap and not (shown and earlier) and (had_another or not now.body):
                    reversal.unknown.append(id_)
                elif now.body:
                    reversal.removed[id_] = now
        return reversal

    def _not_withdrawn(self, said: list[_Past]) -> list[_Past]:
        """Of one id's statements. A later copy of a withdrawn one is withdrawn too."""
        for at, selection in self._withdrawals:
            times = {
                past.operation.time for past in said if past.operation.made <= at and past.is_in(selection)
            }
            said = [past for past in said if not (past.operation.time in times and past.is_in(selection))]
        return said

    def _is_in_window(self, id_: str, entry: Entry) -> bool:
        return self._state.horizon is None or (entry.time, id_) > self._state.horizon

    def _replay(self, said: Sequence[_Past]) -> dict[str, Entry]:
        prepared = PreparedBatch([past.operation for past in said], self._state.settings.counting)
        entries = prepared.settle({}, ModelSummary(max_classes=len(said)))[0].entries
        return {id_: entry for id_, entry in entries.items() if entry}

    def _read(self) -> Iterator[_Past]:
        """Also collects the earlier withdrawals."""
        ends = self._publisher.topics.offsets(self._starts, LATEST)
        total = sum(ends.values()) - sum(self._starts.values())
        for page, messages in enumerate(
            batched(read_range(self._publisher.topics, self._starts, ends), _PAGE)
        ):
            self._progress(page * _PAGE, total)
            yield from decode_messages(self._inputs, messages).map(self._past, messages).records

    def _past(self, statement: Statement, message: Any) -> _Past | None:
        operation, upkeep = self._decoder.operation(statement, message), statement.upkeep
        if upkeep and upkeep.withdraws and self._decoder.is_ours(upkeep, message):
            withdrawal = message.timestamp()[1], upkeep.withdraws
            self._withdrawals += [] if withdrawal in self._withdrawals else [withdrawal]
        if operation is None or isinstance(operation, Merge) or (upkeep and upkeep.reverts):
            return None
        return _Past(operation, statement.source, bool(upkeep and statement.forget))


def _digest(entry: Entry) -> int | None:
    return entry.body.digest if entry.body else None
