"""Telling a renamed tool from one that was replaced."""

import pytest

from judging import tool
from whichtool.loading.renames import find_renames

A, B, X, Y = (tool(name, id="integer") for name in "abxy")


@pytest.mark.parametrize(
    ("old", "new", "same_cases", "renames"),
    [
        ([A], [tool("x", other="string")], [("a", "x")], {"a": "x"}),
        ([A, B], [X, Y], [("a", "y"), ("b", "x"), ("ab", "xy")], {"a": "y", "b": "x"}),
        ([A], [X], [], {"a": "x"}),
        ([A, B], [X, B], [("b", "b")], {}),
        ([A, B], [A.model_copy(update={"name": "x"}), B], [("b", "b")], {"a": "x"}),
        ([A, B], [X, Y], [], {}),
        ([A, B], [X], [("a", "x"), ("a", "x"), ("b", "x")], {}),
        ([tool("a")], [tool("x")], [], {}),
    ],
)
def test_a_rename_needs_evidence_and_one_candidate(old, new, same_cases, renames):
    assert find_renames(old, new, same_cases) == renames
