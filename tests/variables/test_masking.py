from hypothesis import given
from hypothesis import strategies as st

from variables.masking import Masker


@given(st.lists(st.text("ab'", min_size=1, max_size=4), max_size=4), st.text("ab' ", max_size=12))
def test_many_other_secrets_change_nothing(secrets, text):
    assert Masker([*secrets, *map(str, range(1000, 1200))])(text) == Masker(secrets)(text)
