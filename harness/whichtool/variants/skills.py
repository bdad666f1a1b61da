"""How skills reach a model: as a catalogue in the description of one tool, `activate_skill`.

Everywhere else a skill is a tool without parameters. `with_skill_catalogue` turns skills into that
one tool when a request is built, and `check_call` turns a call of it into a call of the skill.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from html import escape

from whichtool.types.base import Json
from whichtool.types.tool import StrictTool, Tool
from whichtool.types.view import View

ACTIVATE_SKILL = "activate_skill"
SKILL_ARGUMENT = "name"

_INSTRUCTIONS = (
    "Load the instructions of a skill. If a skill below is meant for the user's request, call this "
    "tool with its name before you answer. If none is, do not call it."
)


def with_skill_catalogue(tools: Sequence[Tool]) -> tuple[Tool, ...]:
    """The tools of a request. `activate_skill` takes the place of the first skill."""
    skills = [tool for tool in tools if tool.is_skill]
    if not skills:
        return tuple(tools)
    entries = tuple((skill.name, skill.description) for skill in skills)
    others = [tool for tool in tools if not tool.is_skill]
    others.insert(tools.index(skills[0]), _activation_tool(entries, skills[0].strict))
    return tuple(others)


def view_with_skill_catalogue(view: View) -> View:
    return view.model_copy(update={"tools": with_skill_catalogue(view.tools)})


def activated_skill(name: str, args: Json | None, tools: Mapping[str, Tool]) -> Tool | None:
    """The skill that a logged or written call loads, if it is a call of `activate_skill`."""
    skill = tools.get(str((args or {}).get(SKILL_ARGUMENT))) if name == ACTIVATE_SKILL else None
    return skill if skill and skill.is_skill else None


@lru_cache(maxsize=64)
def _activation_tool(entries: tuple[tuple[str, str], ...], strict: bool) -> Tool:
    listing = "".join(
        f"<skill><name>{escape(name, quote=False)}</name>"
        f"<description>{escape(description, quote=False)}</description></skill>\n"
        for name, description in entries
    )
    tool = Tool(
        name=ACTIVATE_SKILL,
        description=f"{_INSTRUCTIONS}\n\n<available_skills>\n{listing}</available_skills>",
        parameters={
            "type": "object",
            "properties": {
                SKILL_ARGUMENT: {"type": "string", "enum": [name for name, _ in entries]}
            },
            "required": [SKILL_ARGUMENT],
        },
    )
    if not strict:
        return tool
    closed = tool.parameters | {"additionalProperties": False}
    return StrictTool(
        name=tool.name, description=tool.description, parameters=closed, null_is_omitted=False
    )
