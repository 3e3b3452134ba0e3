"""The default algorithm: length-normalised documents, and features weighted by how well they separate classes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streambayes.algorithms.linear import Linear
from streambayes.algorithms.weighted.correction import CorrectionTable
from streambayes.algorithms.weighted.stems import Lexicon, StemCounts
from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, in_place
from streambayes.model.algorithm import Contributions
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.refinement import Refinement
from streambayes.model.settings import Scoring, Settings
from streambayes.records.types import Document
from streambayes.text.characters import SCRIPTS
from streambayes.text.matrices import distinct, row_numbers, run
from streambayes.text.tokens import Tokens
from streambayes.text.vocabulary import UNKNOWN, Matrix

STEM_SHARE = 0.7


class _Part(NamedTuple):
    """For each of some features, a row of weights and what to multiply it by. With a factor of 0, any row."""

    weights: Matrix
    rows: Indices
    factors: Floats


class Weighted(Linear):
    """score_c = 0.1 · ln n_c + Σ √(f_i / L) · (1 − H(q_i) / ln K) · ln(1 + V · p_ic / 2)

    p_ic = N_ic / T_c, and q_i is p_i normalised over the classes. T_c, V and K are taken within a feature's
    group: the main script of its text, or tags and `features`. Without groups, a bilingual model would
    classify by language. In a group that one class alone has used, H is 0 and every feature speaks for it.

    A word takes 0.7 of its weight from its stem, by the same formula, so a new word is known if its stem is.
    A refinement's correction is then folded into the same row of weights.
    """

    by_script = True
    initial_scale = 4.0

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.totals = np.zeros((len(SCRIPTS), self.width))  # T_c by group, in thousandths
        self.vocabularies = np.zeros(len(SCRIPTS))  # V by group
        self._lexicon = Lexicon(counts.vocabulary, settings.scoring.stem_length)
        self._stems = StemCounts(self.width)
        self._offered: CorrectionTable | None = None

    @classmethod
    def values(cls, matrix: Matrix) -> Floats:
        return _roots_of_shares(matrix.starts, matrix.amounts, matrix.sums(matrix.amounts))

    @staticmethod
    def rounded(thousandths: Floats) -> Floats:
        return np.maximum(np.rint(thousandths), 1)

    def update_sums(self, cells: Cells, sign: int) -> None:
        self._lexicon.update()
        groups = self._lexicon.groups[cells.features].astype(np.int64)
        places = cells.spread(groups) * self.width + cells.columns
        self.totals += sign * np.bincount(places, cells.thousandths, self.totals.size).reshape(
            self.totals.shape
        )
        self.vocabularies += sign * np.bincount(groups, cells.seen, len(SCRIPTS))
        self._stems.update_totals(cells, self._lexicon.stem_of[cells.features], sign)
        self.__dict__.pop("correction", None)

    def refine(self, refinement: Refinement | None) -> None:
        correction, self._offered = refinement and refinement.correction, None
        if correction and correction.suits(self.settings.scoring):
            self._offered = CorrectionTable(correction, self.counts.class_index.classes)
        self.update_totals(self.counts.cells(np.zeros(0, np.int32)), 1)

    @cached_property
    def correction(self) -> CorrectionTable | None:
        """The one in use: none while the counters have moved far from those that it was fitted on."""
        return (
            self._offered if self._offered and not self._offered.is_stale(self.counts, self._shares) else None
        )

    def intercept(self) -> Floats:
        return self._gain() * prior(self.counts.sizes, self.settings.scoring)

    def weigh(self, cells: Cells) -> Floats:
        return self._weigh(cells, self._lexicon.groups)

    def lengths(self, features: Indices) -> Ints:
        words, stems = self._split(features)
        return np.where(stems == UNKNOWN, self.counts.lengths(words), self._stems.lengths(stems))

    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        tokens, size = self._tokeniser(documents)(), len(self.counts.vocabulary)
        matrix, entries, spelling = self._lexicon.matrix(tokens)
        # New words go by their stem's number. Those of a document that share it and an amount are alike.
        new_words = defaultdict(list)
        for key, name in zip(_keys(matrix, entries, 0), tokens.names(spelling), strict=True):
            new_words[key].append(name)
        unnamed = {key: iter(names) for key, names in new_words.items()}
        for rows, page in self._known_pages(matrix):
            names = self.counts.vocabulary.names[page.features.clip(max=size - 1)]
            entries = np.flatnonzero(page.features >= size)
            names[entries] = [next(unnamed[key]) for key in _keys(page, entries, rows.start)]
            added = self.entry_logs(page, columns[rows][row_numbers(page)])
            yield Contributions(page._replace(features=np.arange(len(names), dtype=np.int32)), names, added)

    def _tokeniser(self, documents: Sequence[Document]) -> Callable[[], Tokens]:
        return self.tokeniser(documents, self.settings.counting, spelling=self._lexicon.stems.size > 0)

    def _read(self, tokenise: Callable[[], Tokens]) -> tuple[Matrix, float]:
        tokens = tokenise()
        return self._lexicon.matrix(tokens)[0], tokens.amounts.sum()

    def _known(self, matrix: Matrix) -> Matrix:
        numbers = len(self.counts.vocabulary) + self._lexicon.stems.size
        return self._weights.known(self.within_budget(matrix), numbers, self._derive)

    def _derive(self, features: Indices) -> tuple[Cells, Floats, Flags]:
        lexicon, (words, stems) = self._lexicon, self._split(features)
        distinct_stems, stem_rows = distinct(stems)
        own, pooled = self.counts.cells(words.clip(0)), self._stems.cells(distinct_stems.clip(0))
        worded, stemmed = own.seen & (words != UNKNOWN), pooled.seen[stem_rows] & (stems != UNKNOWN)
        gain, rows = self._gain(), np.arange(len(features), dtype=np.int32)
        own_weights = Matrix(own.starts, own.columns, self.weigh(own))
        stem_weights = Matrix(pooled.starts, pooled.columns, self._weigh(pooled, lexicon.stem_groups))
        parts = [
            _Part(own_weights, rows, gain * worded * np.where(stemmed, 1 - STEM_SHARE, 1)),
            _Part(stem_weights, stem_rows, gain * stemmed * STEM_SHARE),
        ]
        if (
            table := self.correction
        ):  # a word that was forgotten since the fit must weigh the same as a new one
            for hashes, known in (lexicon.hashes[words], worded), (lexicon.stem_hashes[stems], stemmed):
                rows = table.index.find(hashes)
                parts.append(_Part(table.weights, rows, 1.0 * known * (rows != UNKNOWN)))
        starts, columns, weights = _summed(tuple(parts), self.width)
        return Cells(features, starts, columns, np.zeros(0, np.int64)), weights, worded | stemmed

    def _split(self, features: Indices) -> tuple[Indices, Indices]:
        """The word and the stem for numbers from `Lexicon.matrix`. Either may be `UNKNOWN`."""
        size = len(self.counts.vocabulary)
        words = np.where(features < size, features, UNKNOWN)
        return words, np.where(features < size, self._lexicon.stem_of[words], features - size)

    def _gain(self) -> float:
        return self.correction.gain if self.correction else 1.0

    def _shares(self, cells: Cells) -> Floats:
        """p for each of some features' cells."""
        groups = cells.spread(self._lexicon.groups[cells.features])
        shares: Floats = cells.thousandths / self.totals[groups, cells.columns]
        return shares

    def _weigh(self, cells: Cells, groups: np.ndarray) -> Floats:
        groups = groups[cells.features]
        p = cells.thousandths / self.totals[cells.spread(groups), cells.columns]
        q = p / cells.spread(cells.sums(p))
        entropies = np.log(np.maximum(np.count_nonzero(self.totals, axis=1), 2))  # the highest, by group
        separation = 1 + cells.sums(q * np.log(q)) / entropies[groups]
        weights: Floats = cells.spread(separation) * np.log1p(cells.spread(self.vocabularies[groups]) * p / 2)
        return weights


def prior(sizes: Floats, scoring: Scoring) -> Floats:
    return 0.1 * np.log(sizes) * (scoring.prior == "learned")


def _keys(matrix: Matrix, entries: Ints, first: int) -> Iterator[tuple[int, int, float]]:
    """The document, feature and amount of some entries."""
    parts = first + row_numbers(matrix), matrix.features, matrix.amounts
    return zip(*(part[entries].tolist() for part in parts), strict=True)


@compiled
def _summed(parts: tuple[_Part, ...], width: int) -> tuple[Ints, Indices, Floats]:
    """The sum of the parts, as sparse rows."""
    most = 1
    for part in parts:
        rows = part.rows[part.factors != 0]
        most += (part.weights.starts[rows + 1] - part.weights.starts[rows]).sum()
    starts = np.zeros(len(parts[0].rows) + 1, np.int64)
    columns, sums = np.empty(most, np.int32), np.empty(most)
    _add_up(parts, np.zeros(width), np.zeros(width, np.bool_), starts, columns, sums)
    return starts, columns[: starts[-1]], sums[: starts[-1]]


@in_place
def _add_up(
    parts: tuple[_Part, ...], row: Floats, listed: Flags, starts: Ints, columns: Indices, sums: Floats
) -> None:
    count = 0
    for at in range(len(starts) - 1):
        for number in range(len(parts)):
            weights, factor = parts[number].weights, parts[number].factors[at]
            if factor != 0:
                for entry in run(weights.starts, parts[number].rows[at]):
                    column = np.uint32(weights.features[entry])
                    columns[count] = column
                    count += 0 if listed[column] else 1
                    listed[column] = True
                    row[column] += factor * weights.amounts[entry]
        starts[at + 1] = count
        for cell in run(starts, at):
            column = np.uint32(columns[cell])
            sums[cell], row[column], listed[column] = row[column], 0, False


@compiled
def _roots_of_shares(starts: Ints, amounts: Floats, lengths: Floats) -> Floats:
    roots = np.empty(len(amounts))
    for d, length in enumerate(lengths):
        for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            roots[entry] = np.sqrt(amounts[entry] / length)
    return roots
