"""Learns files into a model in memory, and sums up what came of their rows."""

from collections import Counter
from collections.abc import Iterable

from streambayes.errors import BadRecord
from streambayes.files.intake import Report, SampleFiles
from streambayes.models.lesson import Outcome
from streambayes.models.local import LocalModel


def learn_files(model: LocalModel, files: SampleFiles) -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    for batch in files.claims(model.settings.counting):
        outcomes.update(_good(batch.places, model.learn(batch.claims), files.report))
    return outcomes


def _good(places: list[str], outcomes: list[Outcome | BadRecord], report: Report) -> Iterable[Outcome]:
    for place, outcome in zip(places, outcomes, strict=True):
        if isinstance(outcome, BadRecord):
            report.bad(place, outcome)
        else:
            yield outcome
