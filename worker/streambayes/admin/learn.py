"""Learns files into a live model, by way of its samples topic."""

import time
from collections import Counter

from streambayes.admin.publisher import Publisher
from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.report import Report
from streambayes.files.samples import SampleBatch, SampleFiles
from streambayes.learning.operations import Learn
from streambayes.learning.rules import Outcome
from streambayes.model.samples import Entry
from streambayes.records.types import Statement
from streambayes.store.state import State
from streambayes.store.store import Store

_START = 30.0
"""Seconds for a learner that was started just now to create its model."""


def await_model(store: Store, report: Report) -> State:
    """Rows can be checked only against a model's settings, so nothing is sent until there is one."""
    deadline = time.monotonic() + _START
    while store.state() is None:
        if time.monotonic() > deadline:
            raise Misconfigured(
                f"no learner has created model {store.name!r} in Redis at {store.redis.address}, so nothing was "
                f"sent. Start one with `streambayes run --model {store.name}`, or learn with --model-file"
            )
        report.note(f"Waiting for a learner to create model {store.name!r}.")
        time.sleep(0.1)
    return store.live_state()


def backfill(publisher: Publisher, state: State, files: SampleFiles) -> Counter[Outcome]:
    """Returns once the model holds every good row. The outcomes are as if nobody else sent the same ids."""
    report = files.report
    outcomes: Counter[Outcome] = Counter()
    unusual: dict[str, Outcome] = {}
    """Place → the outcome foreseen for a row that is not simply new. Not kept for repeats, which cannot fail."""
    under_way: set[str] = set()
    for batch in files.operations(state.settings.counting, live=True, stored=publisher.store.entries):
        ids = Counter(batch.ids)
        if not under_way.isdisjoint(ids):  # what comes of a row depends on an earlier one
            state = publisher.wait()
            under_way.clear()
        under_way.update(ids)
        stored = publisher.store.entries(list(ids))
        try:
            batch.check_ids(stored)
        except Misconfigured as refusal:
            publisher.confirm()
            sent = f"Only the rows before {batch.places[0]} were" if outcomes else "Nothing was"
            raise Misconfigured(f"{refusal} {sent} sent.") from None
        for id_ in batch.receipts:
            publisher.send(Statement(id=id_, forget=True))
        foreseen = _foresee(publisher, state, batch, ids, stored)
        for statement, place, outcome in zip(batch.statements, batch.places, foreseen, strict=True):
            try:
                publisher.send(statement, place)
            except BadRecord as error:
                report.bad(place, error)
                continue
            outcomes[outcome] += 1
            if outcome not in (Outcome.LEARNED, Outcome.REPEATED):
                unusual[place] = outcome
    publisher.wait(lambda done, total: report.progress("learning", done, total))
    for place, cause, reason in dict.fromkeys(publisher.rejected()):
        report.bad(place, BadRecord(Cause(cause), reason))
        outcomes[unusual.get(place, Outcome.LEARNED)] -= 1
    return +outcomes


def _foresee(
    publisher: Publisher, state: State, batch: SampleBatch, ids: Counter[str], stored: dict[str, Entry]
) -> list[Outcome]:
    """Learners report only their rejects. Their rules tell the rest, and need not be asked about a new id."""
    doubtful = {
        at: operation
        for at, operation in enumerate(batch.operations)
        if not isinstance(operation, Learn)
        or operation.id in stored
        or ids[operation.id] > 1
        or state.horizon
    }
    foreseen = [Outcome.LEARNED] * len(batch.operations)
    if doubtful:
        for at, outcome in zip(
            doubtful, publisher.foresee(state, list(doubtful.values()), stored), strict=True
        ):
            if not isinstance(outcome, BadRecord):  # the learners have the last word on those
                foreseen[at] = outcome
    return foreseen
