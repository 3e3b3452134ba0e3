import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes.model.count_table import CounterBatch
from streambayes.model.model import Model
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting, Settings
from streambayes.records.types import Article
from streambayes.store.feed import BrokenFeed, FeedEntry, joined, pack_names, pack_samples

COUNTERS = CounterBatch(
    {"a": (["x", "y"], np.array([1000, 2000])), "b": (["y"], np.array([1000]))},
    {"a": 1000, "b": 1000},
    {"A": 1, "b": 1},
)
SAMPLES = {"1": Sample(text="x y y", spelling="A", weight=1000), "2": None}
FIELDS = {
    b"parent": b'"before"',
    b"names": pack_names(COUNTERS),
    b"totals": msgpack.packb([[1000, 1000], [1, 1], [1000, 2000], [1000]]),
    b"samples": pack_samples(SAMPLES),
    b"state": msgpack.packb({"token": '"after"'}),
}


def test_an_entry_gives_back_what_was_packed():
    entry = FeedEntry.read(FIELDS)
    assert (entry.parent, entry.token, entry.samples) == ("before", "after", SAMPLES)
    assert (entry.totals.classes, entry.totals.spellings) == (COUNTERS.classes, COUNTERS.spellings)
    assert entry.totals.features["a"][1].tolist() == [1000, 2000]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.sampled_from(list(FIELDS)), st.integers(0, 40), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_entry_is_refused_or_stays_within_bounds(field, at, cut, noise):
    model = Model(Settings(Counting(algorithm="multinomial")))
    model.update(COUNTERS)
    model.scorer()
    try:
        entry = FeedEntry.read(FIELDS | {field: FIELDS[field][:at] + noise + FIELDS[field][at + cut :]})
    except BrokenFeed:
        return
    totals, samples = joined([entry])
    model.update(totals, samples=samples)
    assert model.counts.mass == model.counts.totals().mass
    if model.can_answer:
        assert len(model.classify([Article(text="x y")]).results([1], "m", 3)) == 1
