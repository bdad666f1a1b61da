"""Loading suite files. A suite is untrusted data: nothing in it runs code or names an endpoint."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from whichtool.loading.copies import copied_source
from whichtool.loading.expectations import CallReader
from whichtool.loading.held_out import (
    as_held_out,
    case_count,
    concealed_problems,
    is_held_out_file,
    read_held_out,
)
from whichtool.loading.history import convert_api_history, read_history, result_text
from whichtool.loading.kinds import file_kind
from whichtool.loading.steps import read_expectation
from whichtool.loading.tool_format import read_rewrites
from whichtool.loading.tools import (
    WORKING_TREE,
    ToolCollector,
    names_in_suite_file,
    tool_names,
)
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.types.base import Json
from whichtool.types.files import CaseEntry, CaseSettings, SuiteFile
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.suite import Answers, Case, HeldOutSet, Strings, Suite, offered_names
from whichtool.types.tool import Tool, Toolset
from whichtool.util.document import Document, Where, parse_document, read_document
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.text import digest, listed, literal


@dataclass(frozen=True)
class _Context:
    doc: Document
    diagnostics: Diagnostics
    header: SuiteFile
    tools: dict[str, Tool]
    complete: bool
    """Whether every tool could be read, so that an unknown name is an error."""
    left_out: dict[str, Tool]
    """The tools that `only` or `exclude` removed."""
    named: bool
    """Whether the caller named the tools, which then replace a case's own too."""
    offerable: Collection[str]
    """The names that `offer` may list, which include tools that the named source has dropped."""
    new_tools: tuple[str, ...]


def load_suite(
    source: Path | str | Json,
    tools: Toolset | None = None,
    options: Options = DEFAULT_OPTIONS,
    gone: Collection[str] = (),
) -> Suite:
    if not isinstance(source, dict):
        return suite_from(read_document(source), tools, options, gone)
    try:
        text = json.dumps(to_jsonable_python(source), indent=1, allow_nan=False)
    except ValueError as error:
        raise InputError(f"a suite can contain only JSON data: {error}.") from None
    suite = suite_from(parse_document(text, "suite"), tools, options)
    cases = tuple(case.model_copy(update={"line": None}) for case in suite.cases)
    return suite.model_copy(update={"path": None, "cases": cases})


def suite_from(
    doc: Document,
    tools: Toolset | None = None,
    options: Options = DEFAULT_OPTIONS,
    gone: Collection[str] = (),
    read: Callable[[Path], Document] = WORKING_TREE,
) -> Suite:
    """Cases may name the tools in `gone` although the suite lacks them, so that a gate can fail.

    `read` reads the file of held-out cases, if the options ask for those.
    """
    diagnostics, working = Diagnostics(), case_count(doc)
    _refuse_other_kinds(diagnostics.add(doc))
    held_out = None if options.held_out == "exclude" else read_held_out(doc, read)
    doc = (doc.with_items_of(held_out.doc, "cases") if held_out else doc).redacted()
    header, entries = _header_and_entries(doc, diagnostics)
    collector = ToolCollector(diagnostics)
    known = frozenset[str]()
    if tools is not None:
        diagnostics.warnings += tools.warnings
        known = names_in_suite_file(doc)
    elif header.tools is not None:
        collector.add_inline(doc, ["tools"])
        tools = collector.finish(options)
        copy_of = tools.origin.copy_of or copied_source(collector.files)
        tools = replace(tools, origin=replace(tools.origin, copy_of=copy_of))
    tools = tools or Toolset((), {}, {})
    by_name = {tool.name: tool for tool in tools.tools}
    left_out = {
        draft.tool.name: draft.tool for draft in collector.drafts if draft.tool.name not in by_name
    }
    known = known or frozenset(header.known_tools or by_name | left_out)
    new_tools = tuple(name for name in by_name if name not in known)
    if by_name:
        by_name = _placeholders(name for name in gone if name not in left_out) | by_name
    context = _Context(
        doc,
        diagnostics,
        header,
        by_name,
        collector.complete and bool(by_name),
        left_out,
        named=tools.named,
        offerable={*known, *by_name, *tools.left_out},
        new_tools=new_tools,
    )
    cases = _cases(entries, range(working), context)
    if held_out:
        cases += _held_out_cases(entries, working, held_out.set, context)
    if not by_name and header.tools is None and any(case.tools is None for case in cases):
        message = "the suite has no `tools`. Name a tool file here, or pass --tools."
        diagnostics.errors.append(doc.problem([], message))

    all_tools = (
        left_out | {tool.name: tool for case in cases for tool in case.tools or ()} | by_name
    )
    _check_named_tools(
        header, [], CallReader(doc, diagnostics, all_tools, collector.complete, "exact")
    )
    own = read_rewrites(header.rewrites, all_tools, doc, diagnostics) if collector.complete else {}
    diagnostics.raise_errors()
    _warn_of_unoffered_tools(cases, tools, context)
    return Suite(
        name=header.name or Path(doc.file).stem,
        description=header.description,
        labelled_by=header.labelled_by,
        tools=tools.tools,
        instructions=tools.instructions,
        cases=tuple(cases),
        new_tools=new_tools if any(case.offer for case in cases) else (),
        known_tools=known,
        rewrites={n: tools.rewrites.get(n, {}) | own.get(n, {}) for n in tools.rewrites | own},
        path=doc.file,
        tool_sources=tuple(dict.fromkeys(collector.files)),
        origin=tools.origin,
        places=tools.places,
        warnings=tuple(dict.fromkeys(diagnostics.warnings)),
        has_held_out=header.held_out is not None,
        held_out=held_out.set if held_out else None,
    )


def cases_without_tools(doc: Document) -> list[Case]:
    """A suite's own cases, checked as far as they can be when no tool is read."""
    diagnostics, doc = Diagnostics(), doc.redacted()
    _refuse_other_kinds(diagnostics.add(doc))
    header, entries = _header_and_entries(doc, diagnostics)
    context = _Context(doc, diagnostics, header, {}, False, {}, False, (), ())
    cases = _cases(entries, range(len(entries)), context)
    diagnostics.raise_errors()
    return cases


def _cases(entries: list[Any], indexes: range, context: _Context) -> list[Case]:
    cases = [case for i in indexes if (case := _case(entries[i], ["cases", i], context))]
    _check_ids(cases, context.doc, context.diagnostics)
    return cases


def _held_out_cases(
    entries: list[Any], start: int, held_out: HeldOutSet, context: _Context
) -> list[Case]:
    """The cases from `start` on. Messages about them may quote them, and so are replaced."""
    found, file = Diagnostics(), str(held_out.path)
    cases = _cases(entries, range(start, len(entries)), replace(context, diagnostics=found))
    context.diagnostics.errors += concealed_problems(found.errors, file)
    context.diagnostics.warnings += concealed_problems(found.warnings, file)
    return list(map(as_held_out, cases))


def _header_and_entries(doc: Document, diagnostics: Diagnostics) -> tuple[SuiteFile, list[Any]]:
    """The suite's top-level keys, and its cases as raw data so that each is checked separately."""
    body = file_body(doc, "cases")
    entries = body["cases"] if isinstance(body.get("cases"), list) else []
    header = parse_model(SuiteFile, body | {"cases": []} if entries else body, doc, [], diagnostics)
    if header and not entries:
        diagnostics.errors.append(
            doc.problem(
                ["cases"], "the suite has no cases. Add one with a `question` and an `expect`."
            )
        )
    return header or SuiteFile(cases=[], tools=body.get("tools")), entries


def _warn_of_unoffered_tools(cases: list[Case], tools: Toolset, context: _Context) -> None:
    shared = [case.offer for case in cases if case.tools is None]
    if not shared or None in shared:
        return
    offered = {name for offer in shared for name in offered_names(offer or (), context.new_tools)}
    if unoffered := [tool.name for tool in tools.tools if tool.name not in offered]:
        message = (
            f"no case offers {listed(unoffered, 5)}, so nothing tests it. Add it to an `offer`."
        )
        context.diagnostics.warnings.append(context.doc.problem(["cases"], message))


def _placeholders(names: Iterable[str]) -> dict[str, Tool]:
    """Tools that accept any arguments, for checking the cases that expect a removed tool."""
    anything = {"type": "object", "additionalProperties": True}
    return {name: Tool(name=name, parameters=anything) for name in names}


def _refuse_other_kinds(doc: Document) -> None:
    if is_held_out_file(doc):
        message = (
            "holds held-out cases. To test them, pass the suite that they were split from to "
            "`compare --held-out`."
        )
        raise InputError(Problem(message, doc.file))
    kind = file_kind(doc)
    if kind == "eval":
        raise InputError(
            doc.problem(
                [],
                "this is an eval file, but a suite is needed here. Use one of the files under its "
                "`suites`.",
            )
        )
    keys = set(doc.data) if isinstance(doc.data, dict) else set()
    if kind == "tools" and "tools" in keys and keys <= {"version", "tools", "rewrites"}:
        message = (
            "this file has tools but no `cases`. To create a suite for them, pass the file to "
            "`whichtool init`."
        )
        raise InputError(doc.problem([], message))


def _check_ids(cases: list[Case], doc: Document, diagnostics: Diagnostics) -> None:
    first: dict[str, Case] = {}
    for case in cases:
        if first.setdefault(case.id, case) is not case:
            message = (
                f"duplicate id {literal(case.id)}, first used on line {first[case.id].line}. "
                "Give each case its own `id`, or remove one."
            )
            diagnostics.errors.append(Problem(message, doc.file, case.line))


def _check_named_tools(entry: CaseSettings, where: Where, reader: CallReader) -> None:
    for name in entry.allow:
        if name not in reader.left_out:
            reader.known(name, [*where, "allow", name])
    for index, name in enumerate(entry.forbid):
        if name in reader.left_out:
            continue
        if reader.known(name, [*where, "forbid", index]) and name in entry.allow:
            reader.error(
                [*where, "forbid", index],
                f"{name} is both allowed and forbidden. Remove it from one of the two.",
            )


def _case(data: Any, where: Where, context: _Context) -> Case | None:
    doc, diagnostics, header = context.doc, context.diagnostics, context.header
    errors_before = len(diagnostics.errors)
    data, origins = convert_api_history(data, doc, where, diagnostics)
    entry = parse_model(CaseEntry, data, doc, where, diagnostics)
    if entry is None:
        return None
    well_formed, given = len(diagnostics.errors) == errors_before, entry.model_fields_set
    inherited = ("system", "strings", "extra_args", "max_steps")
    settings = {key: getattr(entry if key in given else header, key) for key in inherited}

    own, reader = _case_tools(entry, where, context, settings["strings"])
    offer = _offer(entry, where, context)
    expect, steps = read_expectation(entry, reader, where, well_formed)
    offered = reader.tools if offer is None else offered_names(offer, context.new_tools)
    for name in dict.fromkeys(call.tool for answer in expect for call in answer):
        if name in reader.tools and name not in offered:
            reader.error(
                [*where, "offer"],
                f"the case expects {name}, but does not offer it. Add it to the case's `offer`.",
            )
    history = (
        read_history(entry.history, reader, [*where, "history"], origins) if well_formed else ()
    )
    if well_formed:
        _check_question(entry, where, reader)
    _check_named_tools(entry, where, reader)
    if entry.extra_calls == "allow" and expect == ((),) and not (entry.forbid or header.forbid):
        message = (
            "the case expects no call but allows any call, so it tests nothing. List a tool under "
            "`forbid`, or remove `extra_calls`."
        )
        reader.error([*where, "extra_calls"], message)
    # What a case says about a tool overrides what its suite says.
    allow = {
        name: result_text(result, doc, [*at, "allow", name])
        for at, source in (([], header), (where, entry))
        for name, result in source.allow.items()
        if name in reader.tools and name in offered and name not in entry.forbid
    }
    return Case(
        id=entry.id or _derived_id(entry, where),
        question=entry.question,
        expect=expect,
        steps=steps,
        tags=tuple(dict.fromkeys(entry.tags)),
        group=entry.group,
        xfail=entry.xfail,
        ordered=entry.ordered,
        extra_calls=entry.extra_calls,
        offer=offer,
        own_system="system" in given,
        tools=own.tools if own else None,
        instructions=own.instructions if own else "",
        history=history,
        allow=allow,
        forbid=_forbidden_tools(entry, header, () if steps else expect, reader, where),
        line=doc.line(where),
        **settings,
    )


def _offer(entry: CaseEntry, where: Where, context: _Context) -> tuple[str, ...] | None:
    """The case's `offer` or, when named tools replace its own tools, the names of those."""
    doc, errors = context.doc, context.diagnostics.errors
    if entry.offer is not None and entry.tools is not None:
        errors.append(
            doc.problem(
                [*where, "offer"], "a case cannot have both `offer` and `tools`. Remove one."
            )
        )
    if entry.offer is not None:
        key, names = "offer", entry.offer
    elif entry.tools and context.named:
        key, names = "tools", tool_names(doc, [*where, "tools"])
    else:
        return None
    for index, name in enumerate(names):
        if context.complete and name not in context.offerable:
            message = f"no tool {literal(name)}. {did_you_mean(name, context.tools)}"
            errors.append(doc.problem([*where, key, index], message))
    if key == "tools" and context.tools.keys().isdisjoint(names):
        message = (
            "the tools that you passed cannot replace this case's own `tools`, because no tool "
            "name is in both. Run the suite with its own tools, or give the case an `offer` "
            "instead."
        )
        errors.append(doc.problem([*where, key], message))
    return tuple(dict.fromkeys(names))


def _case_tools(
    entry: CaseEntry, where: Where, context: _Context, strings: Strings
) -> tuple[Toolset | None, CallReader]:
    """The case's own tools, if it has any, and the reader that checks its calls."""
    doc, diagnostics = context.doc, context.diagnostics
    if entry.tools is None or (entry.tools and context.named):
        return None, CallReader(
            doc, diagnostics, context.tools, context.complete, strings, context.left_out
        )
    if entry.tools == []:
        return Toolset((), {}, {}), CallReader(doc, diagnostics, {}, True, strings)
    collector = ToolCollector(diagnostics)
    collector.add_inline(doc, [*where, "tools"])
    own = collector.finish(DEFAULT_OPTIONS)
    by_name = {tool.name: tool for tool in own.tools}
    return own, CallReader(doc, diagnostics, by_name, collector.complete, strings)


def _forbidden_tools(
    entry: CaseEntry, header: SuiteFile, expect: Answers, reader: CallReader, where: Where
) -> tuple[str, ...]:
    """The case's `forbid`, and the suite's except for tools that the case expects or allows.

    `expect` is empty for a case with steps, where a tool is forbidden at every step that does not
    expect it.
    """
    expected = {call.tool for answer in expect for call in answer}
    for name in expected.intersection(entry.forbid):
        reader.error(
            [*where, "forbid"],
            f"{name} is both expected and forbidden. Remove it from one of the two.",
        )
    inherited = [name for name in header.forbid if name not in expected and name not in entry.allow]
    return tuple(dict.fromkeys([*inherited, *entry.forbid]))


def _check_question(entry: CaseEntry, where: Where, reader: CallReader) -> None:
    ends_with_result = bool(entry.history) and "tool" in entry.history[-1].model_fields_set
    if not entry.question.strip() and not ends_with_result:
        reader.error([*where, "question"], "the case has no `question`. Add the user's message.")


def _derived_id(entry: CaseEntry, where: Where) -> str:
    """An id made from the wording alone, so that moving or relabelling the case keeps it."""
    turns = [turn.model_dump(exclude_unset=True) for turn in entry.history]
    question = entry.question.strip()
    if not question and not turns:
        return f"case-{where[-1]}"
    words = "-".join(re.findall(r"\w+", question.lower())[:6])[:40].rstrip("-")
    return f"{words or 'case'}-{digest([question, entry.system, turns])[:6]}"
