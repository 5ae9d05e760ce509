import ledger
from hypothesis import given
from hypothesis import strategies as st


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_split_keeps_the_total(cents, people):
    assert sum(ledger.split(cents, people)) == cents


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_split_is_fair(cents, people):
    shares = ledger.split(cents, people)
    assert max(shares) - min(shares) <= 1


@given(st.integers(-(10**6), 10**6))
def test_show_round_trip(cents):
    assert ledger.parse(ledger.show(cents)) == cents


@given(st.lists(st.integers(0, 10**6)))
def test_mean_is_bounded(amounts):
    assert 0 <= ledger.mean(amounts) <= 10**6
