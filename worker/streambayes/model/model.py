"""Counters and an algorithm: the thing that answers."""

from collections.abc import Mapping, Sequence

import numpy as np

from streambayes.compiled import Ints
from streambayes.errors import BadRecord, StreambayesError
from streambayes.model.algorithm import Algorithm, Scores, algorithm_for
from streambayes.model.classes import Aliases
from streambayes.model.count_table import CounterBatch, CountTable
from streambayes.model.explanations import explanations
from streambayes.model.refinement import Refinement
from streambayes.model.results import Answers, Contribution
from streambayes.model.samples import Sample
from streambayes.model.settings import Settings, fingerprint
from streambayes.records.batch import RecordBatch
from streambayes.records.markup import ENTITY_START, TAG_START, without_markup
from streambayes.records.types import Document


class Model:
    """Not thread-safe, even for reading: scoring fills caches."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.algorithm = algorithm_for(settings.counting)
        self.counts = CountTable()
        self.aliases: Aliases = {}
        self.samples: dict[str, Sample] = {}
        """Kept only if the algorithm reads them."""
        self.scale = self.algorithm.initial_scale
        self.refinement: Refinement | None = None
        self.token = ""
        """Names the counters, aliases and scale as they stand. Whoever changes those sets it."""
        self._scoring = fingerprint(settings.scoring)
        self._scorer: Algorithm | None = None

    @property
    def version(self) -> str:
        return f"{self.token}-{self._scoring}"

    @property
    def can_answer(self) -> bool:
        return len(self.counts.class_index.classes) >= 2

    def update(
        self,
        counters: CounterBatch,
        *,
        add: bool = False,
        aliases: Aliases | None = None,
        samples: Mapping[str, Sample | None] | None = None,
    ) -> None:
        """Set counters to new totals, or add to them. Costs about as much as the features that it touches."""
        counts, columns = self.counts, self.counts.class_index.column_of
        numbered = {class_: counts.number(names) for class_, (names, _) in counters.features.items()}
        if self._scorer:
            touched = np.unique(np.concatenate([np.zeros(0, np.int32), *numbered.values()]))
            self._scorer.update_totals(counts.cells(touched), -1)

        for class_, (_, values) in counters.features.items():
            counts.store(class_, numbered[class_], values, add=add)
        if counters.classes or counters.spellings or aliases is not None:
            self.aliases = self.aliases if aliases is None else aliases
            counts.store_classes(counters, self.aliases, add=add)
        samples = samples if samples and self.algorithm.reads_samples else {}
        for id_, sample in samples.items():
            if sample is None:
                self.samples.pop(id_, None)
            else:
                self.samples[id_] = sample

        shrank = any((values <= 0).any() for _, values in counters.features.values())
        if (shrank and counts.prune()) or aliases is not None or counts.class_index.column_of != columns:
            self._scorer = None
        if self._scorer:
            self._scorer.update_totals(counts.cells(touched), 1)
            self._scorer.follow(samples)

    def refine(self, refinement: Refinement | None) -> None:
        """Answer with this refinement and its scale from now on."""
        self.refinement = refinement
        self.scale = refinement.scale if refinement else self.algorithm.initial_scale
        if self._scorer:
            self._scorer.refine(refinement)

    def scorer(self) -> Algorithm:
        """The algorithm at work on these counters. Made anew, by a pass over them all, when the classes change."""
        if not self.can_answer:
            classes = len(self.counts.class_index.classes)
            raise StreambayesError(
                f"the model needs samples of two classes before it can answer, and has {classes}"
            )
        if self._scorer is None:
            scorer = self.algorithm(self.counts, self.settings)
            for cells in self.counts.all_cells():
                scorer.update_totals(cells, 1)
            scorer.follow(self.samples)
            scorer.refine(self.refinement)
            self._scorer = scorer
        return self._scorer

    def check[AnyDocument: Document](self, batch: RecordBatch[AnyDocument]) -> RecordBatch[AnyDocument]:
        """Ready documents for `classify`: remove their markup, in place, and reject those that do not suit."""
        unfit: dict[int, BadRecord] = {}
        for at, document in enumerate(batch.records):
            if (text := document.text) and (TAG_START in text or ENTITY_START in text):
                document.text = without_markup(text)
            if document.features:
                try:
                    self.algorithm.check(document.features, self.settings.counting)
                except BadRecord as bad:
                    unfit[at] = bad
        return (
            batch.replace([unfit.get(at, each) for at, each in enumerate(batch.records)]) if unfit else batch
        )

    def classify(self, documents: Sequence[Document]) -> Answers:
        """Answer for documents that have passed `check`."""
        return self.answers(self.scorer().score_all(documents))

    def answers(self, scores: Scores) -> Answers:
        least = self.settings.scoring.min_probability
        return Answers.of(scores, self.scale, least, self.counts.class_index.spellings, self.version)

    def explain(self, document: Document, most: int = 10) -> list[Contribution]:
        """The features that did most to decide between the document's two likeliest classes."""
        return self.explain_all([document], self.classify([document]).best(2)[0], most)[0]

    def explain_all(
        self, documents: Sequence[Document], columns: Ints, most: int = 10
    ) -> list[list[Contribution]]:
        """As `explain`, between the two columns that are given for each document."""
        return explanations(self.scorer(), documents, columns, self.scale, most)
