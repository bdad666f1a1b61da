"""Loading tools from any number of sources, then filtering and validating them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from whichtool.loading.kinds import file_kind
from whichtool.loading.tool_format import read_rewrites, read_tool
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.schemas.validate import schema_faults
from whichtool.schemas.walk import path_text
from whichtool.sources.formats import foreign_instructions, read_foreign
from whichtool.sources.skills import is_skills, read_skills, resolve_source, source_path
from whichtool.types.base import Json
from whichtool.types.files import ToolFile
from whichtool.types.settings import DEFAULT_OPTIONS, SourceOptions
from whichtool.types.tool import (
    SourceInstructions,
    Tool,
    ToolDraft,
    ToolListing,
    ToolOrigin,
    Toolset,
)
from whichtool.usercode.live import is_live, read_live
from whichtool.util.document import Document, Where, read_document
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.files import resolve_from
from whichtool.util.redaction import redact_data, redact_defaults
from whichtool.util.text import listed, literal
from whichtool.wire.untyped import as_dict, as_list


@dataclass(frozen=True)
class Reader:
    """Reads sources from the working tree or from a commit. Call it to read a YAML or JSON file."""

    document: Callable[[Path], Document]
    skills: Callable[[Path], ToolListing]

    def __call__(self, path: Path) -> Document:
        return self.document(path)


WORKING_TREE = Reader(read_document, read_skills)

# This warning names no tool or file, so that a run shows it only once.
SENT_WITHOUT_STRICT = Problem(
    "tools set `strict: true`, but are sent without it, so the provider does not enforce their "
    "schemas and more calls may be invalid than in your application. To send it, add -v strict."
)


def load_tools(
    sources: Sequence[str],
    options: SourceOptions = DEFAULT_OPTIONS,
    base: Path = Path(),
    read: Reader = WORKING_TREE,
) -> Toolset:
    """Tools from sources that the user named, which may therefore be servers or code."""
    collector = ToolCollector(Diagnostics(), read)
    for source in sources:
        with collector.diagnostics.collecting():
            if is_live(source):
                was_complete, collector.complete = collector.complete, False
                collector.add(read_live(source, base, options))
                collector.complete = was_complete
            else:
                collector.add_source(source, base)
    toolset = collector.finish(options)
    collector.diagnostics.raise_errors()
    # A copy that the user names is what they want tested.
    origin = replace(toolset.origin, sources=tuple(sources), base=base, copy_of="")
    return replace(toolset, origin=origin, named=True)


def tools_from_objects(objects: object) -> Toolset:
    """Load tools from one Python object or a list of them."""
    from whichtool.usercode.python import read_objects

    collector = ToolCollector(Diagnostics())
    collector.add(read_objects([objects]))
    toolset = collector.finish(DEFAULT_OPTIONS)
    collector.diagnostics.raise_errors()
    return replace(toolset, named=True)


def tool_names(doc: Document, where: Where, read: Reader = WORKING_TREE) -> list[str]:
    """The names under the `tools` of a suite or a case, as far as they can be read."""
    collector = ToolCollector(Diagnostics(), read)
    collector.add_inline(doc, where)
    return [draft.tool.name for draft in collector.drafts]


def names_in_suite_file(doc: Document, read: Reader = WORKING_TREE) -> frozenset[str]:
    """The suite's `known_tools`, or else its tools' names, and the names of its cases' own tools.

    It is empty unless a case selects among the tools.
    """
    body = as_dict(doc.data)
    cases = [as_dict(case) for case in as_list(body.get("cases"))]
    places: list[Where] = [
        ["cases", i, "tools"] for i, case in enumerate(cases) if case.get("tools")
    ]
    written = body.get("known_tools") or []
    known = map(str, written if isinstance(written, list) else [written])
    if not written and body.get("tools") and (places or any(case.get("offer") for case in cases)):
        places.append(["tools"])
    return frozenset([*known, *(name for where in places for name in tool_names(doc, where, read))])


@dataclass
class ToolCollector:
    """Collects tools from several sources. `finish` filters and validates them."""

    diagnostics: Diagnostics
    read: Reader = WORKING_TREE
    drafts: list[ToolDraft] = field(default_factory=list)
    rewrites: dict[str, dict[str, Json]] = field(default_factory=dict)
    source_instructions: list[SourceInstructions] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    copy_of: str = ""
    """The source that some of the tools are marked as a copy of."""
    complete: bool = True
    """False when a tool could not be read, so that an unknown name may be its name."""
    _schema_locations: dict[int, tuple[Document, Where]] = field(default_factory=dict)

    def add(self, listing: ToolListing) -> None:
        self.drafts += listing.drafts
        self.source_instructions += listing.source_instructions
        self.diagnostics.warnings += listing.warnings

    def add_source(self, source: str, base: Path = Path(), suite_allowed: bool = True) -> None:
        """Add a source that is only data: a file or `skills:DIR`, whose path starts from `base`."""
        if not is_skills(source):
            self.add_file(resolve_from(base, source), suite_allowed)
            return
        was_complete, self.complete = self.complete, False
        self.add(self.read.skills(source_path(base, source)))
        self.files.append(resolve_source(base, source))
        self.complete = was_complete

    def add_file(self, path: Path, suite_allowed: bool = True) -> None:
        was_complete, self.complete = self.complete, False
        doc = self.diagnostics.add(self.read(path))
        self.complete = was_complete
        kind = file_kind(doc)
        if kind == "tools":
            self.files.append(str(path))
            self._add_document(doc)
        elif kind == "suite" and suite_allowed and doc.data.get("tools") is not None:
            self.add_inline(doc, ["tools"])
        else:
            self.complete = False
            raise InputError(
                Problem(
                    f"looks like {'a suite' if kind == 'suite' else 'an eval file'}, but a tool "
                    "file is needed here.",
                    str(path),
                )
            )

    def add_inline(self, doc: Document, where: Where) -> None:
        """The `tools` of a suite or a case. Suites are untrusted, so only data is read."""
        part = doc.part(where)
        entries = part.data if isinstance(part.data, list) else [part.data]
        if not any(isinstance(entry, str) for entry in entries):
            self.files.append(doc.file)
            with self.diagnostics.collecting():
                self._add_document(part)
            return
        for index, entry in enumerate(entries):
            with self.diagnostics.collecting(at=part.problem([index], "")):
                if not isinstance(entry, str):
                    self.files.append(doc.file)
                    self._add_document(part.part([index]))
                elif is_live(entry):
                    self.complete = False
                    raise InputError(
                        "a suite cannot start a server or run code. "
                        "Name this source with --tools, or under `tools:` in an eval file."
                    )
                else:
                    self.add_source(entry, Path(doc.file).parent, suite_allowed=False)

    def _add_document(self, doc: Document) -> None:
        was_complete, self.complete = self.complete, False
        if (foreign := read_foreign(doc)) is not None:
            self.add(ToolListing(foreign, list(foreign_instructions(doc))))
            self.complete = was_complete
            top = as_dict(doc.data)
            if own_keys := {key: top[key] for key in top.keys() & {"rewrites", "copy_of"}}:
                body = {"tools": [], **own_keys}
                named = {draft.tool.name: draft.tool for draft in foreign}
                self._add_header(parse_model(ToolFile, body, doc, [], self.diagnostics), named, doc)
            return
        prefix: list[str] = []
        header = None
        if isinstance(doc.data, list) or (isinstance(doc.data, dict) and "name" in doc.data):
            entries = doc.data if isinstance(doc.data, list) else [doc.data]
        else:
            body, prefix = file_body(doc, "tools"), ["tools"]
            entries = body["tools"] if isinstance(body.get("tools"), list) else []
            header = parse_model(
                ToolFile, body | {"tools": []} if entries else body, doc, [], self.diagnostics
            )
        tools = {}
        for index, entry in enumerate(entries):
            if tool := read_tool(entry, doc, [*prefix, index], self.diagnostics):
                tools[tool.name] = tool
                self.drafts.append(ToolDraft(tool, doc.file, doc.line([*prefix, index])))
                self._schema_locations[id(self.drafts[-1])] = doc, [*prefix, index, "parameters"]
        if not entries and (header or not prefix):
            self.diagnostics.errors.append(doc.problem(prefix, "there are no tools here. Add one."))
        self.complete = was_complete and 0 < len(tools) == len(entries)
        self._add_header(header, tools, doc)

    def _add_header(self, header: ToolFile | None, tools: dict[str, Tool], doc: Document) -> None:
        if header:
            self.copy_of = self.copy_of or header.copy_of
            self.source_instructions.append(
                SourceInstructions(header.instructions, doc.file, doc.line(["instructions"]))
            )
            for name, patches in read_rewrites(
                header.rewrites, tools, doc, self.diagnostics
            ).items():
                self.rewrites[name] = self.rewrites.get(name, {}) | patches

    def finish(self, options: SourceOptions) -> Toolset:
        kept: dict[str, ToolDraft] = {}
        selected = self._selected(options)
        for label, draft in selected:
            name = draft.tool.name
            faults = self._faults(draft)
            self.diagnostics.errors += faults
            self.complete = self.complete and not faults
            if name in kept:
                first = Problem("", kept[name].file, kept[name].line)
                message = (
                    f"another tool is already named {literal(name)}, at "
                    f"{str(first).rstrip(': ')}. Rename one, or leave this one out with --exclude "
                    f"'{label}'."
                )
                self.diagnostics.errors.append(
                    Problem(message, draft.file, draft.line, "duplicate-name")
                )
            elif not faults:
                kept[name] = draft
        if any(draft.tool.metadata.get("strict") is True for draft in kept.values()):
            self.diagnostics.warnings.append(SENT_WITHOUT_STRICT)
        self.diagnostics.warnings += _note_warnings([draft for _, draft in selected])
        if not kept and not self.diagnostics.errors:
            self.diagnostics.errors.append(
                Problem(
                    "there are no tools to test. Check the source, and any --only or --exclude."
                )
            )
        source_instructions = {
            text: passage for passage in self.source_instructions if (text := passage.text.strip())
        }
        # Redacted together, as the instructions may label a secret that a description repeats.
        entries = [redact_defaults(dict(draft.tool)) for draft in kept.values()]
        entries, rewrites, instructions = redact_data(
            [entries, self.rewrites, "\n\n".join(source_instructions)]
        )
        return Toolset(
            tuple(Tool(**entry) for entry in entries),
            rewrites,
            {name: (draft.file, draft.line) for name, draft in kept.items()},
            tuple(self.diagnostics.warnings),
            instructions,
            ToolOrigin(
                copy_of=self.copy_of, source_instructions=tuple(source_instructions.values())
            ),
            tuple(draft.tool.name for draft in self.drafts if draft.tool.name not in kept),
        )

    def _selected(self, options: SourceOptions) -> list[tuple[str, ToolDraft]]:
        """The drafts that the filters keep, with labels like `search#2` for duplicates."""
        seen: Counter[str] = Counter()
        labelled = []
        for draft in self.drafts:
            seen[draft.tool.name] += 1
            labelled.append((f"{draft.tool.name}#{seen[draft.tool.name]}", draft))

        def matching(patterns: Sequence[str], flag: str) -> set[str]:
            labels: set[str] = set()
            for pattern in (part.strip() for text in patterns for part in text.split(",")):
                hits = {
                    label
                    for label, draft in labelled
                    if pattern in (label, draft.tool.name) or fnmatchcase(draft.tool.name, pattern)
                }
                if not hits and self.complete:
                    message = f"{flag} {literal(pattern)} matches no tool."
                    self.diagnostics.errors.append(
                        Problem(f"{message} {did_you_mean(pattern, seen)}")
                    )
                labels |= hits
            return labels

        only, excluded = matching(options.only, "--only"), matching(options.exclude, "--exclude")
        return [
            (label, draft)
            for label, draft in labelled
            if label not in excluded and (label in only or not options.only)
        ]

    def _faults(self, draft: ToolDraft) -> list[Problem]:
        name = draft.tool.name
        kind = "skill" if draft.tool.is_skill else "tool"
        hint = f"To continue without this {kind}: --exclude '{name}'."
        if draft.fault:
            return [Problem(f"{kind} {literal(name)} {draft.fault} {hint}", draft.file, draft.line)]
        doc, where = self._schema_locations.get(id(draft), (None, []))
        return [
            Problem(
                f"{name}: invalid schema at {path_text(path) or 'the top level'}: {advice} {hint}",
                draft.file,
                doc.line([*where, *path]) if doc else draft.line,
            )
            for path, advice in schema_faults(draft.tool.parameters)
        ]


def _note_warnings(drafts: Sequence[ToolDraft]) -> list[Problem]:
    """One warning for each distinct note in a file, naming the tools that share it."""
    noted: dict[tuple[str, str], list[ToolDraft]] = defaultdict(list)
    for draft in drafts:
        for note in draft.notes:
            noted[draft.file, note].append(draft)
    warnings = []
    for (file, note), (first, *others) in noted.items():
        message = f"tool {literal(first.tool.name)} {note}"
        if others:
            message += f" The same applies to {listed((other.tool.name for other in others), 3)}."
        warnings.append(Problem(message, file, first.line))
    return warnings
