"""The samples of one fit, counted afresh, and scored as if each alone had never been learned."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streambayes.algorithms.weighted.sample_selection import Candidate, chosen, id_hash
from streambayes.algorithms.weighted.scoring import STEM_SHARE, Weighted, prior
from streambayes.algorithms.weighted.stems import Lexicon
from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, in_place, offsets
from streambayes.model.classes import Aliases, class_of, merged
from streambayes.model.count_table import UNIT
from streambayes.model.samples import Entry, Sample
from streambayes.model.settings import Settings
from streambayes.text.characters import SCRIPTS
from streambayes.text.matrices import as_sparse, in_pages, run
from streambayes.text.vocabulary import UNKNOWN, Matrix, Vocabulary

ENTRIES = 8_000_000
"""The most (sample, feature) pairs in a fit."""
FEATURES = 1_500_000
_PAGE_CHARACTERS = 500_000
_PAGE_WORK = 50_000_000
_GROUPS = len(SCRIPTS)


class Counters(NamedTuple):
    """A row for each feature, and then for each stem."""

    starts: Ints
    columns: Indices
    thousandths: Floats
    shares: Floats
    """p for each cell."""
    strengths: Floats
    """ln(1 + V · p / 2) for each cell."""
    sums: Floats
    """For each row, the sums of N, of p and of p · ln p."""
    groups: np.ndarray
    stem_of: Indices
    totals: Floats
    vocabularies: Floats
    entropies: Floats
    """For each group, ln K and ln(K − 1)."""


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
        stem_of = lexicon.stem_of[features]
        (words,) = (stem_of != UNKNOWN).nonzero()
        stems, numbers = _by_first_use(stem_of[words], lexicon.stems.size)
        stem_of[words] = self.features + numbers
        self.hashes = np.concatenate([lexicon.hashes[features], lexicon.stem_hashes[stems]])
        """Of the features, and then of the stems."""
        rows = np.arange(self.features, dtype=np.int32)
        places = np.append(rows, rows[words]), np.append(rows, stem_of[words])
        self.with_stems = sparse.csr_array(
            (np.ones(len(places[0]), np.float32), places), (self.features, len(self.hashes))
        )
        """Multiplying by it appends a column for each stem, which is the sum of its words' columns."""
        groups = np.concatenate([lexicon.groups[features], lexicon.stem_groups[stems]])
        self.counters = self._count(groups, stem_of, go_on)

    def __len__(self) -> int:
        return len(self.columns)

    def pages(self, rows: Ints) -> Iterator[tuple[Ints, Matrix]]:
        """Some samples with their features' amounts, in parts that take a moment to score."""
        width = len(self.classes)
        work = np.diff(self._amounts.indptr)[rows].astype(np.int64) * max(width, 200) + 50 * width
        for page in in_pages(work, _PAGE_WORK):
            own = self._amounts[rows[page]]
            yield rows[page], Matrix(own.indptr.astype(np.int64), own.indices.astype(np.int32), own.data)

    def scores(
        self, rows: Ints, go_on: Callable[[], object], *, left_out: bool = True, exact: bool = False
    ) -> Iterator[tuple[Ints, Floats, Flags]]:
        """In parts: samples, their scores without their own counts, and whether those could be right at all.

        Unless `exact`, V still counts the features that a sample alone has, which spares most logarithms.
        """
        scratch = np.zeros((len(self.hashes), 2)), np.zeros((_GROUPS, 2))
        for page, matrix in self.pages(rows):
            columns, added = self.columns[page], left_out * self._added(page, matrix)
            sums, lengths = np.zeros((len(page), len(self.classes))), np.zeros(len(page))
            _left_out(matrix, added, columns, self.counters, exact, scratch, sums, lengths)
            sizes = np.tile(self.sizes, (len(page), 1))
            sizes[np.arange(len(page)), columns] -= left_out * self.weights[page]
            yield (
                page,
                sums + prior(np.maximum(sizes, 1) / UNIT, self._scoring),
                (lengths > 0) & sizes.all(axis=1),
            )
            go_on()

    def _added(self, page: Ints, matrix: Matrix) -> Floats:
        return Weighted.rounded(matrix.spread(self.weights[page]) * Weighted.values(matrix))

    def _count(self, groups: np.ndarray, stem_of: Indices, go_on: Callable[[], object]) -> Counters:
        width = len(self.classes)
        by_class = sparse.csr_array((width, self.features))
        for page, matrix in self.pages(np.argsort(self.columns, kind="stable")):
            added = as_sparse(matrix._replace(amounts=self._added(page, matrix)), self.features)
            by_class += _pooling(self.columns[page], width) @ added
            go_on()
        counts = (by_class @ self.with_stems).T.tocsr()
        totals = (_pooling(groups[: self.features], _GROUPS) @ counts[: self.features]).toarray(order="C")
        vocabularies = np.bincount(groups[: self.features], minlength=_GROUPS).astype(np.float64)
        go_on()
        cells = Matrix(counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data)
        p = cells.amounts / totals[cells.spread(groups), cells.features]
        strengths = np.log1p(cells.spread(vocabularies[groups]) * p / 2)
        sums = np.stack([cells.sums(each) for each in (cells.amounts, p, p * np.log(p))], 1)
        entropies = np.log(np.maximum(np.count_nonzero(totals, axis=1)[:, None] - [0, 1], 2))
        return Counters(*cells, p, strengths, sums, groups, stem_of, totals, vocabularies, entropies)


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
    """The matrix that adds each row into its target."""
    places = targets.astype(np.int32), np.arange(len(targets), dtype=np.int32)
    return sparse.csr_array((np.ones(len(targets)), places), (size, len(targets)))


@in_place
def _left_out(
    matrix: Matrix,
    added: Floats,
    columns: Ints,
    held: Counters,
    exact: bool,
    scratch: tuple[Floats, Floats],
    scores: Floats,
    lengths: Floats,
) -> None:
    """Fill in `scores`, and L as `lengths`.

    For the sample at hand, the scratch has each row's own count and x · √L, and each group's T and V.
    """
    by_row, by_group = scratch
    for d, column in enumerate(columns):
        for group in range(_GROUPS):
            by_group[group, 0], by_group[group, 1] = held.totals[group, column], held.vocabularies[group]
        for entry in run(matrix.starts, d):
            feature, root = matrix.features[entry], np.sqrt(matrix.amounts[entry])
            by_group[held.groups[feature], 0] -= added[entry]
            by_group[held.groups[feature], 1] -= exact & (held.sums[feature, 0] == added[entry])
            by_row[feature, 0], by_row[feature, 1] = added[entry], root
            stem = held.stem_of[feature]
            if stem != UNKNOWN:
                by_row[feature, 1] *= 1 - STEM_SHARE
                by_row[stem, 0] += added[entry]
                by_row[stem, 1] += STEM_SHARE * root
        for entry in run(matrix.starts, d):
            widest = max(matrix.features[entry], held.stem_of[matrix.features[entry]])
            lengths[d] += matrix.amounts[entry] * (held.sums[widest, 0] > by_row[widest, 0])
        for entry in run(matrix.starts, d):
            for row in matrix.features[entry], held.stem_of[matrix.features[entry]]:
                if row != UNKNOWN and by_row[row, 1]:
                    if held.sums[row, 0] > by_row[row, 0]:
                        value = by_row[row, 1] / np.sqrt(lengths[d])
                        _add_row(scores[d], value, held, row, column, by_row[row, 0], by_group)
                    by_row[row, 0] = by_row[row, 1] = 0


@partial(compiled, inline="always")
def _add_row(
    scores: Floats, value: float, held: Counters, row: int, column: int, own: float, by_group: Floats
) -> None:
    """Add a row's weights, once `own` is taken from one column. Only that column's p changes."""
    group, place = held.groups[row], held.starts[row]
    total, vocabulary = by_group[group, 0], by_group[group, 1]
    for cell in run(held.starts, row):
        place += held.columns[cell] < column
    before = held.thousandths[place] / held.totals[group, column]
    after = (held.thousandths[place] - own) / max(total, 1.0)
    shares = held.sums[row, 1] - before + after
    logs = held.sums[row, 2] - before * np.log(before) + (after * np.log(after) if after else 0.0)
    value *= 1 - (np.log(shares) - logs / shares) / held.entropies[group, 0 if total else 1]
    own_score = scores[column] + value * np.log1p(vocabulary * after / 2)
    if vocabulary == held.vocabularies[group]:
        for cell in run(held.starts, row):
            scores[np.uint32(held.columns[cell])] += value * held.strengths[cell]
    else:
        for cell in run(held.starts, row):
            scores[np.uint32(held.columns[cell])] += value * np.log1p(vocabulary * held.shares[cell] / 2)
    scores[column] = own_score
