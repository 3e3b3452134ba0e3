"""The default algorithm: length-normalised documents, and features weighted by how well they separate classes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from streambayes.algorithms.linear import Linear
from streambayes.algorithms.weight_cache import Derived, Part
from streambayes.algorithms.weighted.correction import CorrectionTable
from streambayes.algorithms.weighted.stems import Lexicon, StemCounts
from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.model.algorithm import Contributions
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.refinement import Refinement
from streambayes.model.settings import Scoring, Settings
from streambayes.records.types import Document
from streambayes.text.characters import SCRIPTS
from streambayes.text.matrices import row_numbers, run
from streambayes.text.tokens import Tokens
from streambayes.text.vocabulary import UNKNOWN, HashIndex, Matrix

STEM_SHARE = 0.7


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
        self._entropies = np.ones(len(SCRIPTS))  # ln K by group
        self._before: Cells | None = None
        self._offered: CorrectionTable | None = None

    @classmethod
    def values(cls, matrix: Matrix) -> Floats:
        return _roots_of_shares(matrix.starts, matrix.amounts, matrix.sums(matrix.amounts))

    @staticmethod
    def rounded(thousandths: Floats) -> Floats:
        return np.maximum(np.rint(thousandths), 1)

    def update_sums(self, cells: Cells, sign: int) -> None:
        """Counters that go out are held until they come in again, and only the difference is applied."""
        if sign < 0:
            self._before = cells
            return
        before = self._before or cells._replace(starts=np.zeros_like(cells.starts))
        self._before = None
        self._lexicon.update()
        features, columns, steps = _account(
            before, cells, self._lexicon.groups, self.totals, self.vocabularies
        )
        self._stems.add(self._lexicon.stem_of[features], columns, steps)
        if self._offered:
            self._offered.follow(features, columns, steps)
        self._entropies = np.log(np.maximum((self.totals > 0).sum(axis=1), 2))
        self.__dict__.pop("correction", None)

    def refine(self, refinement: Refinement | None) -> None:
        correction, self._offered = refinement and refinement.correction, None
        if correction and correction.suits(self.settings.scoring):
            self._offered = CorrectionTable(correction, self.counts, self._lexicon)
        self.update_totals(self.counts.cells(np.zeros(0, np.int32)), 1)

    @cached_property
    def correction(self) -> CorrectionTable | None:
        """The one in use: none while the counters have moved far from those that it was fitted on."""
        return self._offered if self._offered and not self._offered.is_stale(self.totals) else None

    def intercept(self) -> Floats:
        return self._gain() * prior(self.counts.sizes, self.settings.scoring)

    def weigh(self, cells: Cells) -> Floats:
        strengths, separations = self._weigh(cells, self._lexicon.groups)
        return cells.spread(separations) * strengths.amounts

    def lengths(self, features: Indices) -> Ints:
        size = len(self.counts.vocabulary)
        words = features.clip(max=size - 1)
        stems = np.where(features < size, self._lexicon.stem_of[words], features - size)
        return np.where(stems == UNKNOWN, self.counts.lengths(words), self._stems.lengths(stems))

    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        tokens, size = self.tokens(documents, self.settings.counting), len(self.counts.vocabulary)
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

    def _read(self, tokenise: Callable[[], Tokens]) -> tuple[Matrix, float]:
        tokens = tokenise()
        return self._lexicon.matrix(tokens)[0], tokens.amounts.sum()

    def _known(self, matrix: Matrix) -> Matrix:
        numbers = len(self.counts.vocabulary) + self._lexicon.stems.size
        return self._weights.known(self.within_budget(matrix), numbers, self._derive)

    def _derive(self, features: Indices) -> Derived:
        lexicon, size, gain = self._lexicon, len(self.counts.vocabulary), self._gain()
        own = self.counts.cells(features[: features.searchsorted(np.int32(size))])  # new words come last
        stems = np.concatenate([lexicon.stem_of.take(own.features), features[len(own.features) :] - size])
        shares = 1 - STEM_SHARE * (stems[: len(own.features)] != UNKNOWN)
        (stemmed,) = (stems != UNKNOWN).nonzero()
        stem_rows, firsts = HashIndex(len(stemmed)).add(lexicon.stem_hashes.take(stems[stemmed]))
        words, known, parts = np.arange(len(own.features)), np.zeros(len(features), np.bool_), []
        for cells, places, rows, groups, hashes in (
            (own, words, words, lexicon.groups, lexicon.hashes),
            (
                self._stems.cells(stems[stemmed[firsts]]),
                stemmed,
                stem_rows.astype(np.int64),
                lexicon.stem_groups,
                lexicon.stem_hashes,
            ),
        ):
            if not len(places):
                continue
            strengths, separations = self._weigh(cells, groups)
            separations *= gain * (shares if cells is own else STEM_SHARE)
            parts.append(Part(strengths, places, rows, separations[rows]))
            seen = (cells.starts[1:] > cells.starts[:-1])[rows]
            known[places[seen]] = True
            if table := self.correction:
                found = table.index.find(hashes.take(cells.features)).astype(np.int64)[rows]
                (kept,) = (seen & (found != UNKNOWN)).nonzero()  # a forgotten word weighs as a new one does
                parts.append(Part(table.weights, places[kept], found[kept], np.ones(len(kept))))
        return parts, known

    def _gain(self) -> float:
        return self.correction.gain if self.correction else 1.0

    def _weigh(self, cells: Cells, groups: np.ndarray) -> tuple[Matrix, Floats]:
        """ln(1 + V · p / 2) for each cell, and 1 − H / ln K for each feature. NumPy's logarithms are quickest."""
        shares = _scaled_shares(cells, groups, self.totals, self.vocabularies)
        separations = _separations(cells, groups, shares, np.log(shares), self._entropies)
        return Matrix(cells.starts, cells.columns, np.log1p(shares, out=shares)), separations


def prior(sizes: Floats, scoring: Scoring) -> Floats:
    return 0.1 * np.log(sizes) * (scoring.prior == "learned")


def _keys(matrix: Matrix, entries: Ints, first: int) -> Iterator[tuple[int, int, float]]:
    """The document, feature and amount of some entries."""
    parts = first + row_numbers(matrix), matrix.features, matrix.amounts
    return zip(*(part[entries].tolist() for part in parts), strict=True)


@compiled
def _account(
    before: Cells, after: Cells, groups: np.ndarray, totals: Floats, vocabularies: Floats
) -> tuple[Indices, Indices, Ints]:
    """Bring T and V up to date, and give the feature, column and step of each counter that has changed."""
    most, count = before.starts[-1] + after.starts[-1] + 1, 0
    features, columns, steps = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int64)
    width = totals.shape[1]
    for row, feature in enumerate(after.features):
        old, old_end, new, new_end = (
            before.starts[row],
            before.starts[row + 1],
            after.starts[row],
            after.starts[row + 1],
        )
        vocabularies[groups[feature]] += int(new < new_end) - int(old < old_end)
        while old < old_end or new < new_end:
            was = before.columns[old] if old < old_end else width
            now = after.columns[new] if new < new_end else width
            step = (after.thousandths[new] if now <= was else 0) - (
                before.thousandths[old] if was <= now else 0
            )
            features[count], columns[count], steps[count] = feature, min(was, now), step
            count, old, new = count + (step != 0), old + (was <= now), new + (now <= was)
    for at in range(count):
        totals[groups[features[at]], columns[at]] += steps[at]
    return features[:count], columns[:count], steps[:count]


@compiled
def _scaled_shares(cells: Cells, groups: np.ndarray, totals: Floats, vocabularies: Floats) -> Floats:
    """V · p / 2 for each cell."""
    shares = np.empty(len(cells.columns))
    for row, feature in enumerate(cells.features):
        group = np.uint8(groups[feature])
        half = vocabularies[group] / 2
        for cell in run(cells.starts, row):
            shares[cell] = half * cells.thousandths[cell] / totals[group, np.uint32(cells.columns[cell])]
    return shares


@compiled
def _separations(cells: Cells, groups: np.ndarray, shares: Floats, logs: Floats, entropies: Floats) -> Floats:
    separations = np.empty(len(cells.features))
    for row, feature in enumerate(cells.features):
        total = weighted_logs = 0.0
        for cell in run(cells.starts, row):
            total += shares[cell]
            weighted_logs += shares[cell] * logs[cell]
        separations[row] = 1 - (np.log(total) - weighted_logs / total) / entropies[groups[feature]]
    return separations


@compiled
def _roots_of_shares(starts: Ints, amounts: Floats, lengths: Floats) -> Floats:
    roots = np.empty(len(amounts))
    for d, length in enumerate(lengths):
        for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            roots[entry] = np.sqrt(amounts[entry] / length)
    return roots
