"""Another version of what is tested: a second tool file, or the files as at a commit."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whichtool.loading.builds import built_commit
from whichtool.loading.commits import CommitSettings, is_in_commit
from whichtool.loading.copies import copied_source, copy_problem
from whichtool.loading.git import resolve_commit, working_tree_root
from whichtool.loading.held_out import held_out_id, with_held_out_cases
from whichtool.loading.history import convert_api_history
from whichtool.loading.renames import all_tools, find_renames
from whichtool.loading.tool_format import read_rewrites
from whichtool.loading.tools import (
    WORKING_TREE,
    Reader,
    ToolCollector,
    names_in_suite_file,
    tool_names,
)
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.scoring.matchers import nested_values
from whichtool.types.files import CaseEntry, SuiteFile
from whichtool.types.settings import DEFAULT_OPTIONS, SourceOptions
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import ToolListing, ToolOrigin, Toolset
from whichtool.usercode.addresses import source_label
from whichtool.usercode.live import code_folders, is_live, read_live
from whichtool.util.document import Document, Where
from whichtool.util.errors import InputError, Problem, SetupError
from whichtool.wire.untyped import as_list


@dataclass
class ToolVersion:
    toolset: Toolset
    new_tools: tuple[str, ...] = ()
    """The tools that the cases were not written for, which are added to every `offer`."""
    own_tools: dict[str, Toolset] = field(default_factory=dict)
    """The tools of each case that has its own in this version, by case id."""
    case_offers: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    """The offers that differ from today's, by case id."""
    system: str | None = None
    case_systems: dict[str, str] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)
    """The cases whose own tools or prompt this version lacks, with why."""
    warnings: list[Problem] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)
    """From a tool's name in this version to its name today, where it was renamed since."""


def version_in_file(
    suite: Suite, source: str, base: Path, options: SourceOptions, read: Reader = WORKING_TREE
) -> ToolVersion:
    """The file's tools, for every case. A case's own tools select among them by name."""
    collector = ToolCollector(Diagnostics(), read)
    collector.add_source(source, base)
    toolset = _finish(collector, options)
    names, known = {tool.name for tool in toolset.tools}, set(suite.known_tools)
    offers: dict[str, tuple[str, ...] | None] = {}
    for case in (case for case in suite.cases if case.tools is not None):
        offers[case.id] = own = tuple(tool.name for tool in case.tools or ())
        known.update(own)
        if own and names.isdisjoint(own):
            message = (
                f"{Path(source).name} cannot replace this case's own `tools`, because no tool "
                "name is in both. Leave the case out, or give it an `offer` instead."
            )
            raise InputError(Problem(message, suite.path, case.line))
    return ToolVersion(toolset, _new_tools(toolset, known), case_offers=offers)


def version_at_commit(suite: Suite, settings: CommitSettings) -> ToolVersion:
    ref, (doc, header) = settings.ref, _suite_file_at(suite, settings)
    entries = _entries(doc) if doc else {}
    sources = settings.options.tools
    if sources:
        toolset = sources_at(sources, settings.tools_base, settings, settings.options, suite.origin)
    elif doc is None and _has_only_new_tool_files(suite, settings):
        toolset = Toolset((), {}, {})
    else:
        toolset = _suite_tools_at(suite, settings, doc if header and header.tools else None)
    warnings = [warning for warning in toolset.warnings if f"git:{ref} " in warning.message]
    if doc is None or header is None:
        version = ToolVersion(toolset, _new_tools(toolset, suite.known_tools), warnings=warnings)
        return as_earlier_version(_for_new_suite(version, suite, ref), suite)
    own = read_rewrites(header.rewrites, {t.name: t for t in toolset.tools}, doc, Diagnostics())
    rewrites = toolset.rewrites | {n: toolset.rewrites.get(n, {}) | own[n] for n in own}
    version = ToolVersion(
        replace(toolset, rewrites=rewrites), system=header.system, warnings=warnings
    )
    named = bool(sources or _named_by_caller(suite))
    if named or header.known_tools:
        version.new_tools = _new_tools(toolset, names_in_suite_file(doc, settings.read))
    indexes = _same_cases(suite, entries)
    for case in suite.cases:
        if (index := indexes.get(case.id)) is None:
            if case.tools or case.own_system:
                what = "tools are" if case.tools else "system prompt is"
                version.unfit[case.id] = f"its {what} not in that version"
            if case.tools is not None:
                version.own_tools[case.id] = Toolset(case.tools, {}, {})
            continue
        entry, system = entries[index], _own_system(entries[index])
        if system is not None or case.own_system:
            version.case_systems[case.id] = header.system if system is None else system
        _add_case_tools(version, case, entry, doc, ["cases", index, "tools"], settings, named)
    same_cases = [
        (_expected_names(entries[indexes[case.id]]), case.expected_tools())
        for case in suite.cases
        if case.id in indexes
    ]
    old_tools = [tool for tools in (toolset, *version.own_tools.values()) for tool in tools.tools]
    version.renames = find_renames(old_tools, all_tools(suite), same_cases)
    return version


def _has_only_new_tool_files(suite: Suite, settings: CommitSettings) -> bool:
    """Whether all the tools of a suite that the commit lacks are in files that it lacks too."""
    files = [Path(source) for source in suite.tool_sources]
    return bool(settings.keeps_suites and files and not suite.origin.sources) and all(
        file.is_file() and working_tree_root([file.parent]) and not settings.has_file(file)
        for file in files
    )


def _for_new_suite(version: ToolVersion, suite: Suite, ref: str) -> ToolVersion:
    """Its prompts are the same on both sides, and a case with its own tools is left out."""
    for case in (case for case in suite.cases if case.tools is not None):
        version.own_tools[case.id] = Toolset(case.tools or (), {}, {})
        if case.tools:
            version.unfit[case.id] = "its tools are not in that version"
    if any(case.system for case in suite.cases):
        message = f"does not exist at {ref}, so both sides use today's system prompts."
        version.warnings.append(Problem(message, suite.path))
    return version


def as_earlier_version(version: ToolVersion, suite: Suite) -> ToolVersion:
    """Match its tools with those that were renamed since, though its own cases are unknown."""
    renames = find_renames(version.toolset.tools, all_tools(suite))
    new_tools = tuple(name for name in version.new_tools if name not in renames)
    return replace(version, renames=renames, new_tools=new_tools)


def _expected_names(entry: CaseEntry) -> set[str]:
    """Every text in the case's expectations, which includes the names of the expected tools."""
    expectations = entry.model_dump(include={"expect", "expect_any", "steps"})
    return {value for value in nested_values(expectations) if isinstance(value, str)}


def _add_case_tools(
    version: ToolVersion,
    case: Case,
    entry: CaseEntry,
    doc: Document,
    where: Where,
    settings: CommitSettings,
    named: bool,
) -> None:
    """Record the tools or the offer that the case had at the commit, where it was `entry`."""
    if entry.tools == []:
        version.own_tools[case.id] = Toolset((), {}, {})
    elif entry.tools is not None and not named:
        collector = ToolCollector(Diagnostics(), settings.read)
        collector.add_inline(doc, where)
        version.own_tools[case.id] = _finish(collector, DEFAULT_OPTIONS)
    else:
        names = tool_names(doc, where, settings.read) if entry.tools else entry.offer
        offer = None if names is None else tuple(dict.fromkeys(names))
        if offer != case.offer:
            version.case_offers[case.id] = offer


def _new_tools(toolset: Toolset, known: Collection[str]) -> tuple[str, ...]:
    return tuple(tool.name for tool in toolset.tools if known and tool.name not in known)


def _suite_file_at(
    suite: Suite, settings: CommitSettings
) -> tuple[Document | None, SuiteFile | None]:
    """The suite's file and its top-level keys. It may be absent if it is new or has only cases."""
    if not suite.path or not is_in_commit(settings.ref, Path(suite.path)):
        in_git = bool(suite.path and working_tree_root([Path(suite.path).parent]))
        is_new = in_git and settings.keeps_suites
        if not is_new and any(case.system or case.tools is not None for case in suite.cases):
            message = (
                f"the suite does not exist at {settings.ref}, so the earlier version of its "
                "system prompts and its cases' own tools cannot be read. Name a commit that has "
                "it."
            )
            if suite.path and not in_git:
                message = (
                    f"git:{settings.ref} reads this suite's system prompts and tools from a "
                    "commit, but the suite is not in a git repository. Move it into your "
                    "repository, or run `git init`. Then commit it."
                )
            raise InputError(Problem(message, suite.path))
        return None, None
    doc, diagnostics = settings.read(Path(suite.path)), Diagnostics()
    doc = (with_held_out_cases(doc, settings.read) if suite.held_out else doc).redacted()
    header = parse_model(SuiteFile, file_body(doc, "cases") | {"cases": []}, doc, [], diagnostics)
    if header is None:
        diagnostics.raise_errors()
    return doc, header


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
            indexes[entry.id] = indexes[held_out_id(entry.id)] = index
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


def _named_by_caller(suite: Suite) -> bool:
    """Whether the tools were passed to `load_suite`, or are a source that is shown by itself."""
    return bool(suite.origin.sources) and not suite.origin.from_eval_file


def _suite_tools_at(suite: Suite, settings: CommitSettings, doc: Document | None) -> Toolset:
    """`doc` is the suite's file at the commit, if it named tools."""
    origin, options = suite.origin, settings.options
    if _named_by_caller(suite):
        return sources_at(origin.sources, origin.base, settings, options, origin)
    if suite.tools and not origin.sources and not suite.tool_sources:
        raise InputError(
            f"git:{settings.ref} cannot find the source file of tools that are passed as Python "
            "objects. Pass them as python:FILE.py:NAME."
        )
    collector = ToolCollector(Diagnostics(), settings.read)
    if doc:
        collector.add_inline(doc, ["tools"])
    elif not suite.tools:
        return Toolset((), {}, {})
    elif origin.sources:
        return sources_at(origin.sources, origin.base, settings, options, origin)
    else:
        for source in suite.tool_sources:
            # A suite with tools inline also leads to the files that it names.
            if source == suite.path or suite.path not in suite.tool_sources:
                collector.add_source(source)
    if copied := collector.copy_of or copied_source(collector.files):
        raise InputError(copy_problem(copied, doc.file if doc else suite.path))
    return _finish(collector, options)


def sources_at(
    sources: Sequence[str],
    base: Path,
    settings: CommitSettings,
    options: SourceOptions,
    origin: ToolOrigin,
) -> Toolset:
    """The tools of these files, servers or functions, as they were at the commit."""
    if any(is_live(source) and not any(code_folders(source, base, options)) for source in sources):
        raise InputError(
            f"git:{settings.ref} cannot get an earlier version of a server from its URL. Name the "
            "command that starts the server, or commit a snapshot (`whichtool import SOURCE --out "
            "tools.yaml`) and use that."
        )
    collector = ToolCollector(Diagnostics(), settings.read)
    for source in sources:
        if is_live(source):
            collector.add(_live_at(source, replace(origin, base=base), settings, options))
        else:
            collector.add_source(source, base)
    return _finish(collector, options)


def _live_at(
    source: str, origin: ToolOrigin, settings: CommitSettings, options: SourceOptions
) -> ToolListing:
    ref = settings.ref
    tree = working_tree_root([*code_folders(source, origin.base, options)] or [origin.base])
    if tree is None:
        message = (
            f"git:{ref} runs the code of these tools as it was at a commit, but the code is not "
            "in a git repository. Run `git init` in the code's folder, and commit the code."
        )
        raise InputError(Problem(message, source_label(source)))
    if (key := (source, f"{ref} {resolve_commit(tree, ref)}")) not in origin.earlier:
        with built_commit(tree, ref, settings.setup) as checkout:
            try:
                origin.earlier[key] = read_live(source, origin.base, options, checkout)
            except (InputError, SetupError) as error:
                message = str(error).replace(f"{checkout.copy}{os.sep}", "")
                raise InputError(f"at git:{ref}, {message}") from None
    return origin.earlier[key]
