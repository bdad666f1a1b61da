import pytest

from whichtool.util.screen_size import fitting_with_rest

TWO_LINES = "x" * 150


@pytest.mark.parametrize(
    ("texts", "lines", "shown"),
    [
        ([], 0, []),
        (["a", "b"], 2, ["a", "b"]),
        (["a", "b", "c"], 2, ["a", "2 more"]),
        (["a", TWO_LINES], 3, ["a", TWO_LINES]),
        (["a", TWO_LINES, "b"], 3, ["a", "b", "1 more"]),
        (["界" * 60, "a"], 2, ["a", "1 more"]),
        (["a", "b"], -3, ["2 more"]),
    ],
)
def test_what_does_not_fit_is_counted(texts, lines, shown):
    assert fitting_with_rest(texts, lines, "{} more".format) == shown
