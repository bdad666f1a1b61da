"""Diffs of descriptions and schemas."""

import random

import pytest

from whichtool.comparison.text_diff import tool_changes, word_diff
from whichtool.types.tool import Tool
from whichtool.types.view import View


def marked(spans):
    forms = {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}
    return "".join(forms[span.kind].format(span.text) for span in spans)


def view(properties, name="f", required=(), **more):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return View(suite="s", variant="v", tools=(Tool(name=name, parameters=schema),), **more)


@pytest.mark.parametrize(
    ("before", "after", "diff"),
    [
        ("List trains.", "List all trains.", "List[+ all+] trains."),
        ("Get one thing.", "Get every order.", "Get [-one thing-][+every order+]."),
        ("", "New.", "[+New.+]"),
        ("查询天气", "查询航班", "查询[-天气-][+航班+]"),
    ],
)
def test_words_are_marked_whole(before, after, diff):
    assert marked(word_diff(before, after)) == diff


def test_a_diff_holds_both_texts_exactly():
    rng = random.Random(0)
    for _ in range(300):
        before, after = ("".join(rng.choices("ab ,\n'天", k=rng.randint(0, 20))) for _ in "12")
        spans = word_diff(before, after)
        assert "".join(s.text for s in spans if s.kind != "added") == before
        assert "".join(s.text for s in spans if s.kind != "removed") == after


def test_a_nested_description_is_wording():
    def rows(text):
        return {"rows": {"items": {"properties": {"description": {"description": text}}}}}

    [change] = tool_changes(view(rows("Old text")), view(rows("New text")))
    assert [(t.parameter, marked(t.spans)) for t in change.texts] == [
        ("rows[].description", "[-Old-][+New+] text")
    ]
    assert change.structure == ()


def test_anything_else_is_structure():
    before = {"seat": {"enum": ["a"]}, "description": {"items": {"type": "string"}}}
    after = {"seat": {"default": {"description": "x"}}}
    [change] = tool_changes(view(before), view(after, required=["seat"]))
    assert change.texts == ()
    assert set(change.structure) == {
        'seat: enum ["a"] removed',
        'seat: default {"description": "x"} added',
        "description removed",
        'required ["seat"] added',
    }


def test_renamed_tools_and_parameters_are_matched_by_their_written_names():
    schema = {"type": "string"}
    renames = {"names": {"tool_1": "f"}, "params": {"f": {"arg_1": "city"}}}
    opaque = view({"arg_1": schema}, "tool_1", ["arg_1"], **renames)
    [change] = tool_changes(view({"city": schema}, required=["city"]), opaque)
    assert (change.tool, change.status) == ("f", "changed")
    assert change.structure == (
        'shown as "tool_1", was "f"',
        "parameters are shown under other names",
    )
