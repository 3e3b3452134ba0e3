"""Bernoulli naive Bayes with correlation bags: among features that occur together, the chain rule."""

import heapq
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streambayes.compiled import Floats, Indices, Ints
from streambayes.errors import Misconfigured
from streambayes.features.characters import fold
from streambayes.features.records import Document
from streambayes.features.vocabulary import UNKNOWN, Matrix
from streambayes.models.batch import dense
from streambayes.models.bernoulli import Bernoulli
from streambayes.models.counts import UNIT, Counts
from streambayes.models.index import Index
from streambayes.models.mining import NOTHING, Thresholds, count_holders, take_bags
from streambayes.models.model import Model
from streambayes.models.samples import Sample
from streambayes.models.settings import Settings

MOST_CANDIDATES = 2_000
"""Only so many of a document's features, the most frequent, can be in bags. The search is over their pairs."""

_SMOOTHING = 2
_MOST_COUNTS = 1_000_000
"""Bags times classes that are counted at a time."""


class Bag(NamedTuple):
    features: list[str]
    """By falling frequency, then name."""
    support: float
    """The samples that hold them all."""
    confidence: float
    """The support as a share of the samples that hold the first."""


class Bags(Bernoulli):
    """`bernoulli`, plus ln(p(t_k | t_1…t_k−1, c) / p(t_k | c)) for each later feature of each of a document's bags.

    p(t_k | t_1…t_k−1, c) = (n_c(t_1…t_k) + 2 · p(t_k | c)) / (n_c(t_1…t_k−1) + 2). No bag is stored: they are
    mined for each document from an index of the samples.
    """

    reads_samples = True

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.index = Index(counts, self.added_by)
        scoring = settings.scoring
        support = max(1, round(min(UNIT * scoring.min_support, 2**62)))
        self._least = Thresholds(support, float(scoring.min_confidence), scoring.max_bag_size)

    def follow(self, samples: Mapping[str, Sample | None]) -> None:
        self.index.follow(samples)

    def log_scores(self, matrix: Matrix) -> Floats:
        scores = super().log_scores(matrix)
        self._add_chains(scores, matrix.spread(np.arange(len(scores))), matrix)
        return scores

    def contributions(self, document: Document) -> tuple[list[str], Floats]:
        names, added = super().contributions(document)
        matrix = self.known_matrix(self.tokens([document], self.settings.counting))
        self._add_chains(added, np.arange(len(names)), matrix)
        return names, added

    def holding(self, feature: int, most: int) -> list[Bag]:
        """The best bags that have a feature, by falling confidence and support, then rising size, then name."""
        samples, names = self.index.holders(feature), self.counts.vocabulary.names
        matrix = self.added_by(samples)
        table = sparse.csr_array((matrix.amounts, matrix.features, matrix.starts), (len(samples), len(names)))
        together = table.sum(axis=0)
        members = sorted(np.flatnonzero(together >= self._least.support).tolist(), key=names.__getitem__)
        if feature not in members:
            return []
        table, own = table[:, members].tocsc(), members.index(feature)
        frequencies = self._frequencies(np.array(members, np.int32))

        # A larger bag is never better than one inside it, so the best come first from a search by merit.
        waiting: list[tuple[float, float, int, tuple[int, ...]]] = [
            (-1.0, -float(together[feature]), 1, (own,))
        ]
        bags: list[Bag] = []
        while waiting and len(bags) < most:
            confidence, support, size, bag = heapq.heappop(waiting)
            if size > 1:
                ordered = sorted(bag, key=lambda member: -frequencies[member])
                bags.append(Bag([names[members[at]] for at in ordered], -support / UNIT, -confidence))
            if size < self._least.size:
                supports = table.T @ table[:, list(bag)].toarray().all(axis=1)
                confidences = supports / np.maximum(frequencies, frequencies[list(bag)].max())
                passing = (supports >= self._least.support) & (confidences >= self._least.confidence)
                passing[own] = passing[: max((at + 1 for at in bag if at != own), default=0)] = False
                for at in np.flatnonzero(passing).tolist():
                    merit = -float(confidences[at]), -float(supports[at])
                    heapq.heappush(waiting, (*merit, size + 1, tuple(sorted((*bag, at)))))
        return bags

    def _add_chains(self, logs: Floats, rows: Ints, matrix: Matrix) -> None:
        """Add to each entry's row what its place in a bag changes."""
        postings, bags = self.index.postings, self._bags(matrix)
        page = 1 + _MOST_COUNTS // self.width
        for some in (bags[first : first + page] for first in range(0, len(bags), page)):
            features = np.where(some == NOTHING, NOTHING, matrix.features[some]).astype(np.int64)
            distinct, picks = np.unique(features, axis=0, return_inverse=True)
            holders = count_holders(distinct, postings, self.width)[picks.ravel()]
            later = some[:, 1:] != NOTHING
            entries = some[:, 1:][later]
            alone = dense(self.counts.cells(matrix.features[entries]), self.width)
            p = (alone + self.alpha) / (self.counts.sizes + 2 * self.alpha)
            chained = (holders[:, 1:][later] + _SMOOTHING * p) / (holders[:, :-1][later] + _SMOOTHING)
            np.add.at(logs, rows[entries], np.log(chained / p))

    def _bags(self, matrix: Matrix) -> Ints:
        """Every document's bags, as rows of entries."""
        features, distinct = np.unique(matrix.features, return_inverse=True)
        frequencies, names = self._frequencies(features), self.counts.vocabulary.names
        frequent = np.flatnonzero(frequencies >= self._least.support)
        spelled = [names[feature] for feature in features[frequent].tolist()]
        ranks = np.full(len(features), NOTHING)
        ranks[frequent[sorted(range(len(spelled)), key=spelled.__getitem__)]] = np.arange(len(spelled))
        ranks, frequencies = ranks[distinct], frequencies[distinct]

        for d in np.flatnonzero(np.diff(matrix.starts) > MOST_CANDIDATES).tolist():
            own = slice(matrix.starts[d], matrix.starts[d + 1])
            ranks[own][np.lexsort((ranks[own], -frequencies[own]))[MOST_CANDIDATES:]] = NOTHING
        candidates, entries = matrix.where(ranks != NOTHING), np.flatnonzero(ranks != NOTHING)
        documents = candidates.spread(np.arange(len(matrix.starts) - 1))
        entries = entries[np.argsort(documents * len(spelled) + ranks[entries])]
        bags = take_bags(
            candidates.starts,
            matrix.features[entries],
            frequencies[entries],
            self.index.postings,
            self._least,
        )
        return np.where(bags == NOTHING, NOTHING, entries[bags])

    def _frequencies(self, features: Indices) -> Ints:
        """n(a), in thousandths."""
        cells = self.counts.cells(features)
        return cells.sums(cells.thousandths.astype(np.float64)).astype(np.int64)


def bags_of(model: Model, feature: str, most: int = 20) -> list[Bag]:
    """A feature's best bags. A name that is no word of the model's is tried as a tag, and then as a count."""
    if not issubclass(model.algorithm, Bags):
        raise Misconfigured(
            f"only a model made with --algorithm bags has bags, and this one is {model.settings.counting.name}"
        )
    scorer = model.scorer()
    assert isinstance(scorer, Bags)
    spellings = [feature, fold(feature), f"tag:{fold(feature)}", f"count:{feature}", f"value:{feature}"]
    found = model.counts.vocabulary.find(spellings)
    found = found[found != UNKNOWN]
    found = found[model.counts.cells(found).seen]
    return scorer.holding(int(found[0]), most) if len(found) else []
