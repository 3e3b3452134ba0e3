"""Bernoulli naive Bayes with correlation bags: among features that occur together, the chain rule."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streambayes.algorithms.bernoulli import Bernoulli
from streambayes.algorithms.cooccurrence.bag_mining import NOTHING, Thresholds, take_bags
from streambayes.algorithms.cooccurrence.bitmaps import (
    Bitmaps,
    bitmaps_of,
    counting_steps,
    intersect,
    weigh_by_column,
)
from streambayes.algorithms.cooccurrence.sample_index import SampleIndex
from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.samples import Sample
from streambayes.model.settings import Settings
from streambayes.text.matrices import distinct, row_numbers, run
from streambayes.text.vocabulary import Matrix

MOST_CANDIDATES = 2_000
"""Only so many of a document's features, the most frequent, can be in bags. The search is over their pairs."""
_PAIRING_STEPS = 200_000_000
"""And only as many as can be counted in pairs in so many steps."""
_STEPS_PER_SAMPLE = 8
"""What it costs to list a sample that holds a candidate."""

_SMOOTHING = 2


class _Candidates(NamedTuple):
    """The features of a batch that can be in bags, by falling frequency and then name."""

    features: Indices
    frequencies: Ints
    matrix: Matrix
    """Documents by places in `features`, each document in order of name."""
    entries: Ints
    """Each entry's place in the batch's own matrix."""


class Bags(Bernoulli):
    """`bernoulli`, plus ln(p(t_k | t_1…t_k−1, c) / p(t_k | c)) for each later feature of each of a document's bags.

    p(t_k | t_1…t_k−1, c) = (n_c(t_1…t_k) + 2 · p(t_k | c)) / (n_c(t_1…t_k−1) + 2). No bag is stored: they are
    mined for each document from an index of the samples.
    """

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.index = SampleIndex(counts, settings.counting)
        scoring = settings.scoring
        support = max(1, round(min(UNIT * scoring.min_support, 2**62)))
        self.least = Thresholds(support, float(scoring.min_confidence), scoring.max_bag_size)

    def follow(self, samples: Mapping[str, Sample | None]) -> None:
        self.index.follow(samples)

    def log_scores(self, matrix: Matrix) -> Floats:
        scores = super().log_scores(matrix)
        self._add_chains(scores, row_numbers(matrix), np.zeros((0, 0), np.int64), matrix)
        return scores

    def entry_logs(self, matrix: Matrix, columns: Ints) -> Floats:
        logs = super().entry_logs(matrix, columns)
        self._add_chains(logs, np.arange(len(logs)), columns, matrix)
        return logs

    def frequencies(self, features: Indices) -> Ints:
        """n(a), in thousandths."""
        cells = self.counts.cells(features)
        return cells.sums(cells.thousandths.astype(np.float64)).astype(np.int64)

    def by_name(self, features: Indices) -> Ints:
        """The order that sorts features by name. NumPy's own order of strings goes wrong after a NUL."""
        names = self.counts.vocabulary.names[features].tolist()
        return np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)

    def _add_chains(self, logs: Floats, rows: Ints, columns: Ints, matrix: Matrix) -> None:
        """Add to each entry's row what its place in a bag changes: in the row's `columns`, or with none in all."""
        features, frequencies, candidates, entries = self._candidates(matrix)
        if not len(entries):
            return
        bitmaps = bitmaps_of(self.index, features)
        taken = take_bags(candidates, frequencies, bitmaps, self.least)
        bags = np.where(taken == NOTHING, len(features), candidates.features[taken])
        # Sorted, bags that start alike are neighbours, and a document's come in the same order in any batch.
        places = np.argsort(bags, axis=1)
        order = np.lexsort(np.take_along_axis(bags, places, axis=1).T[::-1])
        chain = order[:, None], places[order]
        cells, sizes = self.counts.cells(features), self.counts.sizes
        _add_links(logs, rows[entries[taken[chain]]], columns, bags[chain], bitmaps, cells, sizes, self.alpha)

    def _candidates(self, matrix: Matrix) -> _Candidates:
        features, places = distinct(matrix.features)
        frequencies = self.frequencies(features)
        frequent = np.flatnonzero(frequencies >= self.least.support)
        by_name = frequent[self.by_name(features[frequent])]
        by_rank = by_name[np.argsort(-frequencies[by_name], kind="stable")]
        rank_of, name_of = np.full((2, len(features)), NOTHING, np.int32)
        rank_of[by_rank] = name_of[by_name] = np.arange(len(frequent))

        ranks = rank_of[places]
        ranks[ranks != NOTHING] = self._affordable(
            matrix._replace(features=ranks).where(ranks != NOTHING), features[by_rank]
        )
        kept, entries = matrix.where(ranks != NOTHING), np.flatnonzero(ranks != NOTHING)
        entries = entries[np.argsort(row_numbers(kept) * len(frequent) + name_of[places[entries]])]
        used, ranks = distinct(ranks[entries])
        return _Candidates(
            features[by_rank[used]], frequencies[by_rank[used]], kept._replace(features=ranks), entries
        )

    def _affordable(self, ranked: Matrix, features: Indices) -> Indices:
        """The entries' places in `features`, or `NOTHING` past the last that a document can afford to pair."""
        ranks, lengths = ranked.features.copy(), np.diff(ranked.starts)
        counting = counting_steps(self.index, features)[ranks]
        listing = _STEPS_PER_SAMPLE * self.index.posting_sizes(features)[0][ranks]
        most = ranked.sums((ranked.spread(lengths) * counting + listing).astype(np.float64))
        for d in np.flatnonzero((lengths > MOST_CANDIDATES) | (most > _PAIRING_STEPS)).tolist():
            own = ranked.starts[d] + np.argsort(ranks[ranked.starts[d] : ranked.starts[d + 1]])
            steps = np.cumsum(np.arange(len(own)) * counting[own] + listing[own])
            ranks[own[min(np.count_nonzero(steps <= _PAIRING_STEPS), MOST_CANDIDATES) :]] = NOTHING
        return ranks


@compiled
def _add_links(
    logs: Floats,
    rows: Ints,
    columns: Ints,
    bags: Ints,
    bitmaps: Bitmaps,
    cells: Cells,
    sizes: Floats,
    alpha: float,
) -> None:
    """A bag is rows of `cells`, padded with one past the last. What it shares with the bag before is kept."""
    size, width = bags.shape[1], len(sizes)
    subsets = np.empty((size, len(bitmaps.everyone)), np.uint64)  # who holds the bag up to each place
    held, links, alone = np.zeros((size, width)), np.zeros((size, width)), np.zeros(width)
    for b in range(len(bags)):
        shared = b > 0
        for place, feature in enumerate(bags[b]):
            if feature == len(cells.features):
                break
            shared = shared and feature == bags[b - 1, place]
            if not shared:
                intersect(bitmaps, feature, subsets[place - 1] if place else bitmaps.everyone, subsets[place])
                counters = alone if place else held[0]
                counters[:] = 0
                for cell in run(cells.starts, feature):
                    counters[cells.columns[cell]] = cells.thousandths[cell]
                if place:
                    weigh_by_column(bitmaps, subsets[place], held[place])
                    _link(links[place], held[place - 1], held[place], alone, sizes, alpha)
            row = rows[b, place]
            for at in range(logs.shape[1] if place else 0):
                logs[row, at] += links[place, columns[row, at] if len(columns) else at]


@compiled
def _link(link: Floats, before: Floats, after: Floats, alone: Floats, sizes: Floats, alpha: float) -> None:
    """Write ln(p(t_k | t_1…t_k−1, c) / p(t_k | c)), from n_c(t_1…t_k−1), n_c(t_1…t_k) and n_c(t_k) in thousandths."""
    for c in range(len(link)):
        p = (alone[c] / UNIT + alpha) / (sizes[c] + 2 * alpha)
        chained = (after[c] / UNIT + _SMOOTHING * p) / (before[c] / UNIT + _SMOOTHING)
        link[c] = np.log(chained / p) if before[c] else 0
