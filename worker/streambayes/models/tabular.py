"""What `mixed` and `binned` share: to both, a number in `features` is a measurement and not a count."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from streambayes.compiled import Flags, Floats, grown, offsets
from streambayes.features.records import Document, Value
from streambayes.features.vocabulary import UNKNOWN, Matrix, Vocabulary
from streambayes.models.algorithm import Algorithm, Scores, nominal
from streambayes.models.batch import Piece, dense, in_pieces, only, product
from streambayes.models.counts import UNIT, Cells, Counts
from streambayes.models.histogram import NONE, ValueHistogram
from streambayes.models.linear import Linear
from streambayes.models.readings import NOMINAL, NUMBER, Nominals, Numbers, check_measurements, read
from streambayes.models.samples import Sample
from streambayes.models.settings import Counting, Settings

_ALL_MISSING = "missing:all"
"""Counted for a row that names attributes and has a value for none, so that it is learned for the prior."""
_DOCUMENT_COLUMNS = 20_000
"""Documents times classes that are scored at a time."""


class Factors(NamedTuple):
    logs: Floats
    """The distinct values of a batch by columns."""
    known: Flags


class Tabular(Algorithm):
    """score_c = ln P(c) + Σ ln p(value | c) over the attributes that have a value.

    A text value is nominal: p = (N_vc + 1) / (Σ_v N_vc + the number of values). A subclass says how likely a
    measurement is, and names the algorithm that reads any `text` and `tags` beside the attributes.
    """

    word_algorithm: ClassVar[type[Linear]]

    @classmethod
    def check(cls, features: Mapping[str, Value], counting: Counting) -> None:
        check_measurements(features, counting)

    @classmethod
    def divide(
        cls, documents: Sequence[Document], counting: Counting
    ) -> tuple[Sequence[Document], Sequence[Document]]:
        """The documents as the attributes see them, and as `word_algorithm` does."""
        nothing = Document()
        return documents, [
            Document(text=document.text, tags=document.tags) if document.text or document.tags else nothing
            for document in documents
        ]

    @classmethod
    def terms(cls, words: Matrix, vocabulary: Vocabulary) -> list[Numbers]:
        """Any attributes that are made from the words."""
        return []

    @classmethod
    def count(cls, samples: Sequence[Sample], counting: Counting, vocabulary: Vocabulary) -> Matrix:
        rows, texts = cls.divide(samples, counting)
        words = vocabulary.matrix(cls.word_algorithm.tokens(texts, counting), add=True)
        parts = [words._replace(amounts=cls.word_algorithm.values(words))]
        readings: list[Nominals | Numbers] = [*read(rows, counting), *cls.terms(words, vocabulary)]
        for part in readings:
            parts.append(part.matrix._replace(features=vocabulary.add(part.names)[part.matrix.features]))
        entries = np.diff(np.sum([part.starts for part in parts], axis=0))
        if blank := [row for row in np.flatnonzero(entries == 0).tolist() if rows[row].features]:
            starts = offsets(np.bincount(blank, minlength=len(rows)))
            parts.append(Matrix(starts, vocabulary.add([_ALL_MISSING] * len(blank)), np.ones(len(blank))))
        return cls.increments(_side_by_side(parts), samples)

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.words = self.word_algorithm(counts, settings)
        self.numbers = ValueHistogram(counts, NUMBER)
        self._nominals = _NominalAttributes(counts, settings.scoring.declared_values)

    @abstractmethod
    def tally(self, cells: Cells, sign: int) -> Flags:
        """Account for the features that are numbers, and say which those are."""

    @abstractmethod
    def factors(self, numbers: Numbers) -> Factors:
        """ln p(value | c) for each distinct number."""

    def account(self, cells: Cells, sign: int) -> None:
        attributes = self._nominals.account(cells, sign) | self.tally(cells, sign)
        blank = cells.features == self.counts.vocabulary.find([_ALL_MISSING])
        self.words.account(only(cells, ~attributes & ~blank), sign)

    def score(self, documents: Sequence[Document]) -> Scores:
        return in_pieces(self._score, documents, 1 + _DOCUMENT_COLUMNS // self.width)

    def contributions(self, document: Document) -> tuple[list[str], Floats]:
        rows, (text,) = self.divide([document], self.settings.counting)
        words = self.words.known_matrix(self.words.tokens([text], self.settings.counting))
        names, added = (
            self.words.contributions(text) if len(words.features) else ([], np.zeros((0, self.width)))
        )
        for terms in self.terms(words, self.counts.vocabulary):
            added += self.factors(terms).logs[terms.matrix.features]
        for part, factors in self._attributes(rows):
            spelled, known = self._spelled(part), np.flatnonzero(factors.known)
            names += [spelled[value] for value in known.tolist()]
            added = np.concatenate([added, factors.logs[known]])
        return names, added

    def _score(self, documents: Sequence[Document]) -> Piece:
        rows, texts = self.divide(documents, self.settings.counting)
        tokens = self.words.tokens(texts, self.settings.counting)
        words = self.words.known_matrix(tokens)
        logs, known = np.tile(self.log_prior(), (len(documents), 1)), np.diff(words.starts)
        if known.any():  # and only those: a text that is missing is not a text that lacks every word
            logs[known > 0] = self.words.log_scores(words)[known > 0]
        for terms in self.terms(words, self.counts.vocabulary):
            logs += product(terms.matrix, self.factors(terms).logs)
        seen, total = words.amounts.sum(), tokens.amounts.sum()
        for part, factors in self._attributes(rows):
            matrix = part.matrix.where(factors.known[part.matrix.features])
            logs += product(matrix, factors.logs)
            known += np.diff(matrix.starts)
            seen, total = seen + len(matrix.features), total + len(part.matrix.features)
        return Piece(logs, known, seen, total)

    def _attributes(self, rows: Sequence[Document]) -> Iterator[tuple[Nominals | Numbers, Factors]]:
        nominals, numbers = read(rows, self.settings.counting)
        if nominals.names:
            yield nominals, self._nominals.factors(nominals.names)
        if numbers.attributes:
            yield numbers, self.factors(numbers)

    def _spelled(self, part: Nominals | Numbers) -> list[str]:
        """Names for people to read, with measurements in their own unit and not in steps."""
        if isinstance(part, Nominals):
            return part.names
        attributes = [part.attributes[owner] for owner in part.owners.tolist()]
        return [
            f"{NUMBER}{attribute}={step * self.settings.counting.precision_of(attribute) + 0.0:.15g}"
            for attribute, step in zip(attributes, part.steps.tolist(), strict=True)
        ]


class _NominalAttributes:
    """A value counts once a sample has it or a schema declares it. Any other is skipped."""

    def __init__(self, counts: Counts, declared: Mapping[str, Sequence[str]]) -> None:
        self._counts = counts
        self._width = len(counts.roster.classes)
        self._histogram = ValueHistogram(counts, NOMINAL)
        self._declared = {nominal(name, value) for name, values in declared.items() for value in values}
        self._declared_sizes = Counter(self._histogram.split(name)[0] for name in self._declared)
        self._totals = np.zeros((1, self._width), np.int64)  # Σ_v N_vc, in thousandths
        self._undeclared = np.zeros(1, np.int64)

    def account(self, cells: Cells, sign: int) -> Flags:
        own = self._histogram.note(cells)
        cells, names = only(cells, own), self._counts.vocabulary.names
        owners, size = self._histogram.owners[cells.features], len(self._histogram.attributes)
        self._totals, self._undeclared = grown(self._totals, size), grown(self._undeclared, size)
        np.add.at(self._totals, (cells.spread(owners), cells.columns), sign * cells.thousandths)
        declared = np.array([names[feature] in self._declared for feature in cells.features.tolist()], bool)
        np.add.at(self._undeclared, owners[cells.seen & ~declared], sign)
        return own

    def factors(self, names: list[str]) -> Factors:
        features = self._counts.vocabulary.find(names)
        counts = np.zeros((len(names), self._width))
        counts[features != UNKNOWN] = dense(self._counts.cells(features[features != UNKNOWN]), self._width)
        attributes = [self._histogram.split(name)[0] for name in names]
        owners = self._histogram.find(attributes)
        totals = self._totals[owners] / UNIT
        values = self._undeclared[owners] + [self._declared_sizes[attribute] for attribute in attributes]
        declared = (
            np.array([name in self._declared for name in names]) & (owners != NONE) & totals.any(axis=1)
        )
        logs = np.log((counts + 1) / (totals + np.maximum(values, 1)[:, None]))
        return Factors(logs, counts.any(axis=1) | declared)


def _side_by_side(parts: Sequence[Matrix]) -> Matrix:
    """One matrix with all the parts' entries for each document."""
    documents = np.arange(len(parts[0].starts) - 1)
    order = np.argsort(np.concatenate([part.spread(documents) for part in parts]), kind="stable")
    starts, features, amounts = zip(*parts, strict=True)
    return Matrix(np.sum(starts, axis=0), np.concatenate(features)[order], np.concatenate(amounts)[order])
