"""What a model's counters say about a class, a feature and the attributes."""

import difflib
import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streambayes.errors import Misconfigured
from streambayes.model.classes import class_of, spelling_of
from streambayes.model.count_table import UNIT
from streambayes.model.feature_names import COUNT, NOMINAL, NUMBER, attribute_of, candidate_names, readable
from streambayes.model.model import Model
from streambayes.text.characters import fold

_UNSEEN = UNIT / 2
"""The count that the other classes are taken to have beyond their own, so that a ratio to it is finite."""


class FeatureStats(NamedTuple):
    """One feature in one class."""

    feature: str
    class_: str
    count_: float
    probability: float
    """P(feature | class), unsmoothed."""
    share: float
    """The part of the feature's count that is in this class."""


def top_features(model: Model, name: str, most: int) -> list[FeatureStats]:
    """A class's features by p · ln²(p / q), where p is a feature's frequency there, and q that in the rest."""
    column, totals = _column(model, name), _totals(model)
    names = model.counts.vocabulary.names
    ranks: list[tuple[float, str, int]] = []
    for cells in model.counts.all_cells():
        thousandths = cells.thousandths.astype(np.float64)
        own = cells.sums(thousandths * (cells.columns == column))
        p = own / totals[column]
        q = (cells.sums(thousandths) - own + _UNSEEN) / (totals.sum() - totals[column] + UNIT)
        merit = np.log(np.maximum(p / q, 1)) ** 2 * p
        chosen = np.flatnonzero((merit > 0) & (merit >= np.sort(merit)[-most:][0]))
        ranks += ((-merit[at], names[cells.features[at]], cells.features[at]) for at in chosen)
    features = [feature for *_, feature in heapq.nsmallest(most, ranks)]
    spelling = model.counts.class_index.spellings[column]
    return [found for found in _stats(model, features, totals) if found.class_ == spelling]


def occurrences(model: Model, name: str) -> list[FeatureStats]:
    """The counters of a word, a tag or an attribute, largest first. Raises `Misconfigured` if it has none."""
    wanted = set(candidate_names(name))
    features = [
        feature
        for feature, held in enumerate(model.counts.vocabulary.names)
        if held in wanted or (held.startswith((NOMINAL, NUMBER)) and attribute_of(held) == name)
    ]
    found = sorted(_stats(model, features, _totals(model)), key=lambda one: (-one.count_, one))
    if not found:
        raise Misconfigured(f"the model has no word, tag or attribute {name!r}")
    return found


def attributes(model: Model) -> dict[str, bool]:
    """The names that the model's samples have in `features`, each with whether it only ever holds text."""
    nominal = dict.fromkeys(model.settings.scoring.declared_values, True)
    for feature in _of_kinds(model, NOMINAL, NUMBER, COUNT):
        name = attribute_of(feature)
        nominal[name] = nominal.get(name, True) and feature.startswith(NOMINAL)
    return nominal


def lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of names that differ only in letter case, in width or by a last point, and so may be meant as one."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(fold(name).removesuffix("."), name), name) for name in sorted(names))
    return [(one, other) for one, other in pairs if one != other]


def text_values(model: Model) -> list[str]:
    """Each as `attribute=value`."""
    return [name.removeprefix(NOMINAL) for name in _of_kinds(model, NOMINAL)]


def _of_kinds(model: Model, *kinds: str) -> list[str]:
    names = model.counts.vocabulary.names
    chosen: list[str] = names[np.any([np.strings.startswith(names, kind) for kind in kinds], axis=0)].tolist()
    return chosen


def _column(model: Model, name: str) -> int:
    class_index = model.counts.class_index
    columns = class_index.column_of | {class_: column for column, class_ in enumerate(class_index.classes)}
    if (class_ := class_of(spelling_of(name))) not in columns:
        close = "".join(f"; did you mean {c!r}?" for c in difflib.get_close_matches(class_, columns, 1))
        raise Misconfigured(f"the model has no class {name!r}{close}")
    return columns[class_]


def _totals(model: Model) -> np.ndarray:
    """T_c in thousandths, whose sums are exact in any order."""
    totals = np.zeros(len(model.counts.class_index.classes))
    for cells in model.counts.all_cells():
        totals += np.bincount(cells.columns, cells.thousandths, len(totals))
    return totals


def _stats(model: Model, features: list[int], totals: np.ndarray) -> Iterator[FeatureStats]:
    counts, counting = model.counts, model.settings.counting
    cells = counts.cells(np.array(features, np.int32))
    shares = cells.thousandths / cells.spread(cells.sums(cells.thousandths.astype(np.float64)))
    for feature, column, count, share in zip(
        cells.spread(cells.features), cells.columns, cells.counts.tolist(), shares.tolist(), strict=True
    ):
        name = counts.vocabulary.names[feature]
        tabular = counting.name == "mixed" and name.startswith((NOMINAL, NUMBER))
        whole = counts.sizes if tabular or model.algorithm.by_presence else totals / UNIT
        probability = float(count / whole[column])
        yield FeatureStats(
            readable(name, counting), counts.class_index.spellings[column], count, probability, share
        )
