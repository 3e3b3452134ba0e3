"""Learns files into a model in memory, and sums up what came of their rows."""

from collections import Counter

from streambayes.errors import BadRecord
from streambayes.files.samples import SampleFiles
from streambayes.models.bookkeeping import now_ms
from streambayes.models.claims import Forget
from streambayes.models.lesson import Outcome
from streambayes.models.local import LocalModel


def learn_files(model: LocalModel, files: SampleFiles) -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    held = model.entries
    for batch in files.claims(
        model.settings.counting, stored=lambda ids: {i: held[i] for i in ids if i in held}
    ):
        batch.check_ids(held)
        if batch.receipts:
            model.learn([Forget(id_, now_ms()) for id_ in batch.receipts])
        for place, outcome in zip(batch.places, model.learn(batch.claims), strict=True):
            if isinstance(outcome, BadRecord):
                files.report.bad(place, outcome)
            else:
                outcomes[outcome] += 1
    return outcomes
