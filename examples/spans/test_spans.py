import spans
from hypothesis import given
from hypothesis import strategies as st

span = st.tuples(st.integers(0, 20), st.integers(0, 20)).filter(lambda it: it[0] < it[1])


def covered(some):
    return {number for start, end in some for number in range(start, end)}


@given(st.lists(span, max_size=5))
def test_merge_covers_the_same(some):
    assert covered(spans.merge(some)) == covered(some)


@given(span, span)
def test_overlap_matches_sets(a, b):
    assert spans.overlap(a, b) == bool(covered([a]) & covered([b]))
