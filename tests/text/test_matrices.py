import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streambayes.text.matrices import distinct, in_pages


@given(
    st.lists(st.integers(-40, 40) | st.integers(-(10**6), 10**6)),
    st.sampled_from([np.int32(0), np.int64(2**60), 0.0, 1e17, -1e49]),
)
def test_distinct_numbers_are_those_of_numpy_however_far_apart(numbers, origin):
    numbers = np.array(numbers, np.int32) + np.array([origin])
    (rising, places), expected = distinct(numbers), np.unique(numbers, return_inverse=True)
    assert rising.dtype == numbers.dtype
    assert [rising.tolist(), places.tolist()] == [each.tolist() for each in expected]


@given(st.lists(st.integers(0, 30)), st.integers(1, 20))
def test_pages_have_every_item_once_and_only_one_of_a_single_item_overflows(sizes, most):
    pages = [sizes[page] for page in in_pages(np.array(sizes, np.int64), most)]
    assert [size for page in pages for size in page] == sizes
    assert all(len(page) == 1 or sum(page) <= most for page in pages)
