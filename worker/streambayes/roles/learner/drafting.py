"""From a prepared batch to its commit, if possible while Redis is still busy with the commit before."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from streambayes import limits
from streambayes.errors import BadRecord
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.rules import ModelSummary, Outcome
from streambayes.model.count_table import CounterBatch
from streambayes.model.samples import Entry
from streambayes.offsets import Moves
from streambayes.store.commit import Commit
from streambayes.store.state import State
from streambayes.store.store import Store
from streambayes.store.window import windowed_summary

_STORED_BYTES = 16 << 20
"""What the stored samples that one batch corrects may take. A short record can name a long sample."""


class Draft(NamedTuple):
    commit: Commit
    increments: CounterBatch
    outcomes: list[Outcome | BadRecord]


class Drafter:
    """Most batches hold only new ids, and find the model's summary as it was. After one such batch, the next is
    drafted on that guess, and the draft is used if Redis then bears it out.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._summary = ModelSummary()
        """As the last batch found it, but for the mass, which always moves."""
        self._steady = False

    def guess(self, prepared: PreparedBatch, moves: Moves, state: State) -> Draft | None:
        """Asks Redis nothing. `state` may be old, but must have the generation and epoch of the present one."""
        if self._steady and not state.is_windowed and state.aliases == self._summary.aliases:
            return self._draft(prepared, moves, state, {}, self._summary)
        return None

    def settle(self, prepared: PreparedBatch, moves: Moves, now: State, guess: Draft | None) -> Draft:
        """The draft that fits what Redis holds now. Raises `NoRoom` if the batch names too much of that."""
        stored = self._store.entries(prepared.ids, _STORED_BYTES)
        ended = max((each.time for each in now.former_windows[: now.windows_ended] if each.window), default=0)
        if now.is_windowed:
            summary = windowed_summary(self._store, now, len(prepared.operations))
            return self._draft(prepared, moves, now, stored, replace(summary, window_ended=ended))
        summary = replace(self._store.summary(now), window_ended=ended)
        assumed, self._summary = self._summary, replace(summary, mass=0)
        self._steady = not stored and self._summary == assumed
        if guess and self._steady and summary.mass + guess.increments.mass <= limits.MODEL_MASS:
            return guess
        return self._draft(prepared, moves, now, stored, summary)

    def _draft(
        self,
        prepared: PreparedBatch,
        moves: Moves,
        state: State,
        stored: Mapping[str, Entry],
        summary: ModelSummary,
    ) -> Draft:
        change, outcomes = prepared.settle(stored, summary)
        return Draft(self._store.pack(state, change, moves), change.increments, outcomes)
