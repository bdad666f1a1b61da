"""Which of a view's tools a trial has been shown, under `retrieve:K` and `search:K`."""

import json
from collections.abc import Iterable

from whichtool.types.settings import Model
from whichtool.types.suite import Case, Step
from whichtool.types.tool import Tool
from whichtool.types.trial import Search
from whichtool.types.view import View
from whichtool.variants.ranking import cache_by_identity, ranking_of
from whichtool.variants.strict import as_sent

SEARCH_TOOL = Tool(
    name="search_tools",
    description=(
        "Find the tools for a task. Most tools are hidden until a search has found them, so "
        "search first whenever the request needs a tool that you do not have yet."
    ),
    parameters={
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "A few words on what the tool should do."}
        },
        "required": ["query"],
    },
)


class VisibleTools:
    """The tools that the model can call in one trial. Each search adds to them.

    `stored` holds the searches of a finished trial. Their results are reused, so that a stored run
    scores the same even if the ranking changes.
    """

    def __init__(
        self, view: View, case: Case, model: Model | None = None, stored: Iterable[Search] = ()
    ) -> None:
        self.whole, self._model = view, model
        self._stored_results = {(search.query, search.by_model): search.found for search in stored}
        self.searches: list[Search] = []
        # A host keeps a tool loaded once it has been used.
        self._visible_names = dict.fromkeys(map(view.shown_name, case.history_tools()))
        self._visible_names |= dict.fromkeys(skill.name for skill in listed_skills(view))
        self.view = self._visible_view()
        """The view with only the tools that are visible so far, in the form that is sent."""
        if view.retrieve:
            query = case.last_user_message
            found = self._stored_results.get((query, False))
            if found is None:
                found = ranking_of(view.tools).best_for_case(case, view.retrieve)
            self._show(Search(query, found))

    def search(self, query: str) -> str:
        """Answer the model's call of the search tool."""
        found = self._stored_results.get((query, True))
        if found is None:
            found = ranking_of(_searchable(self.whole)).best(query, self.whole.search or 0)
        self._show(Search(query, found, by_model=True))
        return f"These tools can now be called: {json.dumps(found)}"

    def hidden_tools(self, step: Step) -> list[str]:
        """The expected tools that are not visible yet, for the answer that needs the fewest."""
        shown = {self.view.written_name(tool.name) for tool in self.view.tools}
        hidden = (
            [call.tool for call in answer if call.tool not in shown] for answer in step.expect
        )
        return min(hidden, key=len)

    def _show(self, search: Search) -> None:
        self.searches.append(search)
        self._visible_names |= dict.fromkeys(search.found)
        self.view = self._visible_view()

    def _visible_view(self) -> View:
        view = self.whole
        if view.hides_tools:
            by_name = _by_name(view.tools)
            tools = (by_name[name] for name in self._visible_names if name in by_name)
            first = (search_tool(view),) if view.search else ()
            view = view.model_copy(update={"tools": (*first, *tools)})
        return as_sent(view, self._model) if self._model else view


def listed_skills(view: View) -> list[Tool]:
    """The skills that are shown from the start in a view that hides its tools."""
    if not view.lists_skills or view.retrieve:
        return []
    return [tool for tool in view.tools if tool.is_skill]


def _searchable(view: View) -> tuple[Tool, ...]:
    return _without_skills(view.tools) if view.lists_skills else view.tools


@cache_by_identity
def _without_skills(tools: tuple[Tool, ...]) -> tuple[Tool, ...]:
    return tuple(tool for tool in tools if not tool.is_skill)


def search_tool(view: View) -> Tool:
    return _search_tool_with_names(_searchable(view)) if view.lists_names else SEARCH_TOOL


@cache_by_identity
def _search_tool_with_names(tools: tuple[Tool, ...]) -> Tool:
    names = ", ".join(tool.name for tool in tools)
    described = f"{SEARCH_TOOL.description} The hidden tools are: {names}."
    return SEARCH_TOOL.model_copy(update={"description": described})


@cache_by_identity
def _by_name(tools: tuple[Tool, ...]) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools}
