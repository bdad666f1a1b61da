import json

import pytest

from whichtool.features.authoring.blame.ablations import parts_of
from whichtool.features.authoring.improve.prompts import read_rewrite
from whichtool.features.authoring.writer import Unusable, json_objects
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import Tool
from whichtool.types.trial import Reply

ANSWER = {"question": "Any {trains} to York?", "call": {"arguments": {"question": "York"}}}


@pytest.mark.parametrize(
    "form",
    [
        "JSON",
        "[JSON]",
        '{"cases": [JSON]}',
        "Sure! Here it is, {as asked}:\n```json\n[\nJSON,\n]\n```\nI hope this helps.",
        '<think>Maybe {"question": "No."}</think>JSON',
        '[JSON, {"question": "And to Hu',
    ],
)
def test_an_answer_is_found_whatever_stands_around_it(form):
    text = form.replace("JSON", json.dumps(ANSWER, indent=1))
    assert json_objects(Reply(text), "question") == [ANSWER]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(" \n"), "empty"),
        (Reply("<think>Hm"), "empty"),
        (Reply('{"question": "Any tr', ending="truncated"), "cut off"),
        (Reply('{"question": "Hi", "n": NaN}'), "malformed"),
        (Reply('{"question": "\\ud83d"}'), "malformed"),
        (Reply('{"a":' * 2000), "malformed"),
        (Reply("I'm sorry, but I can't help with that."), "malformed"),
    ],
)
def test_a_broken_answer_is_refused(reply, reason):
    with pytest.raises(Unusable, match=reason):
        json_objects(reply, "question")


def make_case(number, question, tool="a"):
    return Case(id=str(number), question=question, expect=((ExpectedCall(tool=tool),),))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Use for: my parcel never arrived at all.", "copies"),
        ("Tracks \x1b[2J parcels.", "malformed"),
        (7, "malformed"),
        ("Tracks  PARCELS.", "nothing new"),
        ("Long text. " * 90, "too long"),
    ],
)
def test_a_rewrite_is_refused(text, reason):
    cases = [make_case(0, "My parcel never arrived at all!"), make_case(1, "Where is it")]

    def read(text):
        reply = Reply(json.dumps({"description": text}))
        return read_rewrite(reply, old="Tracks parcels.", tried=[], cases=cases)

    assert (
        read("Finds a parcel.\nUse it if one is late.") == "Finds a parcel.\nUse it if one is late."
    )
    with pytest.raises(Unusable, match=reason):
        read(text)


def test_each_part_is_removed_alone():
    stop = {"properties": {"enum": {"description": "Kind.", "enum": ["bus", "rail"]}}}
    schema = {"type": "object", "properties": {"description": {"type": "array", "items": stop}}}
    tool = Tool(name="t", description="Plans, e.g. by bus. Again. Again.\n\nEnd", parameters=schema)
    parts = parts_of(tool)
    assert [(part.text, part.without.description) for part in parts[:4]] == [
        ("Plans, e.g. by bus.", "Again. Again.\n\nEnd"),
        ("Again.", "Plans, e.g. by bus. Again.\n\nEnd"),
        ("Again.", "Plans, e.g. by bus. Again. End"),
        ("End", "Plans, e.g. by bus. Again. Again."),
    ]
    left = [p.without.parameters["properties"]["description"]["items"] for p in parts[4:]]
    assert [(p.kind, p.parameter) for p in parts[4:]] == [
        ("parameter", "description[].enum"),
        ("enum", "description[].enum"),
    ]
    assert [items["properties"]["enum"] for items in left] == [
        {"enum": ["bus", "rail"]},
        {"description": "Kind.", "type": "string"},
    ]
