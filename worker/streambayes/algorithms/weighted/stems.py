"""The counters of stems. Each is the sum of its words' counters, so none is stored."""

from itertools import pairwise

import numpy as np

from streambayes.compiled import Indices, Ints, grown, offsets
from streambayes.model.count_table import Cells
from streambayes.model.sparse_table import SparseTable
from streambayes.text.stemming import NO_STEM, stems_of_names, stems_of_new_words
from streambayes.text.tokens import Tokens, hash_names, script_groups
from streambayes.text.vocabulary import UNKNOWN, HashIndex, Matrix, Vocabulary

_NAMES_AT_ONCE = 20_000
_MOST_WAITING = 500_000


class Lexicon:
    """What the names of a vocabulary's features say: each one's hash, script group and stem."""

    def __init__(self, vocabulary: Vocabulary, stem_length: int) -> None:
        self.vocabulary, self.stem_length = vocabulary, stem_length
        self.hashes, self.groups = np.zeros(0, np.uint64), np.zeros(0, np.int8)
        self.stem_of = np.zeros(0, np.int32)
        """`UNKNOWN` for a feature that has no stem."""
        self.stems = HashIndex()
        self.stem_hashes, self.stem_groups = np.zeros(1, np.uint64), np.zeros(1, np.int8)
        self._read = 0

    def update(self) -> None:
        """Take in the features that the vocabulary has gained. The arrays have room to spare at their ends."""
        names = self.vocabulary.names
        if self._read == len(names):
            return
        self.hashes, self.groups = grown(self.hashes, len(names)), grown(self.groups, len(names))
        self.stem_of = grown(self.stem_of, len(names))
        while page := names[self._read : self._read + _NAMES_AT_ONCE].tolist():
            places, groups = slice(self._read, self._read + len(page)), script_groups(page)
            self.hashes[places], self.groups[places], self.stem_of[places] = hash_names(page), groups, UNKNOWN
            hashes = stems_of_names(page, groups, self.stem_length)
            words = np.flatnonzero(hashes != NO_STEM)
            stems, _ = self.stems.add(hashes[words])
            self.stem_of[self._read + words] = stems
            self.stem_hashes = grown(self.stem_hashes, self.stems.size)
            self.stem_groups = grown(self.stem_groups, self.stems.size)
            self.stem_hashes[stems], self.stem_groups[stems] = hashes[words], groups[words]
            self._read += len(page)

    def matrix(self, tokens: Tokens) -> tuple[Matrix, Ints, Ints]:
        """As `Vocabulary.matrix`, but a new word with a known stem is kept, as the vocabulary's size + its stem.

        Also gives the entries of such words, and for each a token that spells it. Changes nothing.
        """
        vocabulary, size = self.vocabulary, len(self.vocabulary)
        features = vocabulary.index.find(tokens.hashes)
        new, hashes = stems_of_new_words(tokens, features, self.stem_length)
        if len(new):
            stems = self.stems.find(hashes)
            new, stems = new[known := stems != UNKNOWN], stems[known]
        if not len(new):
            return vocabulary.tally(tokens, features, size), new, new
        # Two new words with one stem are two features, so they are told apart until they have been tallied.
        words, firsts = HashIndex(len(new)).add(tokens.hashes[new])
        features[new] = size + words
        matrix = vocabulary.tally(tokens, features, size + len(firsts))
        (entries,) = (matrix.features >= size).nonzero()
        firsts = firsts[matrix.features[entries] - size]
        matrix.features[entries] = size + stems[firsts]
        return matrix, entries, new[firsts]


class StemCounts:
    """Additions wait until they are needed, since they are stored a column at a time."""

    def __init__(self, width: int) -> None:
        self._table = SparseTable()
        self._columns = np.arange(width, dtype=np.int32)
        self._waiting: list[tuple[Indices, Indices, Ints]] = []
        self._waiting_cells = 0

    def add(self, stems: Indices, columns: Indices, thousandths: Ints) -> None:
        """Add to some counters, except where the stem is `UNKNOWN`."""
        if len(kept := (stems != UNKNOWN).nonzero()[0]):
            self._waiting.append((stems[kept], columns[kept], thousandths[kept]))
            self._waiting_cells += len(kept)
        if self._waiting_cells > _MOST_WAITING:
            self._store()

    def cells(self, stems: Indices) -> Cells:
        self._store()
        return Cells(stems, *self._table.gather(stems, self._columns))

    def lengths(self, stems: Indices) -> Ints:
        """How many counters each has."""
        self._store()
        return self._table.lengths(stems)

    def _store(self) -> None:
        if not self._waiting:
            return
        stems, columns, steps = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting, self._waiting_cells = [], 0
        order = columns.astype(np.min_scalar_type(len(self._columns))).argsort(kind="stable")
        for column, (first, end) in enumerate(pairwise(offsets(np.bincount(columns)).tolist())):
            if first < end:
                self._table.store(column, stems[own := order[first:end]], steps[own], add=True)
