"""Another version of what is tested: a second tool file, or the files as at a commit."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from whichtool.errors import InputError, Problem, SetupError
from whichtool.files.document import Document, Where
from whichtool.files.reading import beside
from whichtool.importers.addresses import label_of
from whichtool.importers.live import homes, is_live, read_live
from whichtool.loading.expectations import rejections
from whichtool.loading.git import checked_out, commit_of, read_at, tree_of
from whichtool.loading.shape import Findings
from whichtool.loading.tools import DEFAULTS, Gatherer
from whichtool.schemas.walk import accepts_argument
from whichtool.scoring.matchers import unescape
from whichtool.text import literal
from whichtool.types.settings import Sources
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Listing, Origin, Tool, Toolset
from whichtool.wire.untyped import sequence


@dataclass
class Version:
    toolset: Toolset
    own_tools: dict[str, Toolset] = field(default_factory=dict)
    """By case, for those that bring their own."""
    system: str | None = None
    case_systems: dict[str, str] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)


def in_file(suite: Suite, path: Path, options: Sources) -> Version:
    gathered = Gatherer(Findings())
    gathered.add_file(path)
    toolset = _finish(gathered, options)
    return Version(toolset, {case.id: toolset for case in suite.cases if toolset.tools})


def at_commit(suite: Suite, ref: str, options: Sources) -> Version:
    toolset = _tools_at(suite, ref, options)
    doubts = [each for each in toolset.warnings if f"git:{ref} " in each.message]
    version = Version(toolset, warnings=doubts)
    if suite.path is None:
        return version
    try:
        doc = read_at(ref, Path(suite.path))
    except InputError as error:
        if any(case.tools is not None for case in suite.cases):
            raise
        if any(case.system for case in suite.cases):
            message = f"git:{ref} keeps today's system prompt, because: {error}"
            version.warnings.append(Problem(message, suite.path))
        return version
    version.system = _text(doc, ["system"]) or ""
    entries = doc.part(["cases"]).data
    indexes = _same_cases(suite, doc, entries if isinstance(entries, list) else [])
    for case in suite.cases:
        if (index := indexes.get(case.id)) is None:
            if case.own_system:
                message = f"{literal(case.id)} is not in git:{ref}, so it keeps today's prompt."
                version.warnings.append(Problem(message, suite.path, case.line))
            continue
        entry, system = entries[index], _text(doc, ["cases", index, "system"])
        if system is not None or case.own_system:
            version.case_systems[case.id] = version.system if system is None else system
        if entry.get("tools") == []:
            version.own_tools[case.id] = Toolset((), {}, {})
        elif entry.get("tools") is not None:
            gathered = Gatherer(Findings(), partial(read_at, ref))
            gathered.add_inline(doc, ["cases", index, "tools"])
            version.own_tools[case.id] = _finish(gathered, DEFAULTS)
    return version


def _same_cases(suite: Suite, doc: Document, entries: list[Any]) -> dict[str, int]:
    """By case, its index in the suite as it was: by id, or else by what the user says in it."""
    found: dict[str, int] = {}
    unnamed: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        if name := _text(doc, ["cases", index, "id"]):
            found[name] = index
        elif isinstance(entry, dict):
            turns = [turn for turn in sequence(entry.get("history")) if isinstance(turn, dict)]
            said = (t.get("content" if t.get("role") == "user" else "user") for t in turns)
            question = _text(doc, ["cases", index, "question"]) or ""
            unnamed[question, *(str(text) for text in said if text)].append(index)
    # Cases may differ in nothing but their prompts, so those that kept theirs are paired first.
    for same_prompt in (True, False):
        for case in (case for case in suite.cases if case.id not in found):
            said = (message.content for message in case.history if message.role == "user")
            free, own = unnamed[case.question, *said], case.system if case.own_system else None
            fitting = [
                i for i in free if not same_prompt or _text(doc, ["cases", i, "system"]) == own
            ]
            if fitting:
                found[case.id] = fitting[0]
                free.remove(fitting[0])
    return found


def _text(doc: Document, where: Where) -> str | None:
    value = doc.part(where).data
    return value if value is None or isinstance(value, str) else doc.typed(where)


def _finish(gathered: Gatherer, options: Sources) -> Toolset:
    gathered.complete = False  # so a filter that matches nothing in this version is no error
    toolset = gathered.finish(options)
    gathered.found.raise_errors()
    return toolset


def _tools_at(suite: Suite, ref: str, options: Sources) -> Toolset:
    if not suite.tools:
        return Toolset((), {}, {})
    gathered = Gatherer(Findings(), partial(read_at, ref))
    named, base = suite.origin.sources, suite.origin.base
    if not named and not suite.tool_sources:
        raise InputError(
            f"git:{ref} cannot find the code of Python objects. Name it: python:FILE.py:NAME."
        )
    if named and not any(not is_live(each) or any(homes(each, base, options)) for each in named):
        raise InputError(
            f"git:{ref} cannot go back in time at a URL. Name the command that starts the server, "
            "or commit a snapshot (`whichtool import SOURCE --out tools.yaml`) and use that."
        )
    for source in named:
        if is_live(source):
            gathered.add(_live_at(source, suite.origin, ref, options))
        else:
            gathered.add_file(beside(base, source))
    for source in () if named else suite.tool_sources:
        # A suite with tools inline also leads to the files that it names.
        if source == suite.path or suite.path not in suite.tool_sources:
            gathered.add_file(Path(source))
    return _finish(gathered, options)


def _live_at(source: str, origin: Origin, ref: str, options: Sources) -> Listing:
    tree = tree_of([*homes(source, origin.base, options)] or [origin.base])
    if tree is None:
        message = f"git:{ref} needs its code to be in a git repository. Commit it first."
        raise InputError(Problem(message, label_of(source)))
    if (key := (source, f"{ref} {commit_of(tree, ref)}")) not in origin.earlier:
        with checked_out(tree, ref) as checkout:
            try:
                origin.earlier[key] = read_live(source, origin.base, options, checkout)
            except (InputError, SetupError) as error:
                said = str(error).replace(f"{checkout.copy}{os.sep}", "")
                raise InputError(f"at git:{ref}, {said}") from None
    return origin.earlier[key]


def why_unfit(case: Case, written: tuple[Tool, ...], version: tuple[Tool, ...]) -> str | None:
    """Why the case cannot be put to this version as it was meant."""
    now, then = ({tool.name: tool.parameters for tool in tools} for tools in (written, version))
    if absent := sorted({*case.expected_tools(), *case.past_tools()}.difference(then)):
        return f"there is no tool {absent[0]}"
    for call in (call for answer in case.expect for call in answer if call.args):
        args = call.args or {}
        for name in map(unescape, args):
            if not accepts_argument(then[call.tool], name):
                return f"{call.tool} has no argument {name}"
        known = rejections(args, now.get(call.tool, {}), case.strings)
        for fault in rejections(args, then[call.tool], case.strings):
            if fault not in known:
                return f"{call.tool}: {fault[1].removesuffix('.')}"
    return None
