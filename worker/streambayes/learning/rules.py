"""Which statements are new, repeats, corrections or too late."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.learning.change import BatchCounts
from streambayes.learning.operations import Forget, Learn, Merge, Relabel
from streambayes.learning.window import Cutoff, Oldest
from streambayes.model.algorithm import algorithm_for
from streambayes.model.classes import Alias, Aliases, class_of
from streambayes.model.metadata import Horizons, Window
from streambayes.model.samples import Body, Entry, Sample
from streambayes.model.settings import Counting

type _OnId = Learn | Relabel | Forget


class Outcome(StrEnum):
    LEARNED = "learned"
    REPEATED = "repeated"
    CORRECTED = "corrected"
    FORGOTTEN = "forgotten"
    MERGED = "merged"
    STALE = "stale"
    FILTERED = "filtered"


class ModelSummary(Struct, frozen=True):
    """What settling needs to know of a model, apart from its entries."""

    classes: Collection[str] = ()
    mass: int = 0
    aliases: Aliases = {}
    horizons: Horizons = Horizons()
    max_classes: int = limits.CLASSES
    window: Window = Window()
    """The one to apply as the batch goes, which takes the two below."""
    samples: Oldest = Oldest()
    markers: Oldest = Oldest()
    window_ended: int = 0
    """When the model last had a window, if it has none now."""


def class_limit(counting: Counting, max_classes: int) -> int:
    return algorithm_for(counting).most_classes or max_classes


class Rules:
    """The rules for one operation at a time. For one id the later time wins, and on a tie the later arrival."""

    def __init__(self, stored: Mapping[str, Entry], summary: ModelSummary, counting: Counting) -> None:
        self.written: dict[str, Entry] = {}
        self.rows: dict[str, int] = {}
        self.aliases = dict(summary.aliases)
        self._stored = stored
        self._counting = counting
        self._window = summary.window or None
        self.samples = Cutoff(summary.window.samples, summary.samples, summary.horizons.samples)
        self.markers = Cutoff(summary.window.markers, summary.markers, summary.horizons.markers)
        self._cuts = self._window or any(summary.horizons)
        self._windowed_until = limits.TIME if self._window else summary.window_ended
        self._classes = set(summary.classes)
        self._class_limit = class_limit(counting, summary.max_classes)
        self._mass = summary.mass

    def learn(self, operation: Learn, body: Body, mass: int | BadRecord, row: int | None) -> Outcome:
        if isinstance(mass, BadRecord):
            raise mass
        held = self._held(operation)
        if held and held.keyed and not held.body and not operation.keyed:
            held = None  # a tombstone's marker, and the tombstone did not mean this sample
        if (held or self._cuts) and self._is_stale(operation, held):
            return Outcome.STALE
        if not (held and held.body):
            outcome = Outcome.LEARNED
        elif (
            held.body.digest == body.digest
            or replace(held.body.sample(), source=operation.sample.source) == operation.sample
        ):
            outcome = Outcome.REPEATED
        else:
            outcome = Outcome.CORRECTED
        if outcome is not Outcome.REPEATED:
            self._admit(operation.sample.spelling, mass)
        # Even a repeat moves the time on, or a statement made in between could undo it.
        self._write(operation, held, body, operation.keyed)
        if row is None:
            self.rows.pop(operation.id, None)
        else:
            self.rows[operation.id] = row
        return outcome

    def relabel(self, operation: Relabel) -> Outcome:
        held = self._held(operation)
        if self._is_stale(operation, held):
            return Outcome.STALE
        if not (held and held.body):
            raise BadRecord(
                Cause.UNKNOWN_ID, "no sample has this id: send its content (`text`, `tags` or `features`) too"
            )
        old = held.body.sample()
        new = replace(
            old,
            spelling=operation.spelling,
            weight=operation.weight or old.weight,
            source=operation.source or old.source,
        )
        mass = 0 if new.weight == old.weight else sample_masses(BatchCounts(self._counting), [new])[0]
        return self.learn(
            Learn(operation.id, operation.time, new, held.keyed, operation.made), Body.of(new), mass, None
        )

    def forget(self, operation: Forget) -> Outcome:
        held = self._held(operation)
        if operation.tombstone and held and held.body and not held.keyed:
            return Outcome.FILTERED
        if self._is_stale(operation, held):
            return Outcome.STALE
        self._write(operation, held, None, operation.tombstone and (not held or held.keyed))
        return Outcome.FORGOTTEN if held and held.body else Outcome.REPEATED

    def merge(self, operation: Merge) -> Outcome:
        held, time = self.aliases.get(operation.class_), min(operation.time, operation.made)
        if held and time < held.time:
            return Outcome.STALE
        if not held and len(self.aliases) >= limits.ALIASES:
            raise BadRecord(Cause.MODEL_LIMIT, f"a model can have {limits.ALIASES:,} merged classes at most")
        self.aliases[operation.class_] = Alias(time, operation.into)
        return Outcome.MERGED

    def _held(self, operation: _OnId) -> Entry | None:
        """The id's entry, unless the window has let it go by the time of the operation."""
        held = self.written.get(operation.id) or self._stored.get(operation.id)
        if self._window:
            self.samples.horizon = self._window.horizon(operation.made, self.samples.horizon)
        return None if held and self._cutoff(held).has_passed((held.time, operation.id)) else held

    def _is_stale(self, operation: _OnId, held: Entry | None) -> bool:
        time = min(operation.time, operation.made)
        if held and held.postdated and held.postdated == _overruled_by(operation):
            return False
        # What was overruled may itself be a command's, dated just after the one that it undid.
        if held and (time < held.time or (held.overruled and 0 <= held.overruled - operation.time <= 1)):
            return True
        if isinstance(operation, Forget):  # its marker must outlast the window, which may be widened
            return not held and self.markers.has_passed((time, operation.id))
        if self.samples.has_passed((time, operation.id)):
            return True
        if not held and self.markers.horizon and time < self.markers.horizon[0]:
            raise BadRecord(
                Cause.MODEL_LIMIT,
                "the sample is older than forgets that a window has let go, and may be one of the forgotten: "
                "give it a later `time` if it is to count",
            )
        return False

    def _write(self, operation: _OnId, held: Entry | None, body: Body | None, keyed: bool) -> None:
        time, postdated = (
            (operation.made, operation.time) if operation.time > operation.made else (operation.time, 0)
        )
        replaced, restated, overruled = False, False, 0
        if held:
            overruled = held.overruled if held.postdated in (0, operation.time) else held.postdated
            if held.body and body:
                replaced = held.replaced or held.body.digest != body.digest
                restated = held.restated or held.time < time
        overruled = overruled or _overruled_by(operation)
        entered = min(held.entered if held else self._windowed_until, operation.made)
        entry = Entry(time, body, keyed, replaced, restated, postdated, overruled, entered)
        if self._window:
            if former := self.written.get(operation.id) or self._stored.get(operation.id):
                self._cutoff(former).remove((former.time, operation.id))
            self._cutoff(entry).add((time, operation.id))
        self.written[operation.id] = entry

    def _cutoff(self, entry: Entry) -> Cutoff:
        return self.samples if entry.body else self.markers

    def _admit(self, spelling: str, mass: int) -> None:
        class_ = class_of(spelling)
        if class_ not in self._classes and len(self._classes) >= self._class_limit:
            raise BadRecord(
                Cause.MODEL_LIMIT,
                f"class {spelling!r} would be one more than this model's limit of {self._class_limit:,} classes",
            )
        if self._mass + mass > limits.MODEL_MASS:
            raise BadRecord(
                Cause.MODEL_LIMIT, "the model's counters are full: forget some heavily weighted samples"
            )
        self._classes.add(class_)
        self._mass += mass


def _overruled_by(operation: _OnId) -> int:
    """A forget in the future is dated just after the sample that it means, which it beats in any order."""
    return operation.time - 1 if operation.time > operation.made and isinstance(operation, Forget) else 0


def sample_masses(counts: BatchCounts, samples: Sequence[Sample]) -> list[int | BadRecord]:
    """Count samples. Give what each adds to the counters in all, or why it cannot be learned."""
    matrix = counts.count(samples)
    sums, features = matrix.sums(matrix.amounts), np.diff(matrix.starts)
    masses: list[int | BadRecord] = sums.astype(np.int64).tolist()
    for row in np.flatnonzero(sums > limits.SAMPLE_MASS).tolist():
        masses[row] = BadRecord(
            Cause.TOO_LARGE, "the sample's `weight` times the sum of its counts is over a billion"
        )
    for row in np.flatnonzero(features > limits.FEATURES).tolist():
        masses[row] = BadRecord(
            Cause.TOO_LARGE, f"the sample has more than {limits.FEATURES:,} distinct features"
        )
    for row in np.flatnonzero(features == 0).tolist():
        masses[row] = BadRecord(
            Cause.NO_FEATURES, "the sample has no features: nothing to count in `text`, `tags` or `features`"
        )
    return masses
