"""Recognising a renamed tool, and giving an earlier version the names that are used now.

Once cases and views have today's names, scoring and pairing need to know nothing of the rename.
The model is still shown the earlier name.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product

from whichtool.schemas.walk import properties
from whichtool.types.suite import Answers, Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.view import View

Renames = Mapping[str, str]
"""From a tool's old name to its new one."""


def find_renames(
    old_tools: Iterable[Tool],
    new_tools: Iterable[Tool],
    same_cases: Sequence[tuple[Collection[str], Collection[str]]] = (),
) -> dict[str, str]:
    """Match the tools that were removed with those that were added, one to one.

    `same_cases` has the names that each case expected then and expects now. They are the best
    evidence, as they hold even if the tool's whole definition changed. Next comes an unchanged
    description. Unchanged parameters are enough only if the earlier cases are unknown.
    """
    old, new = ({tool.name: tool for tool in tools} for tools in (old_tools, new_tools))
    removed, added = old.keys() - new.keys(), new.keys() - old.keys()
    moved = Counter(
        pair
        for then, now in same_cases
        for pair in product(removed.intersection(then), added.intersection(now))
    )
    evidence = {}
    for was, now in product(sorted(removed), sorted(added)):
        same_text = bool(old[was].description) and old[was].description == new[now].description
        same_parameters = _parameter_names(old[was]) == _parameter_names(new[now]) != set()
        if moved[was, now] or same_text or (same_parameters and not same_cases):
            same_schema = old[was].parameters == new[now].parameters
            evidence[was, now] = moved[was, now], same_text, same_parameters, same_schema
    renames = {
        was: now
        for (was, now), strength in evidence.items()
        if all(
            strength > other
            for pair, other in evidence.items()
            if (pair[0] == was) != (pair[1] == now)
        )
    }
    # A tool that also took over the cases of another removed tool is a merger of the two.
    mergers = {now for was, now in moved if was not in renames}
    return {was: now for was, now in renames.items() if now not in mergers}


def _parameter_names(tool: Tool) -> set[str]:
    return set(properties(tool.parameters, tool.parameters))


def all_tools(suite: Suite) -> list[Tool]:
    """The suite's tools, and those that its cases bring."""
    return [*suite.tools, *(tool for case in suite.cases for tool in case.tools or ())]


def renamed_names(names: Iterable[str], renames: Renames) -> tuple[str, ...]:
    return tuple(renames.get(name, name) for name in names)


def renamed_tools(tools: Iterable[Tool], renames: Renames) -> tuple[Tool, ...]:
    return tuple(
        tool.model_copy(update={"name": renames[tool.name]}) if tool.name in renames else tool
        for tool in tools
    )


def renamed_case(case: Case, renames: Renames) -> Case:
    """The case with the tools renamed wherever it names them."""

    def answers(expect: Answers) -> Answers:
        return tuple(
            tuple(c.model_copy(update={"tool": renames.get(c.tool, c.tool)}) for c in answer)
            for answer in expect
        )

    history = []
    for message in case.history:
        calls = (c.model_copy(update={"tool": renames.get(c.tool, c.tool)}) for c in message.calls)
        history.append(message.model_copy(update={"calls": tuple(calls)}))
    changes = {
        "expect": answers(case.expect),
        "steps": tuple(s.model_copy(update={"expect": answers(s.expect)}) for s in case.steps),
        "history": tuple(history),
        "allow": {renames.get(name, name): result for name, result in case.allow.items()},
        "forbid": renamed_names(case.forbid, renames),
        "offer": case.offer and renamed_names(case.offer, renames),
        "tools": case.tools and renamed_tools(case.tools, renames),
    }
    return case.model_copy(update=changes)


def renamed_view(view: View, renames: Renames) -> View:
    """A view that shows the same, and maps what it shows to the new names."""
    if not renames:
        return view
    written = {tool.name: view.written_name(tool.name) for tool in view.tools}
    names = {shown: renames.get(name, name) for shown, name in written.items()}
    changes = {
        "names": {shown: name for shown, name in names.items() if shown != name},
        "params": {renames.get(name, name): params for name, params in view.params.items()},
        "cuts": {renames.get(name, name): cuts for name, cuts in view.cuts.items()},
        "new_tools": renamed_names(view.new_tools, renames),
        "case_offers": {
            case_id: offer and renamed_names(offer, renames)
            for case_id, offer in view.case_offers.items()
        },
        "version": view.version and renamed_tools(view.version, renames),
    }
    return view.model_copy(update=changes)
