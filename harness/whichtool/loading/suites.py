"""Suite files. A suite may come from a stranger: nothing in it runs code or names an endpoint."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from whichtool.loading.expectations import CallReader
from whichtool.loading.history import read_history, result_text, with_own_history
from whichtool.loading.kinds import file_kind
from whichtool.loading.shape import Diagnostics, file_body, fit
from whichtool.loading.steps import read_expectation
from whichtool.loading.tool_format import read_rewrites
from whichtool.loading.tools import ToolCollector
from whichtool.types.base import Json
from whichtool.types.files import CaseEntry, Judging, SuiteFile
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, Toolset
from whichtool.util.document import Document, Where, parse_document, read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import digest, literal


@dataclass(frozen=True)
class _Context:
    doc: Document
    found: Diagnostics
    header: SuiteFile
    tools: dict[str, Tool]
    complete: bool
    left_out: dict[str, Tool]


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
        raise InputError(f"a suite holds plain data only: {error}.") from None
    suite = suite_from(parse_document(text, "suite"), tools, options)
    cases = tuple(case.model_copy(update={"line": None}) for case in suite.cases)
    return suite.model_copy(update={"path": None, "cases": cases})


def suite_from(
    doc: Document,
    tools: Toolset | None = None,
    options: Options = DEFAULT_OPTIONS,
    gone: Collection[str] = (),
) -> Suite:
    """Cases may name the tools in `gone` although the suite lacks them, so that a gate can fail."""
    found = Diagnostics()
    found.add(doc)
    _refuse_other_kinds(doc)
    body = file_body(doc, "cases")
    entries = body["cases"] if isinstance(body.get("cases"), list) else []
    header = fit(SuiteFile, body | {"cases": []} if entries else body, doc, [], found)
    if header and not entries:
        found.errors.append(doc.problem(["cases"], "there are no cases. Add a question."))
    header = header or SuiteFile(cases=[], tools=body.get("tools"))

    gathered = ToolCollector(found)
    if tools is not None:
        found.warnings += tools.warnings
    elif header.tools is not None:
        gathered.add_inline(doc, ["tools"])
        tools = gathered.finish(options)
    tools = tools or Toolset((), {}, {})
    by_name = {tool.name: tool for tool in tools.tools}
    left_out = {d.tool.name: d.tool for d in gathered.drafts if d.tool.name not in by_name}
    if by_name:
        anything = {"type": "object", "additionalProperties": True}
        lost = (name for name in gone if name not in left_out)
        by_name = {name: Tool(name=name, parameters=anything) for name in lost} | by_name
    context = _Context(doc, found, header, by_name, gathered.complete and bool(by_name), left_out)
    cases = [
        case for i, entry in enumerate(entries) if (case := _case(entry, ["cases", i], context))
    ]
    _check_ids(cases, doc, found)
    if not by_name and header.tools is None and any(case.tools is None for case in cases):
        message = "the suite has no `tools`. Name a tool file here, or pass --tools."
        found.errors.append(doc.problem([], message))

    every = left_out | {tool.name: tool for case in cases for tool in case.tools or ()} | by_name
    _check_named_tools(header, [], CallReader(doc, found, every, gathered.complete, "exact"))
    own = read_rewrites(header.rewrites, every, doc, found) if gathered.complete else {}
    found.raise_errors()
    return Suite(
        name=header.name or Path(doc.file).stem,
        description=header.description,
        labelled_by=header.labelled_by,
        tools=tools.tools,
        instructions=tools.instructions,
        cases=tuple(cases),
        rewrites={n: tools.rewrites.get(n, {}) | own.get(n, {}) for n in tools.rewrites | own},
        path=doc.file,
        tool_sources=tuple(dict.fromkeys(gathered.files)),
        origin=tools.origin,
        places=tools.places,
        warnings=tuple(dict.fromkeys(found.warnings)),
    )


def _refuse_other_kinds(doc: Document) -> None:
    kind = file_kind(doc)
    if kind == "eval":
        raise InputError(doc.problem([], "this is an eval file. Name one of its suites."))
    keys = set(doc.data) if isinstance(doc.data, dict) else set()
    if kind == "tools" and "tools" in keys and keys <= {"version", "tools", "rewrites"}:
        message = "this file has tools but no `cases`. `whichtool init` starts a suite for them."
        raise InputError(doc.problem([], message))


def _check_ids(cases: list[Case], doc: Document, found: Diagnostics) -> None:
    first: dict[str, Case] = {}
    for case in cases:
        if first.setdefault(case.id, case) is not case:
            message = (
                f"duplicate id {literal(case.id)}, first used on line {first[case.id].line}. "
                "Give each case its own `id`, or remove one."
            )
            found.errors.append(Problem(message, doc.file, case.line))


def _check_named_tools(entry: Judging, where: Where, reader: CallReader) -> None:
    for name in entry.allow:
        if name not in reader.left_out:
            reader.known(name, [*where, "allow", name])
    for index, name in enumerate(entry.forbid):
        if name in reader.left_out:
            continue
        if reader.known(name, [*where, "forbid", index]) and name in entry.allow:
            reader.error(
                [*where, "forbid", index], f"{name} is both allowed and forbidden. Choose."
            )


def _case(data: Any, where: Where, context: _Context) -> Case | None:
    doc, found, header = context.doc, context.found, context.header
    before = len(found.errors)
    data, origins = with_own_history(data, doc, where, found)
    entry = fit(CaseEntry, data, doc, where, found)
    if entry is None:
        return None
    well_formed, given = len(found.errors) == before, entry.model_fields_set
    inherited = ("system", "strings", "extra_args", "max_steps")
    settings = {key: getattr(entry if key in given else header, key) for key in inherited}

    own, strings = None, settings["strings"]
    reader = CallReader(doc, found, context.tools, context.complete, strings, context.left_out)
    if entry.tools == []:
        own = Toolset((), {}, {})
        reader = CallReader(doc, found, {}, True, strings)
    elif entry.tools is not None:
        gathered = ToolCollector(found)
        gathered.add_inline(doc, [*where, "tools"])
        own = gathered.finish(DEFAULT_OPTIONS)
        reader = CallReader(doc, found, {t.name: t for t in own.tools}, gathered.complete, strings)

    expect, steps = read_expectation(entry, reader, where, well_formed)
    history = (
        read_history(entry.history, reader, [*where, "history"], origins) if well_formed else ()
    )
    if well_formed:
        _check_question(entry, where, reader)
    _check_named_tools(entry, where, reader)
    # With steps, a tool is forbidden at those that do not expect it.
    expected = set() if steps else {call.tool for answer in expect for call in answer}
    for name in expected.intersection(entry.forbid):
        reader.error([*where, "forbid"], f"{name} is both expected and forbidden. Choose.")

    # What a case says about a tool wins over what its suite says.
    banned = [name for name in header.forbid if name not in expected and name not in entry.allow]
    allow = {
        name: result_text(result, doc, [*at, "allow", name])
        for at, source in (([], header), (where, entry))
        for name, result in source.allow.items()
        if name in reader.tools and name not in entry.forbid
    }
    return Case(
        id=entry.id or _derived_id(entry, where),
        question=entry.question,
        expect=expect,
        steps=steps,
        tags=tuple(dict.fromkeys(entry.tags)),
        ordered=entry.ordered,
        own_system="system" in given,
        tools=own.tools if own else None,
        instructions=own.instructions if own else "",
        history=history,
        allow=allow,
        forbid=tuple(dict.fromkeys([*banned, *entry.forbid])),
        line=doc.line(where),
        **settings,
    )


def _check_question(entry: CaseEntry, where: Where, reader: CallReader) -> None:
    ends_with_result = bool(entry.history) and "tool" in entry.history[-1].model_fields_set
    if not entry.question.strip() and not ends_with_result:
        reader.error([*where, "question"], "the case has no `question`. Add the user's message.")


def _derived_id(entry: CaseEntry, where: Where) -> str:
    """From the wording alone, so that it holds when the case moves or its expectation changes."""
    turns = [turn.model_dump(exclude_unset=True) for turn in entry.history]
    question = entry.question.strip()
    if not question and not turns:
        return f"case-{where[-1]}"
    words = "-".join(re.findall(r"\w+", question.lower())[:6])[:40].rstrip("-")
    return f"{words or 'case'}-{digest([question, entry.system, turns])[:6]}"
