"""What one variant shows a model."""

from typing import Literal

from pydantic import Field

from whichtool.types.base import Frozen, Json
from whichtool.types.setup import SetupCommand
from whichtool.types.suite import Case, offered_names, offered_tools
from whichtool.types.tool import Tool

Cut = Literal["name", "description", "schema", "instructions"]


class View(Frozen):
    """Everything in a request except the case, and how shown names map to the suite's names."""

    suite: str
    variant: str
    case_id: str | None = None
    """Set for a case that brings its own tools."""
    tools: tuple[Tool, ...]
    """What is sent, in order unless `shuffled`."""
    names: dict[str, str] = Field(default_factory=dict)
    """Shown name to written name, for the tools that were renamed."""
    params: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By written tool name: shown parameter name to written name, at any depth."""
    new_tools: tuple[str, ...] = ()
    """The written names of the tools that are added to every case's `offer`."""
    case_offers: dict[str, tuple[str, ...] | None] = Field(default_factory=dict)
    """By case, the `offer` that takes the place of its own."""
    version: tuple[Tool, ...] | None = None
    """Another version of the tools (a path or `git:` step), which validity is judged by."""
    commit: str | None = None
    """The ref of a `git:` step. A `python:` model runs as it was there."""
    python_models: dict[str, str] = Field(default_factory=dict)
    """By label, the `python:` models that the eval file named at `commit`."""
    setup: SetupCommand | None = Field(default=None, exclude=True)
    """The command that builds `commit` before such a model runs. It is not stored."""
    distractors: tuple[Tool, ...] = ()
    """The added tools, as written."""
    shuffled: bool = False
    unfit: dict[str, str] = Field(default_factory=dict)
    """The cases that this side cannot express, with why."""
    rewrites: tuple[str, ...] = ()
    """The steps that were rewrites. One may have the name of a built-in step."""
    instructions: str = ""
    """Text that comes with the tools."""
    system: str | None = None
    """The prompt that takes the place of the suite's. None keeps the suite's."""
    system_file: str | None = Field(default=None, exclude=True)
    case_systems: dict[str, str] = Field(default_factory=dict)
    """By case, the prompt that takes the place of its own."""
    request_params: Json = Field(default_factory=dict)
    """Request parameters that override each model's own."""
    strict: bool = False
    """Whether each model gets the tools in its provider's strict form."""
    retrieve: int | None = None
    """How many tools are shown: those that rank best for the conversation."""
    search: int | None = None
    """How many tools each of the model's searches adds."""
    lists_names: bool = False
    """Whether the search tool names the hidden ones."""
    lists_skills: bool = False
    """Whether skills are shown from the start, although tools are hidden until a search."""
    cuts: dict[str, dict[Cut, str]] = Field(default_factory=dict)
    """By written tool name, what a step cut off, in words. The instructions are under `""`."""
    host: str | None = None
    """The MCP host that this view approximates, with the date of that approximation."""
    host_params: tuple[str, ...] = ()
    """Parameters that the host adds to every tool. They are no part of a call when it is scored."""

    @property
    def hides_tools(self) -> bool:
        return bool(self.retrieve or self.search)

    def written_name(self, shown: str) -> str:
        return self.names.get(shown, shown)

    def shown_name(self, written: str) -> str:
        return next((shown for shown, own in self.names.items() if own == written), written)

    def offer_for(self, case: Case) -> tuple[str, ...] | None:
        """The names that narrow this view for the case, or None if it is shown every tool."""
        return None if self.case_id else self.case_offers.get(case.id, case.offer)

    def narrowed(self, offer: tuple[str, ...]) -> "View":
        """This view with only the offered tools, in that order, and the distractors among them."""
        by_name = {self.written_name(tool.name): tool for tool in self.tools}
        tools = [by_name[name] for name in offered_names(offer, self.new_tools) if name in by_name]
        # A distractor keeps its relative position, so that they do not all end up last.
        distractors, size = {tool.name for tool in self.distractors}, len(tools)
        own_before = added = 0
        for name, tool in by_name.items() if distractors else ():
            if name in distractors:
                share = own_before / max(1, len(by_name) - len(distractors))
                tools.insert(round(share * size) + added, tool)
                added += 1
            else:
                own_before += 1
        version = self.version and offered_tools(self.version, offer, self.new_tools)
        return self.model_copy(update={"tools": tuple(tools), "version": version})

    def merged_params(self, own: Json) -> Json:
        """A model's parameters under this view, with `tool_choice` naming tools as shown."""
        params = own | self.request_params
        if isinstance(body := own.get("extra_body"), dict):  # its keys would override ours
            rest = {k: v for k, v in body.items() if k not in self.request_params}
            params["extra_body"] = self.request_params.get("extra_body", rest)
            if body and not params["extra_body"]:
                del params["extra_body"]
        return {k: self._as_shown(v) if k == "tool_choice" else v for k, v in params.items()}

    def _as_shown(self, choice: object) -> object:
        """Each provider's form of `tool_choice` has its tools under `name`, at some depth."""
        if isinstance(choice, list):
            return list(map(self._as_shown, choice))
        if not isinstance(choice, dict):
            return choice
        return {
            k: self.shown_name(v) if k == "name" and isinstance(v, str) else self._as_shown(v)
            for k, v in choice.items()
        }

    def prompt_for(self, case: Case) -> str:
        default = case.system if case.own_system or self.system is None else self.system
        return self.case_systems.get(case.id, default)

    def system_for(self, case: Case) -> str:
        """The whole system message."""
        return "\n\n".join(filter(None, (self.prompt_for(case), self.instructions)))
