"""What `mixed` and `binned` share: to both, a number in `features` is a measurement and not a count."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import ClassVar

import numpy as np

from streambayes.algorithms.linear import Linear
from streambayes.algorithms.tabular.attribute_values import (
    MOST_STEPS,
    AttributeValues,
    LogLikelihoods,
    NominalValues,
    NumericValues,
    read,
)
from streambayes.algorithms.tabular.histogram import ValueHistogram
from streambayes.algorithms.tabular.nominals import NominalAttributes
from streambayes.compiled import Flags, Ints, offsets
from streambayes.errors import BadRecord, Cause
from streambayes.model import work_limits as budget
from streambayes.model.algorithm import Algorithm, Contributions, Scores
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.feature_names import NUMBER, readable
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting, Settings
from streambayes.records.types import Document, Value
from streambayes.text.matrices import in_pages, ones, product, row_numbers, side_by_side
from streambayes.text.tokens import Tokens
from streambayes.text.vocabulary import Matrix, Vocabulary

_ALL_MISSING = "missing:all"
"""Counted for a row that names attributes and has a value for none, so that it is learned for the prior."""
_MOST_ATTRIBUTES = 50_000
"""How many of an article's are read. Each takes some steps of Python."""


class Tabular(Algorithm):
    """score_c = ln P(c) + Σ ln p(value | c) over the attributes that have a value.

    A text value is nominal. A subclass says how likely a measurement is, and names the algorithm that reads any
    `text` and `tags` beside the attributes.
    """

    word_algorithm: ClassVar[type[Linear]]

    @classmethod
    def check(cls, features: Mapping[str, Value], counting: Counting) -> None:
        precisions = counting.attribute_precision
        high = 0.0 if precisions else MOST_STEPS * counting.precision  # what passes whatever its name
        low = -high
        for name, value in features.items():
            if type(value) is float and not low < value < high:
                limit = MOST_STEPS * precisions.get(name, counting.precision)
                if not -limit < value < limit:
                    raise BadRecord(
                        Cause.INVALID_FIELD,
                        f"feature {name!r} is {value}, but at its precision a measurement must be a finite number "
                        f"within ±{limit:g}; send null for a missing one, or set --attribute-precision",
                    )

    @classmethod
    def split(
        cls, documents: Sequence[Document], counting: Counting
    ) -> tuple[list[AttributeValues], dict[int, Document]]:
        """Each document's attributes; and by place, those that have anything for `word_algorithm`."""
        texts = {
            at: Document(text=document.text, tags=document.tags)
            for at, document in enumerate(documents)
            if document.text or document.tags
        }
        return [document.features or {} for document in documents], texts

    @classmethod
    def terms(cls, words: Matrix, vocabulary: Vocabulary) -> list[NumericValues]:
        """Any attributes that are made from the words."""
        return []

    @classmethod
    def count(cls, samples: Sequence[Sample], counting: Counting, vocabulary: Vocabulary) -> Matrix:
        rows, tokens = cls._rows_and_words(samples, counting)
        words = vocabulary.matrix(tokens, add=True)
        parts = [words._replace(amounts=cls.word_algorithm.values(words))]
        readings: list[NominalValues | NumericValues] = [*read(rows, counting), *cls.terms(words, vocabulary)]
        for part in readings:
            parts.append(part.matrix._replace(features=vocabulary.add(part.names)[part.matrix.features]))
        entries = np.diff(np.sum([part.starts for part in parts], axis=0))
        if blank := [row for row in np.flatnonzero(entries == 0).tolist() if rows[row]]:
            starts = offsets(np.bincount(blank, minlength=len(rows)))
            parts.append(ones(starts, vocabulary.add([_ALL_MISSING] * len(blank))))
        return cls.increments(side_by_side(parts), samples)

    @classmethod
    def _rows_and_words(
        cls, documents: Sequence[Document], counting: Counting
    ) -> tuple[list[AttributeValues], Tokens]:
        rows, texts = cls.split(documents, counting)
        tokens = cls.word_algorithm.tokens(list(texts.values()), counting)
        texts_before = np.searchsorted(list(texts), np.arange(len(documents) + 1))
        return rows, replace(tokens, starts=tokens.starts[texts_before])

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.words = self.word_algorithm(counts, settings)
        self.numbers = ValueHistogram(counts, NUMBER)
        self._nominals = NominalAttributes(counts, settings.scoring.declared_values)

    @abstractmethod
    def update_numbers(self, cells: Cells, sign: int) -> Flags:
        """As `update_totals` for the features that are numbers. Says which those are."""

    @abstractmethod
    def log_likelihoods(self, numbers: NumericValues) -> LogLikelihoods:
        """ln p(value | c) for each distinct number."""

    def update_totals(self, cells: Cells, sign: int) -> None:
        attributes = self._nominals.update_totals(cells, sign) | self.update_numbers(cells, sign)
        blank = cells.features == self.counts.vocabulary.find([_ALL_MISSING])
        self.words.update_totals(cells.only(~attributes & ~blank), sign)

    def pages(self, documents: Sequence[Document]) -> list[slice]:
        """Each distinct value gets a number for every class, which takes about the memory of a character."""
        attributes = np.array([len(document.features or ()) for document in documents], np.int64)
        return in_pages(budget.sizes_of(documents) + self.width * attributes, budget.CHARACTERS)

    def score(self, documents: Sequence[Document]) -> Scores:
        rows, tokens = self._rows_and_words(documents, self.settings.counting)
        pages = [self._score(rows[page], words) for page, words in self.words.known_pages(tokens)]
        scores = Scores.joined(pages)
        return scores._replace(occurrences=scores.occurrences + tokens.amounts.sum())

    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        rows, tokens = self._rows_and_words(documents, self.settings.counting)
        for page, words in self.words.known_pages(tokens):
            yield self._contributions(rows[page], words, columns[page])

    def _score(self, rows: list[AttributeValues], words: Matrix) -> Scores:
        logs, known = np.tile(self.log_prior(), (len(rows), 1)), np.diff(words.starts)
        if known.any():  # and only those: a text that is missing is not a text that lacks every word
            logs[known > 0] = self.words.log_scores(words)[known > 0]
        for terms in self.terms(words, self.counts.vocabulary):
            logs += product(terms.matrix, self.log_likelihoods(terms).logs)
        seen, values = words.amounts.sum(), 0
        for part, likelihoods in self._attributes(rows):
            matrix = part.matrix.where(likelihoods.known[part.matrix.features])
            logs += product(matrix, likelihoods.logs)
            known += np.diff(matrix.starts)
            seen, values = seen + len(matrix.features), values + len(part.matrix.features)
        return Scores(logs, known, seen, values)

    def _contributions(self, rows: list[AttributeValues], words: Matrix, columns: Ints) -> Contributions:
        names, wanted = self.counts.vocabulary.names[words.features].tolist(), columns[row_numbers(words)]
        parts = [ones(words.starts, np.arange(len(names)))]
        added = [self.words.entry_logs(words, wanted) if names else np.zeros((0, 2))]
        for terms in self.terms(words, self.counts.vocabulary):
            added[0] += self.log_likelihoods(terms).logs[terms.matrix.features[:, None], wanted]
        for part, likelihoods in self._attributes(rows):
            known = part.matrix.where(likelihoods.known[part.matrix.features])
            parts.append(ones(known.starts, len(names) + np.arange(len(known.features))))
            added.append(likelihoods.logs[known.features[:, None], columns[row_numbers(known)]])
            shown = [readable(name, self.settings.counting) for name in part.names]
            names += map(shown.__getitem__, known.features.tolist())
        matrix = side_by_side(parts)
        return Contributions(matrix, np.array(names, object), np.concatenate(added)[matrix.features])

    def _attributes(
        self, rows: list[AttributeValues]
    ) -> Iterator[tuple[NominalValues | NumericValues, LogLikelihoods]]:
        most = min(budget.CELLS // self.width, _MOST_ATTRIBUTES)
        if max(map(len, rows), default=0) > most:
            rows = [dict(islice((each for each in row.items() if each[1] is not None), most)) for row in rows]
        nominals, numbers = read(rows, self.settings.counting)
        if nominals.names:
            yield nominals, self._nominals.log_likelihoods(nominals.names)
        if numbers.attributes:
            yield numbers, self.log_likelihoods(numbers)
