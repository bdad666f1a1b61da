import enum
import functools
import socket
from pathlib import Path
from typing import Annotated, Literal

import pytest
from langchain_core.tools import BaseTool, InjectedToolArg, Tool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, Field

from whichtool.schemas.validate import violations
from whichtool.types.settings import Options
from whichtool.usercode.live import read_live
from whichtool.usercode.python import read_objects
from whichtool.util.errors import InputError


class Seat(enum.Enum):
    STANDARD = "standard"
    FIRST = "first"


def drafts_from(objects):
    return read_objects(objects).drafts


def only(value):
    (draft,) = drafts_from([value])
    assert draft.fault is None
    return draft.tool


def test_a_function_gives_its_types_defaults_and_docstring():
    async def book(
        origin: "str",
        way: Literal["single", "return"],
        seat: Seat = Seat.FIRST,
        _from: Annotated[int, "The first hour."] = 0,
        schema: int = Field(2, ge=1, description="Travellers."),
        note=None,
    ) -> "NotImported":  # noqa: F821
        """Book a train.

        Not for refunds.

        Args:
            origin: The station.
            seat: The class.

        Returns:
            A ticket.
        """

    found = only(book)
    assert (found.name, found.description) == ("book", "Book a train.\n\nNot for refunds.")
    assert found.parameters["required"] == ["origin", "way"]
    found.parameters["properties"]["seat"].pop("title")
    assert found.parameters["properties"] == {
        "origin": {"type": "string", "description": "The station."},
        "way": {"type": "string", "enum": ["single", "return"]},
        "seat": {
            "type": "string",
            "enum": ["standard", "first"],
            "default": "first",
            "description": "The class.",
        },
        "_from": {"type": "integer", "default": 0, "description": "The first hour."},
        "schema": {"type": "integer", "default": 2, "minimum": 1, "description": "Travellers."},
        "note": {"default": None},
    }


@pytest.mark.parametrize(
    "section",
    ["Parameters\n----------\nn : int\n    How many.", ":param n: How many.\n:return: A sum."],
)
def test_numpy_and_sphinx_docstrings(section):
    def roll(n: int): ...

    roll.__doc__ = f"Roll dice.\n\n{section}"
    assert only(roll).description == "Roll dice."
    assert only(roll).parameters["properties"]["n"]["description"] == "How many."


@pytest.mark.parametrize("opening", ["Roll dice.\n    ", ""])
def test_a_cramped_docstring_keeps_parameters_out_of_the_description(opening):
    def roll(n: float = float("inf"), seed: int = object()): ...

    roll.__doc__ = f"{opening}Args:\n        n: How many.\n    "
    assert only(roll).description == opening.strip()
    assert only(roll).parameters["properties"] == {
        "n": {"type": "number", "description": "How many."},
        "seed": {"type": "integer"},
    }


def test_an_eval_runs_on_todays_code(cli, write, server):
    write("evals/tools.py", "def dig(depth: int):\n    'Dig a hole.'")
    write("evals/s.yaml", {"cases": [{"question": "Dig.", "expect": "dig"}]})
    write("evals/e.yaml", {"suites": ["s.yaml"], "tools": "python:tools.py:dig"})
    assert cli("run", "evals/e.yaml", "-m", "direct/x", "--api-base", server.url).code == 0
    assert [tool["description"] for tool in server.requests[0].tools] == ["Dig a hole."]


def test_bound_parameters_are_not_shown():
    class Shop:
        def find(self, db: socket.socket, sku: str): ...

    found = only(functools.partial(Shop().find, db=None))
    assert (found.name, list(found.parameters["properties"])) == ("find", ["sku"])


def test_a_recursive_model():
    class Folder(BaseModel):
        """Make a folder."""

        name: str = Field(description="Its name.")
        inside: list["Folder"] = []

    found = only(Folder)
    assert (found.name, found.description) == ("Folder", "Make a folder.")
    assert found.parameters["properties"]["name"]["description"] == "Its name."
    assert not violations(found.parameters, {"name": "a", "inside": [{"name": "b"}]})
    assert violations(found.parameters, {"name": "a", "inside": [{"name": 1}]})


def test_langchain_tools_have_the_schema_that_langchain_binds():
    @tool(parse_docstring=True)
    def search(query: str, user: Annotated[str, InjectedToolArg], limit: int = 3):
        """Search the notes.

        Args:
            query: Words to find.
            limit: The most results.
        """

    class Clock(BaseTool):
        name: str = "clock"
        description: str = "The time."

        def _run(self, zone: str): ...

    tools = [search, Clock(), Tool(name="echo", description="Echo.", func=print)]
    found = [draft.tool.model_dump(exclude={"metadata"}) for draft in drafts_from([tools])]
    assert found == [convert_to_openai_tool(item)["function"] for item in tools]
    names = [list(definition["parameters"]["properties"]) for definition in found]
    assert names == [["query", "limit"], ["zone"], ["__arg1"]]


def test_what_cannot_be_a_tool_faults_alone():
    def send(link: socket.socket): ...

    def ping(): ...

    drafts = drafts_from([send, 3, {"type": "function", "function": {"name": "a"}}, {"b": ping}])
    assert "socket" in drafts[0].fault
    assert "not a named function" in drafts[1].fault
    assert [(d.tool.name, d.fault) for d in drafts[2:]] == [("a", None), ("b", None)]


def test_files_and_modules_load_with_their_neighbours(write, capsys):
    write("app/garden/__init__.py", "")
    write("app/garden/kinds.py", "Depth = int")
    code = "from .kinds import Depth\nprint('hello')\ndef dig(depth: 'Depth'): 1/0\nALL = [dig]"
    write("app/garden/tools.py", code)
    for source in ("python:garden/tools.py:ALL", "python:garden.tools:dig"):
        (draft,) = read_live(source, Path("app"), Options()).drafts
        assert draft.tool.parameters["properties"] == {"depth": {"type": "integer"}}
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("source", "code", "cause"),
    [
        ("t.py", "", "python:FILE.py:NAME"),
        ("tt.py:a", "", 'Did you mean "t.py"'),
        ("t.py:TOOL", "TOOLS = []", 'Did you mean "TOOLS"'),
        ("t.py:a", "\n1/0", r"ZeroDivisionError at .*t.py:2"),
        ("t.py:a", "raise SystemExit(0)", "SystemExit"),
        ("t.py:a", "def (", "SyntaxError"),
        ("no_such_module:a", "", "environment"),
    ],
)
def test_a_bad_source_says_why(write, source, code, cause):
    write("t.py", code)
    with pytest.raises(InputError, match=cause):
        read_live(f"python:{source}", Path(), Options())


def test_a_context_that_is_imported_for_type_checking_alone_is_left_out():
    def dig(ctx: "RunContext[Deps]", depth: int, more: "Context | None" = None): ...  # noqa: F821

    assert list(only(dig).parameters["properties"]) == ["depth"]


def test_a_users_own_class_called_context_is_an_argument():
    class Context(BaseModel):
        topic: str

    def ask(context: Context): ...

    assert list(only(ask).parameters["properties"]) == ["context"]
