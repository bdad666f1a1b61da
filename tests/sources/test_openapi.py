import json

import pytest

from whichtool.loading.tools import load_tools
from whichtool.schemas.validate import schema_faults, violations
from whichtool.sources.formats import read_foreign
from whichtool.types.settings import Options
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def thing(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def body(schema, media="application/json", required=True):
    return {"requestBody": {"required": required, "content": {media: {"schema": schema}}}}


def parameter(name, place, **more):
    return {"name": name, "in": place, "schema": TEXT} | more


def read(operation, shared=(), **schemas):
    paths = {"/pots/{id}": {"parameters": list(shared), "post": operation}, "/ok": {"get": {}}}
    data = {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}
    draft, other = read_foreign(parse_document(json.dumps(data), "api.json"))
    assert (other.tool.name, other.fault) == ("get_ok", None)
    assert not schema_faults(draft.tool.parameters)
    return draft


def accepts(draft, **arguments):
    return not violations(draft.tool.parameters, arguments)


def test_parameters_and_body_fields_become_arguments():
    operation = {
        "operationId": "plant",
        "summary": "Plant a pot.",
        "description": "Not for beds.",
        "tags": ["pots"],
        "parameters": [
            parameter("soil", "query", description="Own."),
            parameter("Accept", "header"),
        ],
    } | body({"allOf": [ref("Seed"), thing(["count"], count={"type": "integer"})]})
    shared = [parameter("id", "path"), parameter("soil", "query", description="Shared.")]
    tool = read(operation, shared, Seed=thing(["kind"], kind=TEXT)).tool
    assert (tool.name, tool.description) == ("plant", "Plant a pot.\n\nNot for beds.")
    assert tool.parameters == thing(
        ["id", "kind", "count"],
        id=TEXT,
        soil=TEXT | {"description": "Own."},
        kind=TEXT,
        count={"type": "integer"},
    )
    assert tool.metadata == {
        "method": "POST",
        "path": "/pots/{id}",
        "in": {"id": "path", "soil": "query", "kind": "body", "count": "body"},
        "tags": ["pots"],
    }


def test_the_keywords_of_3_0_keep_their_meaning():
    pot = thing(
        ["serial", "depth"],
        serial=ref("Serial"),
        depth={"type": "number", "minimum": 0, "exclusiveMinimum": True},
        width={"type": "number", "maximum": 9, "exclusiveMaximum": False},
        glaze=TEXT | {"enum": ["red"], "nullable": True},
    )
    draft = read(body(pot), Serial=TEXT | {"readOnly": True})
    assert accepts(draft, depth=1, width=9, glaze=None)
    assert not accepts(draft, depth=0)
    assert "serial" not in draft.tool.parameters["properties"]


def test_clashing_names_stay_apart():
    parameters = [parameter("id", "path"), parameter("v", "query"), parameter("v", "header")]
    draft = read({"parameters": parameters} | body(thing(id={"type": "integer"})))
    assert list(draft.tool.parameters["properties"]) == ["id", "query_v", "header_v", "body"]
    assert accepts(draft, id="a", body={"id": 1})
    assert len(draft.notes) == 3


def test_an_optional_body_may_be_left_out_but_not_half_given():
    draft = read(body(thing(["kind"], kind=TEXT), required=False))
    assert accepts(draft)
    assert not accepts(draft, body={})


def test_a_recursive_schema_is_checked_at_every_depth():
    draft = read(body(ref("Pot")), Pot=thing(size={"type": "integer"}, inner=ref("Pot")))
    assert accepts(draft, inner={"inner": {"size": 1}})
    assert not accepts(draft, inner={"inner": {"size": "big"}})


def test_references_that_double_at_each_step_stay_small():
    chain = {f"S{n}": thing(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(60)}
    draft = read(body(ref("S0")), S60=TEXT, **chain)
    assert len(json.dumps(draft.tool.parameters)) < 20_000
    assert accepts(draft, a={"b": {}})
    assert not accepts(draft, a={"b": 1})


def test_a_body_that_is_not_json_is_noted():
    draft = read(body(TEXT, "text/csv"))
    assert draft.tool.parameters["required"] == ["body"]
    assert "text/csv" in draft.notes[0]


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (body({"$ref": "other.yaml#/Pot"}), "outside this file"),
        (body(thing(a=ref("Gone"))), "does not exist"),
        (body(ref("Loop")), "a circular reference"),
        (body(thing(**{f"p{n}": {} for n in range(5001)})), "too many"),
        ({"parameters": [{"name": "pot", "in": "body"}]}, "needs a `name`, and `in`"),
        ({"parameters": [{"name": "n", "in": "query", "type": "integer"}]}, "outside `schema`"),
    ],
)
def test_an_unreadable_operation_faults_alone(operation, cause):
    draft = read(operation, Loop=ref("Loop"))
    assert draft.tool.name == "post_pots_id"
    assert cause in draft.fault


@pytest.mark.parametrize(
    ("text", "cause"),
    [("swagger: '2.0'", "swagger 2.0.*Convert"), ("openapi: 3.1.0\nwebhooks: {}", "no operation")],
)
def test_other_documents_are_refused(text, cause):
    with pytest.raises(InputError, match=f"api.yaml:1: .*{cause}"):
        read_foreign(parse_document(text, "api.yaml"))


def pets(**discriminator):
    return {
        "Pet": thing(["kind"], kind=TEXT)
        | {"discriminator": {"propertyName": "kind", **discriminator}},
        "Cat": {"allOf": [ref("Pet"), thing(["lives"], lives={"type": "integer"})]},
        "Lion": {"allOf": [ref("Cat"), thing(["mane"], mane=TEXT)]},
        "Dog": {"allOf": [ref("Pet"), thing(["bark"], bark=TEXT, friend=ref("Pet"))]},
    }


@pytest.mark.parametrize("listed", [False, True], ids=["inherited", "also in oneOf"])
def test_the_subtypes_of_a_discriminator_are_shown_with_the_value_that_selects_each(listed):
    schemas = pets(mapping={"cat": ref("Cat")["$ref"], "dog": "Dog"})
    if listed:
        schemas["Pet"]["oneOf"] = [ref("Cat"), ref("Dog"), ref("Lion")]
    draft = read(body(ref("Pet")), **schemas)
    assert "#/components" not in json.dumps(draft.tool.parameters)
    cat = {"kind": "cat", "lives": 9}
    assert accepts(draft, body=cat)
    assert accepts(draft, body={"kind": "dog", "bark": "loud", "friend": cat})
    assert accepts(draft, body={"kind": "Lion", "lives": 1, "mane": "long"})
    assert not accepts(draft, body={"kind": "dog", "lives": 9})
    assert not accepts(draft, body={"kind": "dog", "bark": "loud", "friend": {"kind": "cat"}})


def test_a_subtype_asked_for_by_name_does_not_bring_its_siblings():
    assert "bark" not in json.dumps(read(body(ref("Cat")), **pets()).tool.parameters)


def test_a_discriminator_never_contradicts_the_values_that_a_schema_allows():
    schemas = pets()
    schemas["Pet"]["properties"]["kind"] = {"enum": ["cat", "dog"]}
    assert accepts(read(body(ref("Pet")), **schemas), body={"kind": "cat", "lives": 9})


def test_subtypes_that_cannot_be_shown_are_a_warning():
    draft = read(body(ref("Pet")), **pets(mapping={"fish": "./fish.yaml"}))
    assert draft.fault is None
    assert "without the subtypes of its `discriminator`" in draft.notes[0]
    assert "fish.yaml" not in json.dumps(draft.tool.parameters)


@pytest.mark.parametrize(
    ("anchor", "again"),
    [
        ({"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
        ({"$dynamicAnchor": "node"}, {"$dynamicRef": "#node"}),
    ],
)
def test_a_recursive_anchor_is_followed(anchor, again):
    tree = thing(["all"], all={"type": "array", "items": {"oneOf": [TEXT, again]}}) | anchor
    draft = read(body(thing(["filter"], filter=ref("Tree"))), Tree=tree)
    assert accepts(draft, filter={"all": ["a", {"all": ["b"]}]})
    assert not accepts(draft, filter={"all": [{"all": [1]}]})


def test_what_version_3_2_adds_is_read():
    form = {"application/x-www-form-urlencoded": {"schema": thing(q=TEXT)}}
    lines = {"application/jsonl": {"$ref": "#/components/mediaTypes/Lines"}}
    item = {
        "query": {"parameters": [{"name": "terms", "in": "querystring", "content": form}]},
        "additionalOperations": {"COPY": {"requestBody": {"content": lines}}},
    }
    components = {"mediaTypes": {"Lines": {"itemSchema": TEXT}}}
    data = {"openapi": "3.2.0", "paths": {"/pots": item}, "components": components}
    query, copy = (draft.tool for draft in read_foreign(parse_document(json.dumps(data), "a.json")))
    assert (query.name, copy.name, copy.metadata["method"]) == ("query_pots", "copy_pots", "COPY")
    assert query.parameters["properties"] == {"terms": thing(q=TEXT)}
    assert copy.parameters["properties"] == {"body": {"type": "array", "items": TEXT}}


def test_many_form_bodies_give_one_warning(write):
    form = body(thing(a=TEXT), "application/x-www-form-urlencoded")
    paths = {f"/p{n}": {"post": form} for n in range(50)}
    source = write("api.json", json.dumps({"openapi": "3.0.0", "paths": paths}))
    [warning] = load_tools([str(source)], Options(exclude=["post_p0"])).warnings
    assert warning.message.startswith('tool "post_p1" takes its body as')
    assert warning.message.endswith("post_p2, post_p3, post_p4 and 45 more.")
