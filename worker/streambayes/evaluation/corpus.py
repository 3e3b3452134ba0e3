"""The samples that some files leave: one for each id, after repeats, corrections and forgets.

Ids are settled before any split is made, so no two statements about one sample can fall on different sides.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
import xxhash

from streambayes.compiled import Ints
from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.samples import SampleFiles
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Learn, Operation
from streambayes.learning.rules import ModelSummary
from streambayes.model.algorithm import algorithm_for
from streambayes.model.classes import class_index, class_of
from streambayes.model.samples import Body, Entry
from streambayes.model.settings import Counting

_BATCH_SAMPLES, _BATCH_BYTES = 5_000, 2 << 20
_encode = msgspec.msgpack.Encoder(order="sorted").encode


class Corpus:
    """Keeps samples packed, as a model does. A sample's *row* is its place in the order of first mention."""

    def __init__(self, own: dict[str, Entry], given_tests: dict[str, Entry]) -> None:
        held = [(id_, e.time, e.body) for id_, e in (*own.items(), *given_tests.items()) if e.body]
        self.ids = [id_ for id_, _, _ in held]
        self.own = sum(entry.body is not None for entry in own.values())
        """The rows from here on are those of the test files."""
        self.times: Ints = np.array([time for _, time, _ in held], np.int64)
        self.bodies: list[Body] = [body for _, _, body in held]

        spellings, digests, texts = [], [], []
        for body in self.bodies:
            sample = body.sample()
            spellings.append(sample.spelling)
            digests.append(xxhash.xxh3_64_intdigest(_encode((sample.text, sample.tags, sample.features))))
            texts.append(bool(sample.text))
        classes = class_index(Counter(spellings), {})
        self.classes = classes.spellings
        self.number_of = classes.column_of
        self.truth: Ints = np.array([self.number_of[class_of(name)] for name in spellings], np.int64)
        self.contents: Ints = np.unique(np.array(digests, np.uint64), return_inverse=True)[1]
        """Equal for equal content, whatever the class, and the same in any order of the rows."""
        self.has_text = np.array(texts, np.bool_)

    def __len__(self) -> int:
        return len(self.ids)

    def batches(self, rows: Ints) -> Iterator[list[int]]:
        batch: list[int] = []
        size = 0
        for place, row in enumerate(rows.tolist(), 1):
            batch.append(row)
            size += len(self.bodies[row].packed)
            if len(batch) >= _BATCH_SAMPLES or size >= _BATCH_BYTES or place == len(rows):
                yield batch
                batch, size = [], 0


def settle(files: SampleFiles, countings: Sequence[Counting], *, learned: bool = True) -> dict[str, Entry]:
    """The last word on each id, by a model's own rules. Bad rows go to the files' report.

    A row that one algorithm rejects is left out for all, so that they are compared on the same samples. A sample
    that is not to be `learned` needs no features: it will get no answer, as it would from `classify`.
    """
    strictest, *others = sorted(countings, key=lambda counting: not algorithm_for(counting).most_classes)
    entries: dict[str, Entry] = {}
    classes: set[str] = set()
    mass = 0
    for batch in files.operations(strictest, *others):
        batch.check_ids(entries)
        rows = list(zip(batch.places, batch.operations, strict=True))
        for counting in others:
            rows = _fit_for(counting, rows, files, learned=learned)
        prepared = PreparedBatch([operation for _, operation in rows], strictest)
        if not learned:
            prepared.masses = [0] * len(prepared.masses)
        stored = {id_: entries[id_] for id_ in prepared.ids if id_ in entries}
        change, outcomes = prepared.settle(stored, ModelSummary(classes, mass))
        entries.update((id_, entry) for id_, entry in change.entries.items() if entry)
        classes.update(change.increments.classes)
        mass += change.increments.mass
        for (place, _), outcome in zip(rows, outcomes, strict=True):
            if not isinstance(outcome, BadRecord):
                continue
            # The figures would be those of whichever classes came first.
            if outcome.cause is Cause.MODEL_LIMIT:
                raise Misconfigured(
                    f"{place}: {outcome.reason}, under `{strictest.name}`. Check that --map class=… names the "
                    "right column, or leave some classes out with --where."
                )
            files.report.bad(place, outcome)
    return entries


def _fit_for(
    counting: Counting, rows: list[tuple[str, Operation]], files: SampleFiles, *, learned: bool
) -> list[tuple[str, Operation]]:
    algorithm = algorithm_for(counting)
    samples = {at: operation for at, (_, operation) in enumerate(rows) if isinstance(operation, Learn)}
    faults: dict[int, BadRecord] = {}
    for at, operation in list(samples.items()):
        try:
            algorithm.check(operation.sample.features or {}, counting)
        except BadRecord as fault:
            faults[at] = fault
            del samples[at]
    if learned:
        masses = zip(samples, PreparedBatch(list(samples.values()), counting).masses, strict=True)
        faults |= {at: mass for at, mass in masses if isinstance(mass, BadRecord)}
    for at in sorted(faults):
        files.report.bad(rows[at][0], faults[at])
    return [row for at, row in enumerate(rows) if at not in faults]
