"""From a lesson to its commit, if possible while Redis is still busy with the commit before."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from streambayes import limits
from streambayes.errors import BadRecord
from streambayes.learning.batch import Lesson
from streambayes.learning.rules import Outcome, Standing
from streambayes.model.count_table import Counters
from streambayes.model.samples import Entry
from streambayes.offsets import Moves
from streambayes.store.commit import Commit
from streambayes.store.state import State
from streambayes.store.store import Store
from streambayes.store.window import windowed_standing

_STORED_BYTES = 16 << 20
"""What the stored samples that one batch corrects may take. A short record can name a long sample."""


class Draft(NamedTuple):
    commit: Commit
    increments: Counters
    outcomes: list[Outcome | BadRecord]


class Drafter:
    """Most batches hold only new ids, and find the model's standing as it was. After one such batch, the next is
    drafted on that guess, and the draft is used if Redis then bears it out.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._standing = Standing()
        """As the last batch found it, but for the mass, which always moves."""
        self._steady = False

    def guess(self, lesson: Lesson, moves: Moves, state: State) -> Draft | None:
        """Asks Redis nothing. `state` may be old, but must have the generation and epoch of the present one."""
        if self._steady and not state.is_windowed and state.aliases == self._standing.aliases:
            return self._draft(lesson, moves, state, {}, self._standing)
        return None

    def settle(self, lesson: Lesson, moves: Moves, now: State, guess: Draft | None) -> Draft:
        """The draft that fits what Redis holds now. Raises `NoRoom` if the batch names too much of that."""
        stored = self._store.entries(lesson.ids, _STORED_BYTES)
        ended = max((each.time for each in now.former_windows[: now.windows_ended] if each.window), default=0)
        if now.is_windowed:
            standing = windowed_standing(self._store, now, len(lesson.claims))
            return self._draft(lesson, moves, now, stored, replace(standing, window_ended=ended))
        standing = replace(self._store.standing(now), window_ended=ended)
        assumed, self._standing = self._standing, replace(standing, mass=0)
        self._steady = not stored and self._standing == assumed
        if guess and self._steady and standing.mass + guess.increments.mass <= limits.MODEL_MASS:
            return guess
        return self._draft(lesson, moves, now, stored, standing)

    def _draft(
        self, lesson: Lesson, moves: Moves, state: State, stored: Mapping[str, Entry], standing: Standing
    ) -> Draft:
        change, outcomes = lesson.settle(stored, standing)
        return Draft(self._store.pack(state, change, moves), change.increments, outcomes)
