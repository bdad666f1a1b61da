import pytest

from judging import reply, score
from whichtool.schemas.validate import violations
from whichtool.types.tool import Tool

TEXT = {"type": "string"}
DRAFTS = [
    {},
    {"$id": "https://example.com/tool"},
    {"$id": "tool.json"},
    {"$schema": "http://json-schema.org/draft-07/schema#"},
    {"$schema": "https://json-schema.org/draft/2019-09/schema"},
]


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def thing(closed="additionalProperties", **members):
    return {"type": "object", "properties": members, "required": list(members), closed: False}


def faults(schema, arguments):
    return [(violation.path, violation.code) for violation in violations(schema, arguments)]


@pytest.mark.parametrize("draft", DRAFTS, ids=str)
@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_a_wrong_leaf_deep_in_a_recursive_filter_is_named(keyword, draft):
    parts = {"type": "array", "items": ref("F")}
    kinds = [thing(args=parts, op={"const": op}) for op in ("and", "or", "not")]
    schema = thing(x=ref("F")) | {"$defs": {"F": {keyword: [*kinds, thing(field=TEXT)]}}} | draft

    def nested(leaf):
        for _ in range(40):
            leaf = {"args": [leaf], "op": "or"}
        return {"x": leaf}

    assert faults(schema, nested({"field": "a"})) == []
    wrong = nested({"field": 1})
    assert faults(schema, wrong) == [(("x", *("args", 0) * 40, "field"), "wrong_type")]
    scored = score([Tool(name="f", parameters=schema)], ["f"], reply(("f", wrong)))
    assert scored.failure == "wrong_type"


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_a_chain_of_doubled_references_gives_one_fault(keyword):
    chain = {str(n): {keyword: [ref(n + 1)] * 2} for n in range(60)} | {"60": TEXT}
    schema = thing(x=ref(0)) | {"$defs": chain}
    assert faults(schema, {"x": "a"}) == []
    assert faults(schema, {"x": 1}) == [(("x",), "wrong_type")]


def test_a_reference_to_itself_ends():
    schema = thing(x=ref("A")) | {"$defs": {"A": {"allOf": [ref("A"), TEXT]}}}
    assert [path for path, _ in faults(schema, {"x": 1})] == [("x",)]


def test_what_a_reference_declares_counts_as_evaluated():
    inner = {**ref("A"), "unevaluatedProperties": False}
    schema = thing(x=inner, y=TEXT) | {"$defs": {"A": {"properties": {"a": TEXT}}}}
    assert faults(schema, {"x": {"a": "a"}, "y": 1}) == [(("y",), "wrong_type")]


def test_references_to_the_root_and_to_anchors_are_explained():
    members = {"next": {"$ref": "#"}, "day": {"$ref": "#day"}}
    schema = {"properties": members, "$defs": {"D": {"$anchor": "day", "format": "date"}}}
    assert faults(schema, {"next": {"day": "soon"}}) == [(("next", "day"), "bad_format")]
