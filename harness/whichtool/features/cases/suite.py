"""Builds the text of a suite from the candidates that the readers yield.

The candidates go into the pool, which merges duplicates, and the cases are then drawn from it.
Each case passes through the suite loader before it is written, so the suite always loads.
"""

import json
import re
import sqlite3
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from whichtool.features.cases.expectations import expect_logged_calls
from whichtool.features.cases.groups import Conversations
from whichtool.features.cases.pool import CandidatePool, DrawnCase, steps_of
from whichtool.features.cases.readers.base import (
    Candidate,
    CaseReader,
    Columns,
    ImportLog,
    ReadContext,
    UnusableEntry,
)
from whichtool.loading.suites import suite_from
from whichtool.loading.tool_export import tools_reference
from whichtool.loading.tools import ToolCollector, load_tools
from whichtool.loading.validation import Diagnostics
from whichtool.types.base import Json
from whichtool.types.settings import Options, SourceOptions
from whichtool.types.suite import UNREVIEWED
from whichtool.types.tool import Tool, Toolset, tool_entries
from whichtool.util.document import MAX_VALUES, parse_document
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.files import MAX_BYTES
from whichtool.util.redaction import Redactor, labelled_secrets
from whichtool.util.text import listed, literal, plural, printable, shorten
from whichtool.util.yaml_writer import Inline, dump_yaml, one_line_yaml
from whichtool.variants.names import legal_names

CONFLICT = "conflict"
"""The tag of a case whose request has different answers in the source."""
MAX_LOGGED_CASES = 10_000
"""The most cases that are taken from logs without `--sample`."""

LOG_WARNINGS = (
    "the cases expect what the logged model did, which may be wrong, so they are tagged "
    f"`{UNREVIEWED}`. Run the suite, then check them with `whichtool review RUN`.",
    "logs may hold personal data, which is not removed. Read the suite before you commit or "
    "share it.",
)
_SCHEMA_KEY = re.compile(r'"(parameters|input_?schema|arguments)\w*": [\[{]', re.IGNORECASE)
_NO_SCHEMAS = "the log lists its tools without their parameters. Add --tools SOURCE."
_MAX_TOOL_LISTS = 64


@dataclass(frozen=True)
class _OfferedTools:
    """The tools that one candidate's request offered."""

    by_name: dict[str, Tool]
    """Each tool under its own name, and under the name that a provider would have been sent."""
    as_json: str = "[]"
    """The tools as a suite lists them."""
    error: str | None = None
    has_schemas: bool = True


@dataclass(frozen=True)
class _SuiteDefaults:
    """What the suite sets for all of its cases."""

    system: str
    tool_entries: list[Json]
    """The tools of the source. It is empty if `--tools` was given."""
    toolset: Toolset
    logged_names: frozenset[str]
    """The names of the suite's tools that the log has."""


def build_suite(
    readers: Mapping[str, CaseReader],
    out: Path,
    options: Options,
    columns: Columns,
    sample: int | None,
    log: ImportLog,
) -> tuple[str, int]:
    """Read each file with its reader, and return the suite's text and its number of cases."""
    given_tools = load_tools(options.tools, options) if options.tools else None
    context = ReadContext(columns, given_tools.tools if given_tools else (), log)
    candidates = (
        candidate for file, reader in readers.items() for candidate in reader.read(file, context)
    )
    try:
        with closing(CandidatePool(options.seed or 0)) as pool:
            _fill_pool(pool, candidates, given_tools, options, log)
            pool.form_cases()
            distinct, repeats = pool.counts()
            if repeats:
                log.warn(f"{plural(repeats, 'repeat')} of an earlier request added no new case.")
            file = next(iter(readers))
            defaults = _suite_defaults(pool, given_tools, file, log) if distinct else None
            cases, has_offers = (
                _case_texts(pool, defaults, sample, log) if defaults else ([], False)
            )
    except sqlite3.OperationalError as error:
        raise IncompleteError(
            f"import could not use its temporary database: {error}. Set TMPDIR to a folder with "
            "enough free space."
        ) from None
    if not defaults or not cases:
        raise log.no_cases_error(", ".join(readers))

    header: Json = {}
    if any(reader.logged for reader in readers.values()):
        header["labelled_by"] = "model-labelled: calls taken from a log"
        for warning in LOG_WARNINGS:
            log.warn(warning)
    if defaults.system:
        header["system"] = defaults.system
    if given_tools:
        header |= tools_reference(options.tools, given_tools, options, out)
    else:
        header["tools"] = defaults.tool_entries
    if has_offers:  # A tool that is added later must reach those cases too.
        header["known_tools"] = Inline([tool.name for tool in defaults.toolset.tools])
    return f"{dump_yaml(header)}\ncases:\n" + "\n".join(cases), len(cases)


def _fill_pool(
    pool: CandidatePool,
    candidates: Iterable[Candidate],
    given_tools: Toolset | None,
    options: SourceOptions,
    log: ImportLog,
) -> None:
    """Add the candidates to the pool. `given_tools` replaces the tools that they have."""
    override = _OfferedTools(_tools_by_name(given_tools.tools)) if given_tools else None
    parse_tools = lru_cache(_MAX_TOOL_LISTS)(
        # With --tools, only the names of a source's own tools are used.
        lambda text: _parse_tools(text, options, ImportLog() if given_tools else log)
    )
    tool_lists: Counter[str] = Counter()
    tools_were_logged = has_schemas = False
    without_schemas = None
    for candidate in candidates:
        own = parse_tools(json.dumps(candidate.tools)) if candidate.tools else _OfferedTools({})
        tools_were_logged |= candidate.logged and bool(own.by_name)
        has_schemas |= bool(own.by_name) and own.has_schemas
        if given_tools and given_tools.instructions:  # A run adds them to the prompt again.
            candidate.system = candidate.system.replace(given_tools.instructions, "").strip()
        try:
            if candidate.logged and not (override or own.has_schemas) and _has_args(candidate):
                without_schemas = candidate.file
                raise UnusableEntry(_NO_SCHEMAS)
            _add_candidate(pool, candidate, own, override)
        except (UnusableEntry, TypeError) as error:  # A Python literal may not be valid JSON data.
            log.skip(error, candidate.file, candidate.line)
            continue
        tool_lists[own.as_json] += candidate.logged
        if len(tool_lists) > _MAX_TOOL_LISTS:
            _flush_tool_counts(pool, tool_lists)
    _flush_tool_counts(pool, tool_lists)
    if without_schemas and not has_schemas:
        raise InputError(Problem(_NO_SCHEMAS, without_schemas))
    if tools_were_logged and (dropped := pool.drop_requests_without_tools()):
        log.left_out += dropped
        log.warn(f"{dropped:,} of the requests offered no tools, and were left out.")


def _has_args(candidate: Candidate) -> bool:
    return any(call["args"] for step in steps_of(candidate.answer) for call in step["expect"])


def _flush_tool_counts(pool: CandidatePool, tool_lists: Counter[str]) -> None:
    for text, times in (+tool_lists).items():
        pool.count_tools(json.loads(text), times)
    tool_lists.clear()


def _add_candidate(
    pool: CandidatePool, candidate: Candidate, own: _OfferedTools, override: _OfferedTools | None
) -> None:
    offered = override or own
    if offered.error:
        raise UnusableEntry(f"its tools cannot be read: {offered.error}")
    if not candidate.logged:
        pool.add(candidate, offered.as_json, had_tools=True)
        return
    expect_logged_calls(candidate, offered.by_name)
    has_call = any(step.get("expect") for step in steps_of(candidate.answer))
    names = sorted({tool.name for tool in own.by_name.values()})
    pool.add(candidate, json.dumps(names), had_tools=bool(names) or has_call)


def _tools_by_name(tools: tuple[Tool, ...]) -> dict[str, Tool]:
    names = [tool.name for tool in tools]
    return dict(zip([*legal_names(names), *names], tools * 2, strict=True))


def _parse_tools(text: str, options: SourceOptions, log: ImportLog) -> _OfferedTools:
    diagnostics = Diagnostics()
    collector = ToolCollector(diagnostics)
    with diagnostics.collecting():
        collector.add_inline(parse_document(text, "tools.json"), [])
    for draft in collector.drafts:
        if draft.fault:
            log.warn(f"the tool {literal(draft.tool.name)} is left out: it {draft.fault}")
    collector.drafts = [draft for draft in collector.drafts if not draft.fault]
    collector.complete = False  # --only and --exclude need not match in every request.
    tools = collector.finish(options).tools
    if diagnostics.errors:
        return _OfferedTools({}, error=diagnostics.errors[0].message)
    as_json, has_schemas = json.dumps(tool_entries(tools)), bool(_SCHEMA_KEY.search(text))
    return _OfferedTools(_tools_by_name(tools), as_json, has_schemas=has_schemas)


def _suite_defaults(
    pool: CandidatePool, given_tools: Toolset | None, file: str, log: ImportLog
) -> _SuiteDefaults:
    """The suite has one version of every tool in a log, so that an edit reaches every case."""
    logged, system = pool.logged_tools(), pool.most_common("system")
    names = frozenset(entry["name"] for entry, _ in logged)
    if given_tools:
        by_name = _tools_by_name(given_tools.tools)
        known = frozenset(by_name[name].name for name in names if name in by_name)
        return _SuiteDefaults(system, [], given_tools, known)
    entries = [entry for entry, _ in logged]
    entries += [entry for entry in pool.most_common("tools") or () if entry["name"] not in names]
    if not entries:
        raise InputError(
            Problem("has cases, but does not define their tools. Add --tools SOURCE.", file)
        )
    if changed := [entry["name"] for entry, versions in logged if versions > 1]:
        log.warn(
            f"the log has several versions of {listed(changed, 5)}, and the suite has the most "
            "common one. To use the current tools, add --tools SOURCE."
        )
    toolset = Toolset(tuple(map(Tool.model_validate, entries)), {}, {})
    return _SuiteDefaults(system, entries, toolset, frozenset(entry["name"] for entry in entries))


def _case_texts(
    pool: CandidatePool, defaults: _SuiteDefaults, sample: int | None, log: ImportLog
) -> tuple[list[str], bool]:
    """Draw cases until the sample or the suite is full.

    Returns their YAML in source order, and whether any of them has an `offer`.
    """
    has_offers = False
    texts: dict[int, str] = {}
    ids: dict[int, str] = {}
    conversations = Conversations()
    used_ids: set[str] = set()
    byte_count = value_count = logged_count = 0
    redactor = Redactor(_labelled_secrets(pool, defaults, sample))
    for drawn in pool.draw():
        try:
            data = redactor.data(_case_data(drawn, defaults))
            case = _validated(data, drawn.candidate, defaults, used_ids, log)
        except UnusableEntry as error:
            log.skip(error, drawn.candidate.file, drawn.candidate.line)
            continue
        body = dump_yaml([_with_inline_calls(case)], width=1000)
        text = _origin_comment(drawn) + textwrap.indent(body, "  ", lambda line: line != "\n")
        byte_count += len(text.encode())
        value_count += sum(map(json.dumps(case).count, ",:[{"))
        logged_count += drawn.candidate.logged
        is_full = byte_count > 0.8 * MAX_BYTES or value_count > 0.8 * MAX_VALUES
        if is_full or (logged_count > MAX_LOGGED_CASES and not sample):
            log.warn(
                f"the source has {pool.counts().cases:,} cases, too many for one suite, so "
                f"{len(texts):,} were sampled evenly across the tools. Use `--sample N` for fewer."
            )
            break
        texts[drawn.position], ids[drawn.position] = text, case["id"]
        has_offers |= "offer" in case
        if drawn.candidate.logged:
            conversations.add(drawn.position, drawn.candidate)
        _count_notes(drawn, case, log)
        if len(texts) == sample:
            break
    for position, first in conversations.groups().items():
        texts[position] = _with_group(texts[position], ids[first])
    return [texts[position] for position in sorted(texts)], has_offers


def _labelled_secrets(
    pool: CandidatePool, defaults: _SuiteDefaults, sample: int | None
) -> Iterator[str]:
    """A password that one case or prompt labels must stay out of the ids of all the others."""
    yield from labelled_secrets([defaults.system, defaults.tool_entries])
    for drawn in islice(pool.draw(), sample or MAX_LOGGED_CASES):
        candidate = drawn.candidate
        yield from labelled_secrets([candidate.system, candidate.inputs, candidate.answer])


def _with_group(text: str, group: str) -> str:
    """Add `group` below a case's id. Its group is known only when all cases have been drawn."""
    line = f"    {dump_yaml({'group': group}, width=1000)}"
    return re.sub(r"(?m)^  - id: .*\n", lambda match: match[0] + line, text, count=1)


def _count_notes(drawn: DrawnCase, case: Json, log: ImportLog) -> None:
    file, line = drawn.candidate.file, drawn.candidate.line
    log.add_example(case, file, line)
    if drawn.candidate.logged:
        expected = json.dumps([step["expect"] for step in steps_of(case)])
        for _ in range(expected.count('{"$any": true}')):
            log.count("argument", "with free text will accept any value, marked `$any`", file, line)
    if drawn.other_answers:
        note = (
            "had conflicting answers. The most common is expected, and the case is tagged "
            f"`{CONFLICT}`"
        )
        log.count("request", note, file, line)
    if "system" in case:
        note = (
            "had a system prompt other than the suite's, which the variant system:FILE will not "
            "replace"
        )
        log.count("case", note, file, line)


def _case_data(drawn: DrawnCase, defaults: _SuiteDefaults) -> Json:
    """Return the case's keys, without those that only repeat the suite's defaults."""
    candidate = drawn.candidate
    tags = [*candidate.tags, CONFLICT] if drawn.other_answers else candidate.tags
    case: Json = {"tags": tags} if tags else {}
    if candidate.group and not candidate.logged:
        case["group"] = candidate.group
    if candidate.logged and (offer := _offer(candidate.tools, defaults)):
        case["offer"] = offer
    if candidate.system != defaults.system:
        case["system"] = candidate.system
    case |= candidate.inputs | candidate.answer
    if candidate.logged or candidate.tools in ([], defaults.tool_entries):
        return case
    if all(entry in defaults.tool_entries for entry in candidate.tools):
        return case | {"offer": [entry["name"] for entry in candidate.tools]}
    return case | {"tools": candidate.tools}


def _offer(logged_names: list[Any], defaults: _SuiteDefaults) -> list[str] | None:
    """Return the suite's tools that a request offered, or None for all of them.

    A tool of `--tools` that the log never had is new, so every case offers it.
    """
    if not logged_names or defaults.logged_names <= set(logged_names):
        return None
    tools = defaults.toolset.tools
    by_name = _tools_by_name(tools)
    withheld = defaults.logged_names - {by_name[n].name for n in logged_names if n in by_name}
    offer = [tool.name for tool in tools if tool.name not in withheld]
    if not offer:
        raise UnusableEntry("none of the tools in its request is among those given with --tools.")
    return offer if withheld else None


def _validated(
    case: Json, candidate: Candidate, defaults: _SuiteDefaults, used_ids: set[str], log: ImportLog
) -> Json:
    """Load the case as a suite of its own, and return it with an id that no other case has."""
    try:
        text = json.dumps({"cases": [case]}, ensure_ascii=False, allow_nan=False)
        text = text.encode("utf-8", "replace").decode()  # UTF-8 cannot hold a lone surrogate.
        suite = suite_from(parse_document(text, "case.json"), defaults.toolset)
    except InputError as error:
        raise UnusableEntry(" ".join(problem.message for problem in error.problems[:3])) from None
    except ValueError:
        raise UnusableEntry("it contains NaN or Infinity, which JSON cannot represent.") from None
    for warning in suite.warnings:
        if warning.file != "case.json":
            continue
        if warning.code == "rejected-expectation":
            raise UnusableEntry(warning.message)
        if not candidate.logged:
            log.warn(warning.message, candidate.file, candidate.line)
    case_id = _unused_id(suite.cases[0].id, used_ids)
    if case_id != suite.cases[0].id and "id" in case:
        note = "had a duplicate id, so a number was added to the id"
        log.count("case", note, candidate.file, candidate.line)
    used_ids.add(case_id)
    # The id comes first among the keys, and replaces any id that the case had.
    return {"id": case_id, **json.loads(text)["cases"][0]} | {"id": case_id}


def _unused_id(wanted: str, used_ids: set[str]) -> str:
    case_id, number = wanted, 1
    while case_id in used_ids:
        number += 1
        case_id = f"{wanted}-{number}"
    return case_id


def _origin_comment(drawn: DrawnCase) -> str:
    """Return a YAML comment that says where the case is from, and how else it was answered."""
    candidate = drawn.candidate
    place = Path(candidate.file).name + (f":{candidate.line}" if candidate.line else "")
    lines = [f"{place}, {drawn.times:,} times" if drawn.times > 1 else place]
    for step, answer, times in drawn.other_answers:
        calls = one_line_yaml(answer["expect"] if answer.keys() == {"expect"} else answer)
        where = f" at step {step}" if "steps" in candidate.answer else ""
        lines.append(f"Answered {plural(times, 'time')}{where} with {shorten(calls, 300)}")
    return "".join(f"  # {printable(' '.join(line.split()))}\n" for line in lines)


def _with_inline_calls(entry: Json) -> Json:
    """Mark the tags and each call of a case, step or history entry to be written on one line."""

    def style(key: str, value: Any) -> Any:
        if key in ("history", "steps"):
            return list(map(_with_inline_calls, value))
        if key in ("expect", "calls"):
            return list(map(Inline, value))
        return Inline(value) if key in ("tags", "offer", "expect_any", "forbid") else value

    return {key: style(key, value) for key, value in entry.items()}
