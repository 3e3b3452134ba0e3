"""The samples of one fit, counted afresh, and scored as if each alone had never been learned."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streambayes.algorithms.weighted.scoring import STEM_SHARE, Weighted, prior
from streambayes.algorithms.weighted.selection import Candidate, chosen, id_hash
from streambayes.algorithms.weighted.stems import Lexicon
from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, in_place, offsets
from streambayes.model.classes import Aliases, class_of, merged
from streambayes.model.count_table import UNIT, Cells
from streambayes.model.samples import Entry, Sample
from streambayes.model.settings import Settings
from streambayes.text.characters import SCRIPTS
from streambayes.text.matrices import in_pages, run
from streambayes.text.vocabulary import UNKNOWN, Matrix, Vocabulary

ENTRIES = 8_000_000
"""The most (sample, feature) pairs in a fit."""
FEATURES = 1_500_000
_PAGE_CHARACTERS = 500_000
_PAGE_WORK = 50_000_000
_GROUPS = len(SCRIPTS)


class _Counters(NamedTuple):
    """A row for each feature, and then for each stem."""

    starts: Ints
    columns: Indices
    thousandths: Ints
    strengths: Floats
    """ln(1 + V · p / 2) for each cell."""
    shares: Floats
    """p for each cell."""
    sums: Floats
    """For each row, the sums of N, of p and of p · ln p."""
    groups: np.ndarray
    stem_of: Indices
    totals: Floats
    vocabularies: Floats


class TrainingSet:
    """Samples are in order of id hash and features in order of first use, so nothing depends on arrival."""

    def __init__(
        self, entries: Mapping[str, Entry], settings: Settings, aliases: Aliases, go_on: Callable[[], object]
    ) -> None:
        self._scoring = settings.scoring
        lexicon = Lexicon(Vocabulary(compact=True), settings.scoring.stem_length)
        ids, names, weights, amounts = _read(entries, settings, aliases, lexicon, go_on)
        self.classes = sorted(set(names))
        order = np.argsort(np.fromiter(map(id_hash, ids), np.uint64, len(ids)))
        column_of = {name: column for column, name in enumerate(self.classes)}
        self.columns = np.array([column_of[name] for name in names], np.int64)[order]
        self.weights = np.array(weights, np.float64)[order]
        """In thousandths."""
        self.sizes = np.bincount(self.columns, self.weights)
        balance = self.sizes.mean() / self.sizes[self.columns] if self._scoring.prior == "uniform" else 1
        self.importance = balance * self.weights / UNIT
        """How much each sample counts in a loss."""

        amounts, self.features = amounts[order], len(lexicon.vocabulary)
        go_on()
        features, amounts.indices = _by_first_use(amounts.indices, self.features)
        self._amounts, self.entries = amounts, amounts.nnz
        self.stem_of = lexicon.stem_of[features]
        words = self.stem_of != UNKNOWN
        stems, numbers = _by_first_use(self.stem_of[words], lexicon.stems.size)
        self.stem_of[words] = self.features + numbers
        self.hashes = np.concatenate([lexicon.hashes[features], lexicon.stem_hashes[stems]])
        """Of the features, and then of the stems."""
        self._groups = np.concatenate([lexicon.groups[features], lexicon.stem_groups[stems]])
        self._counters = self._count(go_on)

    def __len__(self) -> int:
        return len(self.columns)

    def pages(self, rows: Ints) -> Iterator[tuple[Ints, Matrix]]:
        """Some samples with their features' amounts, in parts that take a moment to score."""
        width = len(self.classes)
        work = np.diff(self._amounts.indptr)[rows].astype(np.int64) * max(width, 200) + 50 * width
        for page in in_pages(work, _PAGE_WORK):
            own = self._amounts[rows[page]]
            yield rows[page], Matrix(own.indptr.astype(np.int64), own.indices.astype(np.int32), own.data)

    def shares(self) -> tuple[Cells, Floats]:
        """The features' counters, and p for each."""
        held, end = self._counters, self._counters.starts[self.features]
        features = np.arange(self.features, dtype=np.int32)
        cells = Cells(features, held.starts[: self.features + 1], held.columns[:end], held.thousandths[:end])
        return cells, held.shares[:end]

    def scores(
        self, rows: Ints, go_on: Callable[[], object], *, left_out: bool = True, exact: bool = False
    ) -> Iterator[tuple[Ints, Floats, Flags]]:
        """In parts: samples, their scores without their own counts, and whether those could be right at all.

        Unless `exact`, V still counts the features that a sample alone has, which spares most logarithms.
        """
        for page, matrix in self.pages(rows):
            columns, added = self.columns[page], left_out * self._added(page, matrix)
            sums, known = _left_out(matrix, added, columns, self._counters, exact)
            sizes = np.tile(self.sizes, (len(page), 1))
            sizes[np.arange(len(page)), columns] -= left_out * self.weights[page]
            yield page, sums + prior(np.maximum(sizes, 1) / UNIT, self._scoring), known & sizes.all(axis=1)
            go_on()

    def _added(self, page: Ints, matrix: Matrix) -> Floats:
        return Weighted.rounded(matrix.spread(self.weights[page]) * Weighted.values(matrix))

    def _count(self, go_on: Callable[[], object]) -> _Counters:
        shape = len(self.hashes), len(self.classes)
        counts = sparse.csr_array(shape, dtype=np.int64)
        for page, matrix in self.pages(np.arange(len(self))):
            places = matrix.features, matrix.spread(self.columns[page].astype(np.int32))
            counts += sparse.csr_array((self._added(page, matrix).astype(np.int64), places), shape)
            go_on()
        totals = (_pooling(self._groups, _GROUPS) @ counts).toarray().astype(np.float64)
        vocabularies = np.bincount(self._groups[: self.features], minlength=_GROUPS).astype(np.float64)
        counts += _pooling(self.stem_of, shape[0]) @ counts[: self.features]
        counts.sort_indices()
        go_on()
        cells = Cells(
            self.stem_of, counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data
        )
        groups = cells.spread(self._groups)
        p = cells.thousandths / totals[groups, cells.columns]
        sums = np.stack([cells.sums(counts.data.astype(float)), cells.sums(p), cells.sums(p * np.log(p))], 1)
        strengths = np.log1p(vocabularies[groups] * p / 2)
        return _Counters(*cells[1:], strengths, p, sums, self._groups, self.stem_of, totals, vocabularies)


def candidate(id_: str, entry: Entry, targets: Mapping[str, str]) -> Candidate:
    """For an entry with a body. `targets` is `merged` of the model's aliases."""
    assert entry.body
    class_ = class_of(spelling := entry.body.sample().spelling)
    return Candidate(
        id_, class_of(targets.get(class_, spelling)), entry.replaced, len(entry.body.packed), entry.time
    )


def _read(
    entries: Mapping[str, Entry],
    settings: Settings,
    aliases: Aliases,
    lexicon: Lexicon,
    go_on: Callable[[], object],
) -> tuple[list[str], list[str], list[int], sparse.csr_array]:
    """The id, class, weight and features of the chosen samples, as far as `ENTRIES` and `FEATURES` allow."""
    targets, classes = merged(aliases), {}

    def candidates() -> Iterator[Candidate]:
        for at, (id_, entry) in enumerate(entries.items()):
            if entry.body:
                yield (found := candidate(id_, entry, targets))
                classes[id_] = found.class_
            if at % 1_000 == 0:
                go_on()

    ids, weights, vocabulary = chosen(candidates()), [], lexicon.vocabulary
    lengths, features, amounts = [np.zeros(0, np.int64)], [np.zeros(0, np.int32)], [np.zeros(0)]
    for samples in _by_size(body.sample() for id_ in ids if (body := entries[id_].body)):
        matrix = vocabulary.matrix(Weighted.tokens(samples, settings.counting), add=True)
        lexicon.update()
        weights += [sample.weight for sample in samples]
        lengths.append(np.diff(matrix.starts))
        features.append(matrix.features.copy())
        amounts.append(matrix.amounts.copy())
        go_on()
        if sum(map(len, features)) > ENTRIES or len(vocabulary) > FEATURES:
            break
    ids = ids[: len(weights)]
    parts = (
        np.concatenate(amounts),
        np.concatenate(features),
        offsets(np.concatenate(lengths)).astype(np.int32),
    )
    return ids, [classes[id_] for id_ in ids], weights, sparse.csr_array(parts, (len(ids), len(vocabulary)))


def _by_size(samples: Iterator[Sample]) -> Iterator[list[Sample]]:
    page, size = [], 0
    for sample in samples:
        page.append(sample)
        size += 20 + len(sample.text or "") + 10 * (len(sample.tags or ()) + len(sample.features or ()))
        if size > _PAGE_CHARACTERS:
            yield page
            page, size = [], 0
    if page:
        yield page


def _by_first_use(numbers: Indices, size: int) -> tuple[Ints, Indices]:
    """All numbers below `size` in order of first use, and each number's place in that order."""
    firsts = np.full(size, len(numbers), np.int32)
    np.minimum.at(firsts, numbers, np.arange(len(numbers), dtype=np.int32))
    order = np.argsort(firsts)
    return order, np.argsort(order).astype(np.int32)[numbers]


def _pooling(targets: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that adds each row into its target, unless that is `UNKNOWN`."""
    rows = np.flatnonzero(targets != UNKNOWN)
    return sparse.csr_array((np.ones(len(rows), np.int64), (targets[rows], rows)), (size, len(targets)))


@compiled
def _left_out(
    matrix: Matrix, added: Floats, columns: Ints, held: _Counters, exact: bool
) -> tuple[Floats, Flags]:
    scores, lengths = np.zeros((len(columns), held.totals.shape[1])), np.zeros(len(columns))
    own, values = np.zeros(len(held.groups)), np.zeros(len(held.groups))  # by row, for one sample
    all_classes = (held.totals > 0).sum(axis=1)
    for d, column in enumerate(columns):
        totals, vocabularies = held.totals[:, column].copy(), held.vocabularies.copy()
        for entry in run(matrix.starts, d):
            feature = matrix.features[entry]
            totals[held.groups[feature]] -= added[entry]
            vocabularies[held.groups[feature]] -= exact and held.sums[feature, 0] == added[entry]
            for row in feature, held.stem_of[feature]:
                if row != UNKNOWN:
                    own[row] += added[entry]
        for entry in run(matrix.starts, d):
            feature, root = matrix.features[entry], np.sqrt(matrix.amounts[entry])
            stem = held.stem_of[feature]
            widest, share = (feature, 0.0) if stem == UNKNOWN else (stem, STEM_SHARE)
            values[feature] += (1 - share) * root
            values[widest] += share * root
            lengths[d] += matrix.amounts[entry] * (held.sums[widest, 0] > own[widest])
        for entry in run(matrix.starts, d):
            for row in matrix.features[entry], held.stem_of[matrix.features[entry]]:
                if row != UNKNOWN and values[row]:
                    group = held.groups[row]
                    if held.sums[row, 0] > own[row]:
                        classes, value = (
                            all_classes[group] - (totals[group] == 0),
                            values[row] / np.sqrt(lengths[d]),
                        )
                        _add_row(
                            scores[d],
                            value,
                            held,
                            row,
                            column,
                            own[row],
                            totals[group],
                            vocabularies[group],
                            classes,
                        )
                    own[row] = values[row] = 0
    return scores, lengths > 0


@in_place
def _add_row(
    scores: Floats,
    value: float,
    held: _Counters,
    row: int,
    column: int,
    own: float,
    total: float,
    vocabulary: float,
    classes: int,
) -> None:
    """Add a row's weights, once `own` is taken from one column. Only that column's p changes."""
    place = held.starts[row]
    while held.columns[place] != column:
        place += 1
    before, after = held.shares[place], (held.thousandths[place] - own) / max(total, 1)
    shares = held.sums[row, 1] - before + after
    logs = held.sums[row, 2] - before * np.log(before) + (after * np.log(after) if after else 0)
    value *= 1 - (np.log(shares) - logs / shares) / np.log(max(classes, 2))
    own_score = scores[column] + value * np.log1p(vocabulary * after / 2)
    if vocabulary == held.vocabularies[held.groups[row]]:
        for cell in run(held.starts, row):
            scores[np.uint32(held.columns[cell])] += value * held.strengths[cell]
    else:
        for cell in run(held.starts, row):
            scores[np.uint32(held.columns[cell])] += value * np.log1p(vocabulary * held.shares[cell] / 2)
    scores[column] = own_score
