"""Another version of what is tested: a second tool file, or the files as at a commit."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from whichtool.loading.expectations import rejections
from whichtool.loading.git import checked_out, commit_of, read_at, tree_of
from whichtool.loading.history import with_own_history
from whichtool.loading.shape import Diagnostics, file_body, fit
from whichtool.loading.tool_format import read_rewrites
from whichtool.loading.tools import ToolCollector
from whichtool.schemas.walk import accepts_argument
from whichtool.scoring.matchers import unescape
from whichtool.types.files import CaseEntry, EvalFile, SuiteFile
from whichtool.types.settings import DEFAULT_OPTIONS, Sources
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Listing, Origin, Tool, Toolset
from whichtool.usercode.addresses import label_of
from whichtool.usercode.live import homes, is_live, read_live
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem, SetupError
from whichtool.util.reading import resolve_from
from whichtool.util.text import literal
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
    gathered = ToolCollector(Diagnostics())
    gathered.add_file(path)
    toolset = _finish(gathered, options)
    return Version(toolset, {case.id: toolset for case in suite.cases if toolset.tools})


def at_commit(suite: Suite, ref: str, options: Sources) -> Version:
    doc, header, warnings = None, None, []
    try:
        if suite.path:
            doc = read_at(ref, Path(suite.path))
            header = fit(SuiteFile, file_body(doc, "cases") | {"cases": []}, doc, [], Diagnostics())
    except InputError as error:
        if any(case.tools is not None for case in suite.cases):
            raise
        if any(case.system for case in suite.cases):
            message = f"git:{ref} keeps today's system prompt, because: {error}"
            warnings.append(Problem(message, suite.path))
    toolset = _tools_at(suite, ref, options, doc if header and header.tools else None)
    warnings += (each for each in toolset.warnings if f"git:{ref} " in each.message)
    if doc is None or header is None:
        return Version(toolset, warnings=warnings)
    own = read_rewrites(header.rewrites, {t.name: t for t in toolset.tools}, doc, Diagnostics())
    rewrites = toolset.rewrites | {n: toolset.rewrites.get(n, {}) | own[n] for n in own}
    version = Version(replace(toolset, rewrites=rewrites), system=header.system, warnings=warnings)
    entries = _entries(doc)
    indexes = _same_cases(suite, entries)
    for case in suite.cases:
        if (index := indexes.get(case.id)) is None:
            if case.own_system:
                message = f"{literal(case.id)} is not in git:{ref}, so it keeps today's prompt."
                version.warnings.append(Problem(message, suite.path, case.line))
            continue
        entry, system = entries[index], _own_system(entries[index])
        if system is not None or case.own_system:
            version.case_systems[case.id] = header.system if system is None else system
        if entry.tools == []:
            version.own_tools[case.id] = Toolset((), {}, {})
        elif entry.tools is not None:
            gathered = ToolCollector(Diagnostics(), partial(read_at, ref))
            gathered.add_inline(doc, ["cases", index, "tools"])
            version.own_tools[case.id] = _finish(gathered, DEFAULT_OPTIONS)
    return version


def _entries(doc: Document) -> dict[int, CaseEntry]:
    """By index. Faults are passed over, since nobody can mend a commit."""
    entries = {}
    for index, data in enumerate(sequence(doc.part(["cases"]).data)):
        data, _ = with_own_history(data, doc, ["cases", index], Diagnostics())
        if entry := fit(CaseEntry, data, doc, ["cases", index], Diagnostics()):
            entries[index] = entry
    return entries


def _own_system(entry: CaseEntry) -> str | None:
    return entry.system if "system" in entry.model_fields_set else None


def _same_cases(suite: Suite, entries: dict[int, CaseEntry]) -> dict[str, int]:
    """By case, its index in the suite as it was: by id, or else by what the user says in it."""
    found: dict[str, int] = {}
    unnamed: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, entry in entries.items():
        if entry.id:
            found[entry.id] = index
        else:
            unnamed[entry.question, *(t.user for t in entry.history if t.user)].append(index)
    # Cases may differ in nothing but their prompts, so those that kept theirs are paired first.
    for same_prompt in (True, False):
        for case in (case for case in suite.cases if case.id not in found):
            said = (message.content for message in case.history if message.role == "user")
            free, own = unnamed[case.question, *said], case.system if case.own_system else None
            if fitting := [i for i in free if not same_prompt or _own_system(entries[i]) == own]:
                found[case.id] = fitting[0]
                free.remove(fitting[0])
    return found


def _finish(gathered: ToolCollector, options: Sources) -> Toolset:
    gathered.complete = False  # so a filter that matches nothing in this version is no error
    toolset = gathered.finish(options)
    gathered.found.raise_errors()
    return toolset


def _tools_at(suite: Suite, ref: str, options: Sources, then: Document | None) -> Toolset:
    """`then` is the suite's file at the commit, if it named tools."""
    if not suite.tools:
        return Toolset((), {}, {})
    gathered = ToolCollector(Diagnostics(), partial(read_at, ref))
    named, base = _sources_at(suite.origin, ref), suite.origin.base
    if then and suite.tool_sources and not named:
        gathered.add_inline(then, ["tools"])
        return _finish(gathered, options)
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
            gathered.add_file(resolve_from(base, source))
    for source in () if named else suite.tool_sources:
        # A suite with tools inline also leads to the files that it names.
        if source == suite.path or suite.path not in suite.tool_sources:
            gathered.add_file(Path(source))
    return _finish(gathered, options)


def _sources_at(origin: Origin, ref: str) -> Sequence[str]:
    """Those that the eval file named at the commit, or else today's."""
    with suppress(InputError):
        if origin.named_in:
            doc = read_at(ref, Path(origin.named_in))
            spec = fit(EvalFile, file_body(doc, "suites"), doc, [], Diagnostics())
            if spec and spec.tools:
                return spec.tools
    return origin.sources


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
