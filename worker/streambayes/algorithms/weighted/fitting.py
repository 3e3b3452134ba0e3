"""Fits a refinement on a model's samples. It needs no counters, so the model may change meanwhile."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import sparse

from streambayes.algorithms.weighted import svm
from streambayes.algorithms.weighted.calibration import HeldOut
from streambayes.algorithms.weighted.correction import HASH, WEIGHT, column_type
from streambayes.algorithms.weighted.correction_fit import Corrector
from streambayes.algorithms.weighted.scoring import Weighted
from streambayes.algorithms.weighted.training_set import TrainingSet
from streambayes.compiled import Floats, run_sums
from streambayes.model.classes import Aliases
from streambayes.model.count_table import UNIT
from streambayes.model.refinement import Correction, Refinement, Signature
from streambayes.model.samples import Entry
from streambayes.model.settings import Scoring, Settings
from streambayes.text.matrices import as_sparse, largest
from streambayes.text.vocabulary import UNKNOWN, Matrix

_SCALE_SAMPLES = 2_000
_SIGNATURE, _SIGNATURES = 32, 4_000


def fit(
    entries: Mapping[str, Entry],
    settings: Settings,
    aliases: Aliases,
    go_on: Callable[[], object] = lambda: None,
) -> Refinement | None:
    """The refinement of a `weighted` model's samples, or None if they have fewer than two classes.

    The same entries give the same bytes in any order, and so do just those that `selection.chosen` names.
    Calls `go_on` several times a second, which may raise to end the fit.
    """
    samples = TrainingSet(entries, settings, aliases, go_on)
    if len(samples.classes) < 2:
        return None
    first = np.arange(min(len(samples), _SCALE_SAMPLES))
    _, logs, usable = map(np.concatenate, zip(*samples.scores(first, go_on, exact=True), strict=True))
    held = HeldOut(logs[usable], samples.columns[first[usable]])
    scale = held.scale(Weighted.initial_scale)
    correction = _correction(samples, settings.scoring, scale, go_on) if settings.scoring.refine else None
    return Refinement(scale, len(samples), held.right() / len(first), correction)


def _correction(
    samples: TrainingSet, scoring: Scoring, scale: float, go_on: Callable[[], object]
) -> Correction:
    design, factors = _design(samples, go_on)
    gain, weights, accuracy, held_out = Corrector(samples, design, scale, go_on).fit()
    lengths, kind, most = np.diff(weights.indptr), column_type(len(samples.classes)), np.finfo(WEIGHT).max
    return Correction(
        scoring.stem_length,
        scoring.prior,
        gain,
        accuracy,
        held_out,
        _signatures(samples, go_on),
        hashes=samples.hashes[lengths > 0].astype(HASH).tobytes(),
        lengths=lengths[lengths > 0].astype(kind).tobytes(),
        columns=weights.indices.astype(kind).tobytes(),
        weights=(weights.data * np.repeat(factors / scale, lengths))
        .clip(-most, most)
        .astype(WEIGHT)
        .tobytes(),
    )


def _design(samples: TrainingSet, go_on: Callable[[], object]) -> tuple[svm.Design, Floats]:
    """z_i = x_i · idf_i / a, and idf_i / a. A stem's x is the sum of its words', and the mean of ‖z‖² is 1.

    A feature with no stem has √2 times its idf, which is as if it were its own stem.
    """
    width = len(samples.hashes)
    pages, holders = [], np.zeros(width)
    for _, matrix in samples.pages(np.arange(len(samples))):
        values = matrix._replace(amounts=Weighted.values(matrix).astype(np.float32))
        pages.append(as_sparse(values, samples.features) @ samples.with_stems)
        holders += np.bincount(pages[-1].indices, minlength=width)
        go_on()
    idf = 1 + np.log((1 + len(samples)) / (1 + holders))
    idf[np.flatnonzero(samples.counters.stem_of == UNKNOWN)] *= np.sqrt(2)
    squares = []
    for page in pages:
        page.data *= idf[page.indices]
        squares.append(run_sums(page.indptr.astype(np.int64), np.square(page.data, dtype=np.float64)))
        go_on()
    z, mean = sparse.vstack(pages, format="csr"), np.concatenate(squares).mean()
    z.data /= np.sqrt(mean)
    starts, columns = z.indptr.astype(np.int64), z.indices.astype(np.uint32)
    return svm.Design(starts, columns, z.data, np.concatenate(squares) / mean, width), idf / np.sqrt(mean)


def _signatures(samples: TrainingSet, go_on: Callable[[], object]) -> list[Signature]:
    """For each class, the features with the highest N_ic · q_ic among those that it leads in."""
    held, width = samples.counters, len(samples.classes)
    end = held.starts[samples.features]
    cells = Matrix(held.starts[: samples.features + 1], held.columns[:end], held.thousandths[:end])
    shares = held.shares[:end]
    leads = shares == cells.spread(np.maximum.reduceat(shares, cells.starts[:-1]))
    telling = leads * cells.amounts * shares / cells.spread(cells.sums(shares))
    by_class = as_sparse(cells._replace(amounts=telling), width).tocsc()
    go_on()
    starts = by_class.indptr.astype(np.int64)
    places, sizes = largest(starts, by_class.data, min(max(_SIGNATURES // width, 4), _SIGNATURE))
    owners, ranks = np.nonzero(sizes > 0)
    features = by_class.indices[starts[owners] + places[owners, ranks]]
    thousandths = as_sparse(cells, width)[features, owners]
    masses = np.bincount(owners, thousandths / UNIT, width)
    parts = np.bincount(owners, thousandths / held.totals[held.groups[features], owners], width)
    hashes = [samples.hashes[features[owners == column]].astype(HASH).tobytes() for column in range(width)]
    counts = np.bincount(samples.columns).tolist()
    return list(map(Signature, samples.classes, counts, hashes, masses.tolist(), parts.tolist(), strict=True))
