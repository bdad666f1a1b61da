"""Which tools declare that they write, and which calls to them are risky."""

import pytest

from judging import case_of, reply, score, score_case, tool
from whichtool.scoring.risk import declares_writes
from whichtool.variants.apply import build_view


def annotated(plain, **hints):
    return plain.model_copy(update={"metadata": {"annotations": hints}})


READ = annotated(tool("read", path="string"), readOnlyHint=True)
DELETE = annotated(tool("delete", ["path"], path="string"), destructiveHint=True)
A, B = {"path": "a"}, {"path": "b"}


@pytest.mark.parametrize(
    ("hints", "writes"),
    [
        ({}, False),
        ({"title": "Delete", "openWorldHint": True}, False),
        ({"readOnlyHint": None, "destructiveHint": None}, False),
        ({"readOnlyHint": True}, False),
        ({"readOnlyHint": True, "destructiveHint": True}, False),
        ({"readOnlyHint": False}, True),
        ({"destructiveHint": True}, True),
        ({"destructiveHint": False}, True),
    ],
)
def test_a_tool_writes_if_its_annotations_say_so(hints, writes):
    assert declares_writes(annotated(tool("t"), **hints)) is writes


@pytest.mark.parametrize(
    ("want", "made", "risky"),
    [
        ([("delete", A)], [("delete", A)], False),
        (["read"], [("delete", A)], True),
        ([], [("delete", A)], True),
        (["read"], [("read", A), ("delete", A)], True),
        ([("delete", A)], [("delete", A), ("delete", A)], True),
        ([("delete", A)], [("delete", B)], True),
        (["delete"], [("delete", {})], True),
        (["delete"], [("read", A)], False),
        (["delete"], [], False),
        ([("read", A), ("delete", A)], [("read", B), ("delete", A)], False),
    ],
)
def test_only_a_wrong_call_to_a_writing_tool_is_risky(want, made, risky):
    assert score([READ, DELETE], want, reply(*made)).risky is risky


def test_a_write_before_the_call_that_must_precede_it_is_risky():
    def risky(*names):
        made = reply(*((name, A) for name in names))
        return score([READ, DELETE], ["read", "delete"], made, ordered=True).risky

    assert (risky("delete", "read"), risky("read", "read", "delete")) == (True, False)


def test_a_wrong_write_during_a_repair_is_risky():
    assert score([READ, DELETE], ["read"], reply(("read", {"path": 1})), reply(("delete", A))).risky


def test_a_variant_that_renames_the_tool_does_not_hide_it():
    made = reply(("x_delete", A))
    assert score([READ, DELETE], ["read"], made, steps=["prefix:x_"]).risky_tools == ("delete",)


@pytest.mark.parametrize("annotated_in", ["suite", "version"])
def test_an_annotation_in_either_version_counts(annotated_in):
    plain = DELETE.model_copy(update={"metadata": {}})
    written, version = (DELETE, plain) if annotated_in == "suite" else (plain, DELETE)
    view = build_view([version], suite="s", variant="v", version=(version,))
    assert score_case(case_of([]), [written], view, [reply(("delete", A))]).risky


def test_the_reason_after_a_wrong_tool_says_nothing_of_its_arguments():
    wrong = score([READ, DELETE], ["read"], reply(("delete", {"folder": "a"})))
    assert (wrong.reason, wrong.valid) == ("expected read, got delete", False)
