import json

import pytest

from whichtool.sources.formats import read_foreign
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
HEAD = {"name": "weather", "description": "Today's weather."}
PLAIN = HEAD | {"parameters": SCHEMA}
CHAT = {"type": "function", "function": PLAIN}
SPEC = {"toolSpec": HEAD | {"inputSchema": {"json": SCHEMA}}}


def read(data):
    return read_foreign(parse_document(json.dumps(data, indent=1), "tools.json"))


@pytest.mark.parametrize(
    "data",
    [
        [CHAT],
        CHAT,
        PLAIN,
        {"model": "m", "messages": [], "tools": [CHAT]},
        {"model": "m", "tools": [PLAIN]},
        {"functions": [PLAIN]},
        [PLAIN | {"type": "function"}],
        [HEAD | {"input_schema": SCHEMA}],
        [HEAD | {"type": "custom", "input_schema": SCHEMA}],
        {"tools": [HEAD | {"inputSchema": SCHEMA, "annotations": None}]},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [HEAD | {"inputSchema": SCHEMA}]}},
        {"toolConfig": {"tools": [SPEC, {"cachePoint": {"type": "default"}}]}},
        {"tools": [{"functionDeclarations": [PLAIN]}], "toolConfig": {}},
        {"tools": {"function_declarations": [HEAD | {"parameters_json_schema": SCHEMA}]}},
        {"functionDeclarations": [PLAIN]},
    ],
)
def test_every_shape_gives_the_same_tool(data):
    (draft,) = read(data)
    assert (draft.fault, draft.notes) == (None, ())
    assert draft.tool.model_dump() == PLAIN | {"metadata": {}}


@pytest.mark.parametrize(
    "data",
    [
        [PLAIN],
        {"tools": [PLAIN | {"metadata": {"strict": True}}], "rewrites": {}, "version": 1},
        {"tools": [HEAD | {"paramters": SCHEMA}]},
        {"tools": [HEAD | {"arguments": SCHEMA}]},
        {"tools": [HEAD | {"parameters": None} | SCHEMA]},
        {"tools": [{"nmae": "weather"}]},
        {"tool": [PLAIN]},
        {"tools": [PLAIN], "rewrite": {}},
        {"tools": [CHAT], "cases": []},
        [],
        None,
    ],
)
def test_our_own_format_and_typos_in_it_are_left_to_the_loader(data):
    assert read(data) is None


def test_other_keys_are_kept():
    (draft,) = read([{"type": "function", "x": 1, "function": PLAIN | {"strict": True}}])
    assert draft.tool.metadata == {"x": 1, "strict": True}


def test_a_saved_first_page_is_noted():
    (draft,) = read({"tools": [HEAD | {"inputSchema": SCHEMA}], "nextCursor": "2"})
    assert "nextCursor" in draft.notes[0]


def test_an_argument_list_becomes_a_schema():
    arguments = [
        {"name": "org", "type": "string", "desc": "The owner."},
        {"name": "tags", "type": "array", "items": {"type": "string"}, "optional": True},
    ]
    (draft,) = read([HEAD | {"arguments": arguments}])
    assert draft.tool.parameters == {
        "type": "object",
        "properties": {
            "org": {"type": "string", "description": "The owner."},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["org"],
    }


def test_gemini_schemas_become_json_schema():
    properties = {
        "type": {"type": "STRING", "enum": ["STRING"], "nullable": True},
        "floor_list": {
            "type": "ARRAY",
            "min_items": "1",
            "items": {"type": "INTEGER", "enum": ["2"]},
        },
        "nullable": {"anyOf": [{"type": "NUMBER"}], "nullable": True, "format": None},
    }
    (draft,) = read([HEAD | {"parameters": {"type": "OBJECT", "properties": properties}}])
    assert draft.tool.parameters["properties"] == {
        "type": {"type": ["string", "null"], "enum": ["STRING", None]},
        "floor_list": {"type": "array", "minItems": 1, "items": {"type": "integer", "enum": [2]}},
        "nullable": {"anyOf": [{"anyOf": [{"type": "number"}]}, {"type": "null"}]},
    }


@pytest.mark.parametrize(
    ("entry", "name", "cause"),
    [
        ({"type": "web_search"}, "web_search", "built into"),
        ({"type": "bash_20250124", "name": "bash"}, "bash", "built into"),
        ({"google_search": {}}, "google_search", "built into"),
        ({"type": "custom", "name": "sql"}, "sql", "free text"),
        ({"type": "function", "function": None}, "entry-2", "no `name`"),
        ("weather", "entry-2", "mapping"),
        ({"name": "a", "input_shema": SCHEMA}, "a", 'Did you mean "input_schema"'),
        ({"name": "a", "descripton": "A."}, "a", 'Did you mean "description"'),
        ({"name": "a", "args_schema": SCHEMA}, "a", "looks like parameters"),
        ({"name": "a", "arguments": ["city"]}, "a", "looks like parameters"),
        ({"name": "a", "parameters": SCHEMA, "inputSchema": SCHEMA}, "a", "both"),
        ({"name": "a", "inputSchema": []}, "a", "JSON Schema"),
        ({"name": "a", "description": ["A."]}, "a", "not text"),
    ],
)
def test_an_entry_that_cannot_be_read_faults_alone(entry, name, cause):
    good, bad = read([CHAT, entry])
    assert good.fault is None
    assert bad.tool.name == name
    assert cause in bad.fault
    assert bad.line > good.line


@pytest.mark.parametrize(
    "form",
    [
        "{name: f, input_schema: {type: object, properties: {v: SCHEMA}}}",
        "{openapi: 3.0, paths: {/f: {get: {parameters: [{name: v, in: query, schema: SCHEMA}]}}}}",
    ],
)
@pytest.mark.parametrize(("kind", "values"), [("string", ["1.10", "2"]), ("number", [1.1, 2])])
def test_in_yaml_the_values_of_a_string_are_text_as_typed(form, kind, values):
    text = form.replace("SCHEMA", f"{{type: {kind}, enum: [1.10, 2], default: 2, maxLength: 4}}")
    [draft] = read_foreign(parse_document(text, "tools.yaml"))
    expected = {"type": kind, "enum": values, "default": values[1], "maxLength": 4}
    assert draft.tool.parameters["properties"]["v"] == expected


def test_json_with_comments_and_last_commas_keeps_its_text_and_lines():
    text = """// The shop's "tools".
[ /* one,
     so far */
\t{"name": "a", // it's first
   "description": "See http://x/*y*/ //z, ]", "input_schema": {},},
]"""
    (draft,) = read_foreign(parse_document(text, "tools.json"))
    assert (draft.tool.description, draft.line) == ("See http://x/*y*/ //z, ]", 4)
    assert draft.tool.metadata == {}


def test_broken_json_is_not_given_advice_on_yaml():
    with pytest.raises(InputError, match=r"t.json:3: not valid JSON. Expecting ',' delimiter"):
        parse_document('// Ours.\n[{"name": "a"}\n {"name": "b"}]', "t.json")
