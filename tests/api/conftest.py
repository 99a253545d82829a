"""The `api` and `other` fixtures are in the folder above, and their methods in `caller.py`."""

import pytest

SIX_ROWS = [[0, 0], [2, 0], [0, 2], [3, 3], [3, 1], [1, 3]]


@pytest.fixture
def six(api):
    return api.create("six", SIX_ROWS, list("AAABBB"))
