"""Takes a model of each algorithm through a split, and reports what came of it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat

import numpy as np

from streambayes.compiled import Ints
from streambayes.errors import Misconfigured
from streambayes.evaluation.corpus import Corpus, settle
from streambayes.evaluation.metrics import Figures, Point, measure
from streambayes.evaluation.predictions import Predictions
from streambayes.evaluation.report import EvaluationReport
from streambayes.evaluation.splits import Round, Split, growing
from streambayes.files.samples import SampleFiles
from streambayes.learning.change import BatchCounts
from streambayes.learning.local_model import LocalModel
from streambayes.model.samples import Body, Entry
from streambayes.model.settings import ModelOverrides, Settings

TOO_EARLY = "fewer than two classes learned"
_STRETCHES, _SHORTEST_STRETCH = 40, 50
"""A stream's learning curve."""


class Evaluation:
    """Reads the files on creation. With no `algorithms`, it takes the one that `learn` would."""

    def __init__(
        self, files: SampleFiles, tests: SampleFiles, given: ModelOverrides, algorithms: Sequence[str]
    ) -> None:
        stated = [ModelOverrides(given.counting | {"algorithm": name}, given.scoring) for name in algorithms]
        self._settings = [files.settings(one) for one in stated or [given]]
        self._report = files.report
        countings = [settings.counting for settings in self._settings]
        own = settle(files, countings)
        self.corpus = corpus = Corpus(own, settle(tests, countings, learned=False))
        classes = np.unique(corpus.truth[: corpus.own])
        if len(classes) < 2:
            found = f"all have the class {corpus.classes[classes[0]]!r}" if len(classes) else "there are none"
            raise Misconfigured(
                f"an evaluation needs usable samples of at least two classes, but {found}. "
                "If the class is in another field, name it with --map class=NAME."
            )

    def run(self, split: Split, name: str, curve_seed: int | None = None) -> EvaluationReport:
        """A learning curve takes more rounds, and is drawn only given a seed. Test-then-train always has one."""
        truth = self.corpus.truth[split.tested]
        return EvaluationReport(
            file=name,
            method=split.method,
            description=split.description,
            samples=len(self.corpus),
            tested=len(truth),
            bad_rows=self._report.bad_rows,
            filtered_rows=self._report.filtered,
            step=split.step,
            majority_baseline=float(np.bincount(truth).max() / len(truth)),
            previous_class_baseline=_previous_class_accuracy(truth, split.step) if split.step else None,
            notes=[*split.notes, *self._notes(split)],
            algorithms=[self._figures(settings, split, curve_seed) for settings in self._settings],
        )

    def _figures(self, settings: Settings, split: Split, curve_seed: int | None) -> Figures:
        lead = [] if split.step or curve_seed is None else growing(split.rounds, curve_seed)
        rounds = [*lead, *split.rounds[1:]] if lead else split.rounds
        parts = list(_predictions(self.corpus, settings, rounds, self._report.progress))
        counted = parts[-len(split.rounds) :]
        predictions = Predictions.joined(counted)
        figures = measure(settings.counting.name, predictions, self.corpus.classes)
        if split.step:
            figures.learning_curve = _stretches(predictions)
            return figures
        sizes = np.cumsum([len(round_.learn) for round_ in lead]).tolist()
        figures.learning_curve = [
            Point(size, part.accuracy) for size, part in zip(sizes, parts, strict=False)
        ]
        if len(counted) > 1:
            figures.fold_accuracies = [part.accuracy for part in counted]
        return figures

    def _notes(self, split: Split) -> Iterator[str]:
        """What flatters the figures or holds them down, whatever the algorithm."""
        corpus = self.corpus
        by_class, by_content = np.zeros(len(corpus.classes), np.int64), np.zeros(len(corpus), np.int64)
        strangers = copies = 0
        for learn, forget, test, _ in split.rounds:
            for held, keys in (by_class, corpus.truth), (by_content, corpus.contents):
                np.add.at(held, keys[learn], 1)
                np.subtract.at(held, keys[forget], 1)
            if by_class.any():
                strangers += int((by_class[corpus.truth[test]] == 0).sum())
            copies += int(((by_content[corpus.contents[test]] > 0) & corpus.has_text[test]).sum())
        if strangers:
            yield f"Test samples of a class that the model did not have, so bound to be wrong: {strangers:,}."
        if copies:
            yield f"Test samples with the same text as a learned one, which flatters the figures: {copies:,}."
        if self._report.bad_rows:
            yield f"Bad rows, left out of every figure: {self._report.bad_rows:,}."
        if self._report.filtered:
            yield f"Rows that were filtered out: {self._report.filtered:,}."


def _predictions(
    corpus: Corpus, settings: Settings, rounds: Sequence[Round], progress: Callable[[str, int, int], None]
) -> Iterator[Predictions]:
    """Those of each round."""
    model = LocalModel(settings)
    done, total = 0, sum(len(learn) + len(forget) + len(test) for learn, forget, test, _ in rounds)

    def advance(rows: list[int]) -> None:
        nonlocal done
        done += len(rows)
        progress(settings.counting.name, done, total)

    for round_ in rounds:
        # A commit has a fixed cost, so a small step learns and forgets in one.
        learning = chain(repeat(True, len(round_.learn)), repeat(False))
        for rows in corpus.batches(np.concatenate([round_.learn, round_.forget])):
            _hold(model, {corpus.ids[row]: corpus.bodies[row] if next(learning) else None for row in rows})
            advance(rows)
        if round_.refit:
            model.refit()
        parts = []
        for rows in corpus.batches(round_.test):
            truth, samples = corpus.truth[rows], [corpus.bodies[row].sample() for row in rows]
            parts.append(
                Predictions.of(truth, model.classify(samples), corpus.number_of)
                if model.can_answer
                else Predictions.declined(truth, TOO_EARLY)
            )
            advance(rows)
        yield Predictions.joined(parts)


def _hold(model: LocalModel, bodies: dict[str, Body | None]) -> None:
    """Give these ids these samples, or none. They have been checked and settled, so they need no lesson."""
    stored = {id_: model.entries[id_] for id_ in bodies if id_ in model.entries}
    entries = {id_: Entry(0, body) for id_, body in bodies.items()}
    model.commit(BatchCounts(model.settings.counting).change(stored, entries, {}))


def _stretches(predictions: Predictions) -> list[Point]:
    right = predictions.right
    parts = np.array_split(right, min(max(len(right) // _SHORTEST_STRETCH, 2), _STRETCHES))
    ends = np.cumsum([len(part) for part in parts]).tolist()
    return [Point(end, float(part.mean())) for end, part in zip(ends, parts, strict=True)]


def _previous_class_accuracy(truth: Ints, step: int) -> float:
    rows = np.arange(step, len(truth))
    return int((truth[rows] == truth[rows // step * step - 1]).sum()) / len(truth)
