"""The scale that makes `weighted`'s probabilities mean what they say.

It is fitted on stored samples, each scored as if the model had never learned it. The samples are chosen by a
hash of their ids, so the order in which they came makes no difference.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import xxhash
lazy from scipy.optimize import minimize_scalar

from streambayes.algorithms.weighted.scoring import Weighted
from streambayes.compiled import Floats, Ints
from streambayes.model.classes import class_of
from streambayes.model.model import Model
from streambayes.model.samples import Sample

SAMPLES = 2_000
SLICE = 100
"""The samples to score at once: milliseconds of work, and little memory even with many classes."""
_REACH = math.log(1_000)
"""The scale is sought within a factor of a thousand of where it starts."""


class HeldOut(NamedTuple):
    logs: Floats
    """Samples by columns."""
    columns: Ints
    """The column of each sample's own class."""


def calibrates(model: Model) -> bool:
    return issubclass(model.algorithm, Weighted) and model.can_answer


def id_hash(id_: str) -> int:
    return xxhash.xxh3_64_intdigest(id_.encode())


def chosen(ids: Iterable[str]) -> list[str]:
    """Of the distinct ids of a model's samples, those to fit on."""
    return heapq.nsmallest(SAMPLES, ids, key=id_hash)


def held_out(model: Model, samples: Sequence[Sample]) -> HeldOut:
    """Score stored samples, each with its own counts removed. Only for a model that `calibrates`.

    Left out are those that the model turns out not to hold, and those that it could not get right without
    them: the only sample of a class, or one with no feature that another sample has.
    """
    scorer, column_of = model.scorer(), model.counts.class_index.column_of
    assert isinstance(scorer, Weighted)
    held = [sample for sample in samples if class_of(sample.spelling) in column_of]
    columns = np.array([column_of[class_of(sample.spelling)] for sample in held], np.int64)
    logs, usable = scorer.leave_one_out(held, columns)
    return HeldOut(logs[usable], columns[usable])


def fit(slices: Iterable[HeldOut]) -> float:
    """The s that minimises the summed log loss + 2 · ln²(s / 4). The slices may differ in their classes."""

    margins = [logs - logs[np.arange(len(logs)), columns, None] for logs, columns in slices if len(logs)]
    tops = [margin.max(axis=1, keepdims=True) for margin in margins]

    def loss(stretch: float) -> float:
        scale = Weighted.initial_scale * math.exp(stretch)
        return 2 * stretch**2 + sum(
            float(scale * top.sum() + np.log(np.exp(scale * (margin - top)).sum(axis=1)).sum())
            for margin, top in zip(margins, tops, strict=True)
        )

    stretch = minimize_scalar(loss, bounds=(-_REACH, _REACH), method="bounded").x
    return float(f"{Weighted.initial_scale * math.exp(stretch):.4g}")
