"""Which statements are new, repeats, corrections or too late."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.learning.change import Tally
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


class Standing(Struct, frozen=True):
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


class _Ledger:
    """The rules for one claim at a time. For one id the later time wins, and on a tie the later arrival."""

    def __init__(self, stored: Mapping[str, Entry], standing: Standing, counting: Counting) -> None:
        self.written: dict[str, Entry] = {}
        self.rows: dict[str, int] = {}
        self.aliases = dict(standing.aliases)
        self._stored = stored
        self._counting = counting
        self._window = standing.window or None
        self.samples = Cutoff(standing.window.samples, standing.samples, standing.horizons.samples)
        self.markers = Cutoff(standing.window.markers, standing.markers, standing.horizons.markers)
        self._cuts = self._window or any(standing.horizons)
        self._windowed_until = limits.TIME if self._window else standing.window_ended
        self._classes = set(standing.classes)
        self._class_limit = class_limit(counting, standing.max_classes)
        self._mass = standing.mass

    def learn(self, claim: Learn, body: Body, mass: int | BadRecord, row: int | None) -> Outcome:
        if isinstance(mass, BadRecord):
            raise mass
        held = self._held(claim)
        if held and held.keyed and not held.body and not claim.keyed:
            held = None  # a tombstone's marker, and the tombstone did not mean this sample
        if (held or self._cuts) and self._is_stale(claim, held):
            return Outcome.STALE
        if not (held and held.body):
            outcome = Outcome.LEARNED
        elif (
            held.body.digest == body.digest
            or replace(held.body.sample(), source=claim.sample.source) == claim.sample
        ):
            outcome = Outcome.REPEATED
        else:
            outcome = Outcome.CORRECTED
        if outcome is not Outcome.REPEATED:
            self._admit(claim.sample.spelling, mass)
        # Even a repeat moves the time on, or a statement made in between could undo it.
        self._write(claim, held, body, claim.keyed)
        if row is None:
            self.rows.pop(claim.id, None)
        else:
            self.rows[claim.id] = row
        return outcome

    def relabel(self, claim: Relabel) -> Outcome:
        held = self._held(claim)
        if self._is_stale(claim, held):
            return Outcome.STALE
        if not (held and held.body):
            raise BadRecord(
                Cause.UNKNOWN_ID, "no sample has this id: send its content (`text`, `tags` or `features`) too"
            )
        old = held.body.sample()
        new = replace(
            old, spelling=claim.spelling, weight=claim.weight or old.weight, source=claim.source or old.source
        )
        mass = 0 if new.weight == old.weight else _masses(Tally(self._counting), [new])[0]
        return self.learn(Learn(claim.id, claim.time, new, held.keyed, claim.made), Body.of(new), mass, None)

    def forget(self, claim: Forget) -> Outcome:
        held = self._held(claim)
        if claim.tombstone and held and held.body and not held.keyed:
            return Outcome.FILTERED
        if self._is_stale(claim, held):
            return Outcome.STALE
        self._write(claim, held, None, claim.tombstone and (not held or held.keyed))
        return Outcome.FORGOTTEN if held and held.body else Outcome.REPEATED

    def merge(self, claim: Merge) -> Outcome:
        held, time = self.aliases.get(claim.class_), min(claim.time, claim.made)
        if held and time < held.time:
            return Outcome.STALE
        if not held and len(self.aliases) >= limits.ALIASES:
            raise BadRecord(Cause.MODEL_LIMIT, f"a model can have {limits.ALIASES:,} merged classes at most")
        self.aliases[claim.class_] = Alias(time, claim.into)
        return Outcome.MERGED

    def _held(self, claim: _OnId) -> Entry | None:
        """The id's entry, unless the window has let it go by the time of the claim."""
        held = self.written.get(claim.id) or self._stored.get(claim.id)
        if self._window:
            self.samples.horizon = self._window.horizon(claim.made, self.samples.horizon)
        return None if held and self._cutoff(held).has_passed((held.time, claim.id)) else held

    def _is_stale(self, claim: _OnId, held: Entry | None) -> bool:
        time = min(claim.time, claim.made)
        if held and held.postdated and held.postdated == _overruled_by(claim):
            return False
        if held and (time < held.time or (held.overruled and 0 <= held.overruled - claim.time <= 1)):
            return (
                True  # what was overruled may itself be a command's, dated just after the one that it undid
            )
        if isinstance(claim, Forget):  # its marker must outlast the window, which may be widened
            return not held and self.markers.has_passed((time, claim.id))
        if self.samples.has_passed((time, claim.id)):
            return True
        if not held and self.markers.horizon and time < self.markers.horizon[0]:
            raise BadRecord(
                Cause.MODEL_LIMIT,
                "the sample is older than forgets that a window has let go, and may be one of the forgotten: "
                "give it a later `time` if it is to count",
            )
        return False

    def _write(self, claim: _OnId, held: Entry | None, body: Body | None, keyed: bool) -> None:
        time, postdated = (claim.made, claim.time) if claim.time > claim.made else (claim.time, 0)
        replaced, restated, overruled = False, False, 0
        if held:
            overruled = held.overruled if held.postdated in (0, claim.time) else held.postdated
            if held.body and body:
                replaced = held.replaced or held.body.digest != body.digest
                restated = held.restated or held.time < time
        overruled = overruled or _overruled_by(claim)
        entered = min(held.entered if held else self._windowed_until, claim.made)
        entry = Entry(time, body, keyed, replaced, restated, postdated, overruled, entered)
        if self._window:
            if former := self.written.get(claim.id) or self._stored.get(claim.id):
                self._cutoff(former).remove((former.time, claim.id))
            self._cutoff(entry).add((time, claim.id))
        self.written[claim.id] = entry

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


def _overruled_by(claim: _OnId) -> int:
    """A forget in the future is dated just after the sample that it means, which it beats in any order."""
    return claim.time - 1 if claim.time > claim.made and isinstance(claim, Forget) else 0


def _masses(tally: Tally, samples: Sequence[Sample]) -> list[int | BadRecord]:
    """Count samples. Give what each adds to the counters in all, or why it cannot be learned."""
    matrix = tally.count(samples)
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
