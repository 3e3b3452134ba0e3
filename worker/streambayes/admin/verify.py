"""Recounting a model, to see that its counters equal its samples."""

from compression.zstd import ZstdError
from dataclasses import dataclass, field

import msgspec

from streambayes.learning.change import BatchCounts
from streambayes.model.model import Model
from streambayes.model.samples import Body, Sample
from streambayes.progress import Progress
from streambayes.store.leases import paused
from streambayes.store.store import Store


@dataclass
class Recount:
    samples: int = 0
    counters: int = 0
    differences: int = 0
    examples: list[str] = field(default_factory=list)

    def differs(self, what: str, excess: int) -> None:
        self.found(f"{what} is {abs(excess):,} too {'high' if excess > 0 else 'low'}")

    def found(self, difference: str) -> None:
        self.differences += 1
        if len(self.examples) < 20:
            self.examples.append(difference)


def verify(store: Store, progress: Progress = lambda done, total: None) -> Recount:
    """Compare every counter with a recount of the stored samples. Right under traffic, which it pauses."""
    recount = Recount()
    with paused(store) as (state, renew):
        store.check_whole(state)
        excess = Model(state.settings)  # the counters minus the recount
        for page in store.scan_counters():
            excess.update(page)
            renew()
        for class_ in sorted(store.counted_classes() - excess.counts.classes.keys()):
            recount.found(f"class {class_!r} has counters, but is not among the classes")
        recount.counters, mass = len(excess.counts), excess.counts.mass
        seen: set[str] = set()
        for entries in store.scan_entries():
            counts = BatchCounts(state.settings.counting)
            bodies = {id_: entry.body for id_, entry in entries.items() if entry.body and id_ not in seen}
            counts.count(_intact(bodies, recount))
            seen.update(entries)
            excess.update(counts.increments((), range(len(counts.samples))), add=True)
            recount.samples += len(counts.samples)
            progress(recount.samples, state.samples)
            renew()

    left = excess.counts.totals()
    for class_, (names, values) in left.features.items():
        for name, value in zip(names, values.tolist(), strict=True):
            recount.differs(f"the counter of {name!r} in class {class_!r}", value)
    for class_, value in left.classes.items():
        recount.differs(f"the counter of class {class_!r}", value)
    for spelling, value in left.spellings.items():
        recount.differs(f"the number of samples spelled {spelling!r}", value)
    for what, value in (
        ("number of samples", state.samples - recount.samples),
        ("sum of counters", state.mass - mass),
    ):
        if value:
            recount.differs(f"the recorded {what}", value)
    return recount


def _intact(bodies: dict[str, Body], recount: Recount) -> list[Sample]:
    samples = []
    for id_, body in bodies.items():
        try:
            samples.append(body.sample())
        except ValueError, msgspec.DecodeError, ZstdError:
            recount.found(f"the stored sample {id_!r} cannot be read")
    return samples
