"""Which of a view's tools a trial has been shown, under `retrieve:K` and `search:K`."""

import json
from collections.abc import Iterable

from whichtool.types.settings import Model
from whichtool.types.suite import Case, Step
from whichtool.types.tool import Tool
from whichtool.types.trial import Search
from whichtool.types.view import View
from whichtool.variants.ranking import per_list, ranking_of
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
    """The tools in front of the model in one trial. Each search adds to them.

    `stored` are a finished trial's searches. They stand, so that a run scores the same whatever
    becomes of the ranking.
    """

    def __init__(
        self, view: View, case: Case, model: Model | None = None, stored: Iterable[Search] = ()
    ) -> None:
        self.whole, self._model = view, model
        self._stored = {(each.query, each.by_model): each.found for each in stored}
        self.searches: list[Search] = []
        # A host keeps a tool loaded once it has been used.
        self._names = dict.fromkeys(map(view.shown_name, case.past_tools()))
        self.view = self._shown()
        """With only the tools that are shown so far, in the form that the model gets."""
        if view.retrieve:
            self._find(case.last_words, view.retrieve, by_model=False)

    def search(self, query: str) -> str:
        """The result of the model's call of the search tool."""
        found = self._find(query, self.whole.search or 0, by_model=True)
        return f"These tools can now be called: {json.dumps(found)}"

    def lacks(self, step: Step) -> list[str]:
        """The tools not shown so far, of the answer that lacks the fewest."""
        shown = {self.view.written_name(tool.name) for tool in self.view.tools}
        return min(([c.tool for c in each if c.tool not in shown] for each in step.expect), key=len)

    def _find(self, query: str, count: int, by_model: bool) -> tuple[str, ...]:
        found = self._stored.get((query, by_model))
        if found is None:
            found = ranking_of(self.whole.tools).best(query, count)
        self.searches.append(Search(query, found, by_model))
        self._names |= dict.fromkeys(found)
        self.view = self._shown()
        return found

    def _shown(self) -> View:
        view = self.whole
        if view.hides_tools:
            by_name = _by_name(view.tools)
            tools = (by_name[name] for name in self._names if name in by_name)
            first = (search_tool(view),) if view.search else ()
            view = view.model_copy(update={"tools": (*first, *tools)})
        return as_sent(view, self._model) if self._model else view


def search_tool(view: View) -> Tool:
    return _listing(view.tools) if view.lists_names else SEARCH_TOOL


@per_list
def _listing(tools: tuple[Tool, ...]) -> Tool:
    names = ", ".join(tool.name for tool in tools)
    described = f"{SEARCH_TOOL.description} The hidden tools are: {names}."
    return SEARCH_TOOL.model_copy(update={"description": described})


@per_list
def _by_name(tools: tuple[Tool, ...]) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools}
