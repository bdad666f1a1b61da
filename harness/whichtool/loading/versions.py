"""Another version of what is tested: a second tool file, or the files as at a commit."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from whichtool.loading.expectations import rejections
from whichtool.loading.git import checked_out, read_at_commit, resolve_commit, working_tree_root
from whichtool.loading.history import convert_api_history
from whichtool.loading.tool_format import read_rewrites
from whichtool.loading.tools import ToolCollector
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.schemas.walk import accepts_argument
from whichtool.scoring.matchers import unescape
from whichtool.types.files import CaseEntry, EvalFile, SuiteFile
from whichtool.types.settings import DEFAULT_OPTIONS, SourceOptions
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, ToolListing, ToolOrigin, Toolset
from whichtool.usercode.addresses import source_label
from whichtool.usercode.live import code_folders, is_live, read_live
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem, SetupError
from whichtool.util.files import resolve_from
from whichtool.util.text import literal
from whichtool.wire.untyped import as_list


@dataclass
class ToolVersion:
    toolset: Toolset
    own_tools: dict[str, Toolset] = field(default_factory=dict)
    """The tools of each case that has its own, by case id."""
    system: str | None = None
    case_systems: dict[str, str] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)


def version_in_file(suite: Suite, path: Path, options: SourceOptions) -> ToolVersion:
    collector = ToolCollector(Diagnostics())
    collector.add_file(path)
    toolset = _finish(collector, options)
    return ToolVersion(toolset, {case.id: toolset for case in suite.cases if toolset.tools})


def version_at_commit(suite: Suite, ref: str, options: SourceOptions) -> ToolVersion:
    doc, header, warnings = None, None, []
    try:
        if suite.path:
            doc = read_at_commit(ref, Path(suite.path))
            header = parse_model(
                SuiteFile, file_body(doc, "cases") | {"cases": []}, doc, [], Diagnostics()
            )
    except InputError as error:
        if any(case.tools is not None for case in suite.cases):
            raise
        if any(case.system for case in suite.cases):
            message = f"git:{ref} keeps today's system prompt, because: {error}"
            warnings.append(Problem(message, suite.path))
    toolset = _tools_at(suite, ref, options, doc if header and header.tools else None)
    warnings += (warning for warning in toolset.warnings if f"git:{ref} " in warning.message)
    if doc is None or header is None:
        return ToolVersion(toolset, warnings=warnings)
    own = read_rewrites(header.rewrites, {t.name: t for t in toolset.tools}, doc, Diagnostics())
    rewrites = toolset.rewrites | {n: toolset.rewrites.get(n, {}) | own[n] for n in own}
    version = ToolVersion(
        replace(toolset, rewrites=rewrites), system=header.system, warnings=warnings
    )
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
            collector = ToolCollector(Diagnostics(), partial(read_at_commit, ref))
            collector.add_inline(doc, ["cases", index, "tools"])
            version.own_tools[case.id] = _finish(collector, DEFAULT_OPTIONS)
    return version


def _entries(doc: Document) -> dict[int, CaseEntry]:
    """The suite's cases by index. Invalid ones are skipped, since a commit cannot be edited."""
    entries = {}
    for index, data in enumerate(as_list(doc.part(["cases"]).data)):
        data, _ = convert_api_history(data, doc, ["cases", index], Diagnostics())
        if entry := parse_model(CaseEntry, data, doc, ["cases", index], Diagnostics()):
            entries[index] = entry
    return entries


def _own_system(entry: CaseEntry) -> str | None:
    return entry.system if "system" in entry.model_fields_set else None


def _same_cases(suite: Suite, entries: dict[int, CaseEntry]) -> dict[str, int]:
    """Find each case's index in the earlier suite, by its id or else by its user messages."""
    indexes: dict[str, int] = {}
    unnamed: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, entry in entries.items():
        if entry.id:
            indexes[entry.id] = index
        else:
            unnamed[entry.question, *(t.user for t in entry.history if t.user)].append(index)
    # Cases may differ in nothing but their prompts, so those that kept theirs are paired first.
    for same_prompt in (True, False):
        for case in (case for case in suite.cases if case.id not in indexes):
            user_messages = (message.content for message in case.history if message.role == "user")
            unmatched, own = (
                unnamed[case.question, *user_messages],
                case.system if case.own_system else None,
            )
            if candidates := [
                i for i in unmatched if not same_prompt or _own_system(entries[i]) == own
            ]:
                indexes[case.id] = candidates[0]
                unmatched.remove(candidates[0])
    return indexes


def _finish(collector: ToolCollector, options: SourceOptions) -> Toolset:
    collector.complete = False  # so a filter that matches nothing in this version is no error
    toolset = collector.finish(options)
    collector.diagnostics.raise_errors()
    return toolset


def _tools_at(
    suite: Suite, ref: str, options: SourceOptions, suite_doc: Document | None
) -> Toolset:
    """`suite_doc` is the suite's file at the commit, if it named tools."""
    if not suite.tools:
        return Toolset((), {}, {})
    collector = ToolCollector(Diagnostics(), partial(read_at_commit, ref))
    named, base = _sources_at(suite.origin, ref), suite.origin.base
    if suite_doc and suite.tool_sources and not named:
        collector.add_inline(suite_doc, ["tools"])
        return _finish(collector, options)
    if not named and not suite.tool_sources:
        raise InputError(
            f"git:{ref} cannot find the code of Python objects. Name it: python:FILE.py:NAME."
        )
    if named and not any(
        not is_live(source) or any(code_folders(source, base, options)) for source in named
    ):
        raise InputError(
            f"git:{ref} cannot go back in time at a URL. Name the command that starts the server, "
            "or commit a snapshot (`whichtool import SOURCE --out tools.yaml`) and use that."
        )
    for source in named:
        if is_live(source):
            collector.add(_live_at(source, suite.origin, ref, options))
        else:
            collector.add_file(resolve_from(base, source))
    for source in () if named else suite.tool_sources:
        # A suite with tools inline also leads to the files that it names.
        if source == suite.path or suite.path not in suite.tool_sources:
            collector.add_file(Path(source))
    return _finish(collector, options)


def _sources_at(origin: ToolOrigin, ref: str) -> Sequence[str]:
    """The tool sources that the eval file named at the commit, or else today's."""
    with suppress(InputError):
        if origin.named_in:
            doc = read_at_commit(ref, Path(origin.named_in))
            spec = parse_model(EvalFile, file_body(doc, "suites"), doc, [], Diagnostics())
            if spec and spec.tools:
                return spec.tools
    return origin.sources


def _live_at(source: str, origin: ToolOrigin, ref: str, options: SourceOptions) -> ToolListing:
    tree = working_tree_root([*code_folders(source, origin.base, options)] or [origin.base])
    if tree is None:
        message = f"git:{ref} needs its code to be in a git repository. Commit it first."
        raise InputError(Problem(message, source_label(source)))
    if (key := (source, f"{ref} {resolve_commit(tree, ref)}")) not in origin.earlier:
        with checked_out(tree, ref) as checkout:
            try:
                origin.earlier[key] = read_live(source, origin.base, options, checkout)
            except (InputError, SetupError) as error:
                message = str(error).replace(f"{checkout.copy}{os.sep}", "")
                raise InputError(f"at git:{ref}, {message}") from None
    return origin.earlier[key]


def why_unfit(case: Case, written: tuple[Tool, ...], version: tuple[Tool, ...]) -> str | None:
    """Why the case's expected calls cannot be made with this version of the tools, or None."""
    written_schemas, version_schemas = (
        {tool.name: tool.parameters for tool in tools} for tools in (written, version)
    )
    if absent := sorted(
        {*case.expected_tools(), *case.history_tools()}.difference(version_schemas)
    ):
        return f"there is no tool {absent[0]}"
    for call in (call for answer in case.expect for call in answer if call.args):
        args = call.args or {}
        for name in map(unescape, args):
            if not accepts_argument(version_schemas[call.tool], name):
                return f"{call.tool} has no argument {name}"
        known = rejections(args, written_schemas.get(call.tool, {}), case.strings)
        for fault in rejections(args, version_schemas[call.tool], case.strings):
            if fault not in known:
                return f"{call.tool}: {fault[1].removesuffix('.')}"
    return None
