"""Candidates into the pool: their tools read, and logged calls made into expectations."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from whichtool.features.cases.observed import lenient_args
from whichtool.features.cases.pool import Pool
from whichtool.features.cases.readers.found import Candidate, ImportLog, Unusable
from whichtool.features.cases.steps import steps_of
from whichtool.loading.shape import Diagnostics
from whichtool.loading.tools import ToolCollector
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import path_text
from whichtool.scoring.arguments import violation_words
from whichtool.scoring.written_calls import call_in_text
from whichtool.types.base import Json
from whichtool.types.settings import Sources
from whichtool.types.tool import Tool, Toolset, tool_entries
from whichtool.util.document import parse_document
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal
from whichtool.variants.names import legal_names


@dataclass(frozen=True)
class _Offer:
    by_name: dict[str, Tool]
    """Also under the name that a provider would have been sent."""
    text: str = "[]"
    """The tools as a suite lists them, in JSON."""
    fault: str | None = None


def _by_name(tools: tuple[Tool, ...]) -> dict[str, Tool]:
    names = [tool.name for tool in tools]
    return dict(zip([*legal_names(names), *names], tools * 2, strict=True))


def gather(
    candidates: Iterable[Candidate],
    pool: Pool,
    given: Toolset | None,
    options: Sources,
    account: ImportLog,
) -> None:
    """`given` takes the place of the tools that the source has."""
    fixed = _Offer(_by_name(given.tools)) if given else None
    read = lru_cache(maxsize=64)(lambda text: _read_tools(text, options, account))
    any_tools = False
    for found in candidates:
        offer = fixed or (read(json.dumps(found.tools)) if found.tools else _Offer({}))
        any_tools |= found.logged and bool(found.tools)
        try:
            if offer.fault:
                raise Unusable(f"its tools cannot be read: {offer.fault}")
            if found.logged:
                _expect_what_was_logged(found, offer.by_name)
            called = any(step.get("expect") for step in steps_of(found.answer))
            if given and given.instructions:  # they would be sent twice
                found.system = found.system.replace(given.instructions, "").strip()
            pool.add(found, offer.text, bool(found.tools) or called or not found.logged)
        except (Unusable, TypeError) as error:  # a Python literal may hold what JSON cannot
            account.skip(error, found.file, found.line)
    if any_tools and (dropped := pool.drop_toolless()):
        account.left_out += dropped
        account.warn(f"left out for offering no tools: {dropped:,} of the requests.")


def _read_tools(text: str, options: Sources, account: ImportLog) -> _Offer:
    found = Diagnostics()
    gathered = ToolCollector(found)
    with found.collecting():
        gathered.add_inline(parse_document(text, "tools.json"), [])
    for draft in gathered.drafts:
        if draft.fault:
            account.warn(f"the tool {literal(draft.tool.name)} is left out: it {draft.fault}")
    gathered.drafts = [draft for draft in gathered.drafts if not draft.fault]
    gathered.complete = False  # a filter need not match in every request
    tools = gathered.finish(options).tools
    if found.errors:
        return _Offer({}, fault=found.errors[0].message)
    return _Offer(_by_name(tools), json.dumps(tool_entries(tools)))


def _expect_what_was_logged(found: Candidate, tools: dict[str, Tool]) -> None:
    if any(call_in_text(text, list(tools.values())) for text in found.words):
        raise Unusable("the model wrote a call as text.")
    history, steps = found.asked.get("history", []), steps_of(found.answer)
    users = (each.get("user", "") for each in (*history, *steps))
    said = "\n".join([found.asked.get("question", ""), *users])
    for call in (call for turn in (*history, *found.replies) for call in turn.get("calls", ())):
        call["tool"] = tools[call["tool"]].name if call["tool"] in tools else call["tool"]
    for step in steps:
        step["expect"] = [_expected(call, tools, said) for call in step["expect"]]


def _expected(call: Json, tools: dict[str, Tool], said: str) -> Json:
    """Without `tools`, the call is checked once the suite's are known."""
    name, args, schema = call["tool"], call["args"], {}
    if tools:
        if name not in tools:
            raise Unusable(f"{literal(name)} is not among the tools. {did_you_mean(name, tools)}")
        name, schema = tools[name].name, tools[name].parameters
        # Strict mode makes a model send null for an argument that it leaves out.
        faults = violations(schema, args)
        omitted = {f.path[0] for f in faults if f.value is None and len(f.path) == 1}
        args = {key: value for key, value in args.items() if key not in omitted}
        for fault in violations(schema, args) if omitted else faults:
            what = f"{path_text(fault.path) or 'the arguments'}: {violation_words(fault)}"
            raise Unusable(f"the call to {name} is invalid. {what}.")
    return {"tool": name} | ({"args": lenient_args(args, schema, said)} if args else {})
