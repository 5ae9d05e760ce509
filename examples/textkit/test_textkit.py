import textkit
from hypothesis import given
from hypothesis import strategies as st


@given(st.text(alphabet="abc ", max_size=12), st.integers(0, 8))
def test_truncate_fits(text, width):
    assert len(textkit.truncate(text, width)) <= width


@given(st.text(alphabet="ab12", max_size=4))
def test_pack_round_trip(text):
    assert textkit.unpack(textkit.pack(text)) == text


@given(st.text())
def test_slugify_idempotent(title):
    slug = textkit.slugify(title)
    assert textkit.slugify(slug) == slug
