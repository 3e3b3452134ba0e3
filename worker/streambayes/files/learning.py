"""Learns files into a model in memory, and sums up what came of their rows."""

from collections import Counter

from streambayes.errors import BadRecord
from streambayes.files.samples import SampleFiles
from streambayes.models.lesson import Outcome
from streambayes.models.local import LocalModel


def learn_files(model: LocalModel, files: SampleFiles) -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    for batch in files.claims(model.settings.counting):
        batch.check_ids(model.entries)
        for place, outcome in zip(batch.places, model.learn(batch.claims), strict=True):
            if isinstance(outcome, BadRecord):
                files.report.bad(place, outcome)
            else:
                outcomes[outcome] += 1
    return outcomes
