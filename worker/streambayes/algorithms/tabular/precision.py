"""Fitting a model of measurements to its file, and finding the columns that are rounded too coarsely."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from streambayes.algorithms.tabular.attribute_values import MOST_STEPS
from streambayes.algorithms.tabular.base import Tabular
from streambayes.algorithms.tabular.histogram import ValueHistogram
from streambayes.model.algorithm import algorithm_for
from streambayes.model.feature_names import NUMBER
from streambayes.model.model import Model
from streambayes.model.settings import Counting, Settings
from streambayes.records.types import Document

_FEWEST_STEPS = 10
"""A column whose range is shorter has collapsed."""
_FINEST = 1e-300


def measures(counting: Counting) -> bool:
    """Whether numbers in `features` are measurements under these settings."""
    return issubclass(algorithm_for(counting), Tabular) and not (
        counting.term_weights and counting.name == "binned"
    )


def with_precisions(settings: Settings, documents: Iterable[Document]) -> Settings:
    """The settings for a new model of these documents. A precision that is set for an attribute stays.

    The documents need not be checked, and are not read if there is nothing to derive.
    """
    counting = settings.counting
    if counting.derive_precision == "never" or not measures(counting):
        return settings
    columns: defaultdict[str, set[float]] = defaultdict(set)
    for document in documents:
        for name, value in (document.features or {}).items():
            if isinstance(value, float) and abs(value) < MOST_STEPS * counting.precision:
                columns[name].add(value)
    derived = {
        name: max(precision, _FINEST)
        for name, values in columns.items()
        if len(values) > 1 and (precision := _precision(values, counting)) != counting.precision
    }
    precisions = derived | counting.attribute_precision
    return replace(settings, counting=replace(counting, attribute_precision=precisions))


def with_declared(settings: Settings, nominal: Mapping[str, Sequence[str]]) -> Settings:
    """The settings with the values that a schema declares. Those that are declared already stay.

    Declared classes are not needed: their number divides every prior alike.
    """
    if not issubclass(algorithm_for(settings.counting), Tabular):
        return settings
    declared = {name: tuple(values) for name, values in nominal.items()} | settings.scoring.declared_values
    return replace(settings, scoring=replace(settings.scoring, declared_values=declared))


def collapsed_columns(model: Model, margin: int = 0) -> dict[str, float]:
    """The attributes whose rounded values span fewer than ten steps and the margin, each with its precision.

    The counters cannot tell a constant column from one that has collapsed to a single step, so both are named.
    """
    counting = model.settings.counting
    if not measures(counting):
        return {}
    histogram = ValueHistogram(model.counts, NUMBER)
    names = sorted(histogram.attributes)
    bars = histogram.bars(names)
    return {
        name: counting.precision_of(name)
        for name, (first, end) in zip(names, pairwise(bars.starts.tolist()), strict=True)
        if first < end and bars.steps[end - 1] - bars.steps[first] < _FEWEST_STEPS + margin
    }


def _precision(values: set[float], counting: Counting) -> float:
    if counting.derive_precision == "mean-gap":
        # A running sum, as in Weka: its last bit decides which way a value between two steps is rounded.
        return float(np.cumsum(np.diff(sorted(values)))[-1]) / (len(values) - 1)
    span = max(values) - min(values)
    if span >= _FEWEST_STEPS * counting.precision:
        return counting.precision
    return float(f"1e{math.floor(math.log10(span)) - 2}")  # from 100 to 1,000 steps
