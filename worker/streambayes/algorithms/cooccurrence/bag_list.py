"""A feature's best correlation bags, for people to read."""

import heapq
from typing import NamedTuple

import numpy as np

from streambayes.algorithms.cooccurrence.bags import Bags
from streambayes.errors import Misconfigured
from streambayes.model.count_table import UNIT
from streambayes.model.feature_names import candidate_names
from streambayes.model.model import Model
from streambayes.text.matrices import as_sparse
from streambayes.text.vocabulary import UNKNOWN


class Bag(NamedTuple):
    features: list[str]
    """By falling frequency, then name."""
    support: float
    """The samples that hold them all."""
    confidence: float
    """The support as a share of the samples that hold the first."""


def bags_of(model: Model, feature: str, most: int = 20) -> list[Bag]:
    """A feature's best bags. A name that is no word of the model's is tried as a tag, and then as a count."""
    if not issubclass(model.algorithm, Bags):
        raise Misconfigured(
            f"only a model made with --algorithm bags has bags, and this one is {model.settings.counting.name}"
        )
    scorer = model.scorer()
    assert isinstance(scorer, Bags)
    found = model.counts.vocabulary.find(candidate_names(feature))
    found = found[found != UNKNOWN]
    found = found[model.counts.cells(found).seen]
    return _holding(scorer, int(found[0]), most) if len(found) else []


def _holding(scorer: Bags, feature: int, most: int) -> list[Bag]:
    """The best bags that have a feature, by falling confidence and support, then rising size, then name."""
    names, least = scorer.counts.vocabulary.names, scorer.least
    _, slots = scorer.index.postings(np.array([feature], np.int32))
    table = as_sparse(scorer.index.rows(slots).increments, len(names))
    together = table.sum(axis=0)
    members = np.flatnonzero(together >= least.support).astype(np.int32)
    members = members[scorer.by_name(members)]
    if feature not in members:
        return []
    table, own = table[:, members].tocsc(), members.tolist().index(feature)
    frequencies = scorer.frequencies(members)

    # A larger bag is never better than one inside it, so the best come first from a search by merit.
    waiting: list[tuple[float, float, int, tuple[int, ...]]] = [(-1.0, -float(together[feature]), 1, (own,))]
    bags: list[Bag] = []
    while waiting and len(bags) < most:
        confidence, support, size, bag = heapq.heappop(waiting)
        if size > 1:
            ordered = sorted(bag, key=lambda member: -frequencies[member])
            bags.append(Bag(names[members[ordered]].tolist(), -support / UNIT, -confidence))
        if size < least.size:
            supports = table.T @ table[:, list(bag)].toarray().all(axis=1)
            confidences = supports / np.maximum(frequencies, frequencies[list(bag)].max())
            passing = (supports >= least.support) & (confidences >= least.confidence)
            passing[own] = passing[: max((at + 1 for at in bag if at != own), default=0)] = False
            for at in np.flatnonzero(passing).tolist():
                merit = -float(confidences[at]), -float(supports[at])
                heapq.heappush(waiting, (*merit, size + 1, tuple(sorted((*bag, at)))))
    return bags
