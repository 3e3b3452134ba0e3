"""The sparse structures against plain dictionaries."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes.algorithms import weight_cache as weights
from streambayes.model.sparse_table import SparseTable
from streambayes.text.vocabulary import Matrix, Vocabulary


@given(st.integers(0, 1000))
def test_the_table_equals_a_dictionary_through_growth_and_removal(seed):
    random, table, plain = np.random.default_rng(seed), SparseTable(), Counter()
    for _ in range(40):
        class_, add = int(random.integers(30)), bool(random.integers(2))
        features, values = random.permutation(100)[:60].astype(np.int32), random.integers(0, 3, 60)
        table.store(class_, features, values, add=add)
        for feature, value in zip(features.tolist(), values.tolist(), strict=True):
            plain[feature, class_] = value + add * plain[feature, class_]
    table.reserve(100)
    starts, columns, counts = table.gather(np.arange(100, dtype=np.int32), np.arange(30, dtype=np.int32))
    cells = zip(np.repeat(range(100), np.diff(starts)).tolist(), columns.tolist(), strict=True)
    assert dict(zip(cells, counts.tolist(), strict=True)) == +plain
    assert (table.mass, table.size) == (plain.total(), len(+plain))


def test_the_table_tells_apart_more_classes_than_two_bytes_can_number():
    table, feature = SparseTable(), np.zeros(1, np.int32)
    table.store(1, feature, np.array([5]), add=True)
    table.store(65_537, feature, np.array([7]), add=True)
    _, columns, counts = table.gather(feature, np.arange(65_538, dtype=np.int32))
    assert (columns.tolist(), counts.tolist()) == ([1, 65_537], [5, 7])


@pytest.mark.parametrize("compact", [False, True])
def test_the_vocabulary_keeps_its_numbers_and_names_as_it_grows(compact):
    vocabulary, names = Vocabulary(compact=compact), [f"tag:{n}" + "球\0" * (n % 99) for n in range(20_000)]
    for end in 10, 3_000, 15_000:
        assert vocabulary.add(names[:end]).tolist() == list(range(end))
    assert vocabulary.find(names).tolist() == [*range(15_000), *[-1] * 5_000]
    assert vocabulary.names[np.arange(15_000)[::-1]].tolist() == names[:15_000][::-1]


@pytest.mark.parametrize("width", [2, 7, 64, 65, 100])
def test_weights_equal_a_matrix_product_however_often_they_are_dropped(width, monkeypatch):
    monkeypatch.setattr(weights, "_MOST_WEIGHTS", 10 * width)
    random = np.random.default_rng(width)
    full = random.random((50, width)) * (random.random((50, width)) < 0.3)

    def derive(features):
        rows, columns = full[features].nonzero()
        starts = np.searchsorted(rows, np.arange(len(features) + 1))
        sparse, own = (
            Matrix(starts, columns.astype(np.int32), full[features][rows, columns]),
            np.arange(len(features)),
        )
        halves = np.full(len(own), 0.5)
        parts = [weights.Part(sparse, own[at], own[at], halves[at]) for at in (own[::2], own, own[1::2])]
        return parts, features % 5 > 0

    table = weights.Weights(width)
    for _ in range(20):
        features, amounts = random.integers(0, 50, 12).astype(np.int32), random.random(12)
        known = table.known(Matrix(np.array([0, 4, 4, 12]), features, amounts), 50, derive)
        wanted = random.integers(0, width, (len(known.features), 2))
        assert (table.at(known.features, wanted) == full[known.features[:, None], wanted]).all()
        terms = full[features] * (amounts * (features % 5 > 0))[:, None]
        assert table.product(known) == pytest.approx(
            np.array([terms[:4].sum(0), [0] * width, terms[4:].sum(0)])
        )


def test_a_feature_that_was_never_stored_has_an_empty_row():
    table, beyond = SparseTable(), np.array([10**6], np.int32)
    assert table.gather(beyond, np.zeros(1, np.int32))[0].tolist() == [0, 0]
    assert table.lengths(2 * beyond).tolist() == [0]
