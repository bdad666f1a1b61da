"""The built-in steps, and parsing a variant as it is typed: steps joined by `+`.

To add a step, add an entry to `STEPS`.
"""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from whichtool.types.tool import SKILLS_PREFIX, Tool
from whichtool.util.document import parse_document, plain_scalar
from whichtool.util.errors import InputError, did_you_mean
from whichtool.util.files import resolve_from
from whichtool.util.redaction import redact_data
from whichtool.util.text import digest, literal, plural
from whichtool.variants import edits, hosts, names
from whichtool.variants.draft import DraftTool, ViewDraft, parse_count

Change = Literal[
    "descriptions",
    "enums",
    "schemas",
    "names",
    "order",
    "catalogue",
    "finding",
    "prompt",
    "parameters",
    "unknown",
]


@dataclass(frozen=True)
class StepKind:
    meaning: str
    """What the step does, in a few words for reports. `{}` stands for the argument."""
    changes: Change
    apply: Callable[[ViewDraft, str], None]
    """Raises `InputError` for an argument that it cannot use."""
    argument: str = ""
    """What follows the colon, as the manual writes it. Empty if nothing does."""
    undone_by: frozenset[Change] = frozenset()
    """The kinds of later step that may cancel its effect."""


def _edit_tools(edit: Callable[[Tool], Tool]) -> Callable[[ViewDraft, str], None]:
    return lambda draft, _: draft.edit_tools(edit)


def _set_fields(**fields: object) -> Callable[[ViewDraft, str], None]:
    return lambda draft, _: draft.fields.update(fields)


def _set_count(field: str) -> Callable[[ViewDraft, str], None]:
    return lambda draft, text: draft.fields.update({field: parse_count(text, field, "5")})


def _host(draft: ViewDraft, argument: str) -> None:
    name, _, server = argument.partition(":")
    if (host := hosts.known_hosts().get(name)) is None:
        raise InputError(f"no host {literal(name)}. {did_you_mean(name, hosts.known_hosts())}")
    skills = [tool for tool in draft.tools if tool.shown.is_skill]
    draft.tools = [tool for tool in draft.tools if not tool.shown.is_skill]
    if draft.tools or not skills:
        hosts.apply_host_names(draft, host, server)
        hosts.add_host_flags(draft, host)
        for step in host.steps.split("+"):
            kind, _, value = step.strip().partition(":")
            STEPS[kind].apply(draft, value)
    hosts.apply_host_to_skills(replace(draft, tools=skills, source_instructions=[]), host)
    if skills and draft.tools and draft.fields.get("search"):
        draft.fields["lists_skills"] = True
    draft.tools += skills
    draft.fields["host"] = f"{host.title} as of {host.read}"


def _distractors(draft: ViewDraft, argument: str) -> None:
    """Insert tools from the pool at seeded positions, keeping the order of the suite's tools.

    The tools chosen for a larger count include those chosen for a smaller one.
    """

    def normalized(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold()

    count, seed = parse_count(argument, "distractors", "20", least=0), draft.inputs.seed
    taken = {
        normalized(name) for tool in draft.tools for name in (tool.written.name, tool.shown.name)
    }
    candidates = {normalized(tool.name): tool for tool in draft.inputs.pool}
    available = [tool for name, tool in candidates.items() if name not in taken]
    if len(available) < count:
        raise InputError(
            f"distractors:{count} asks for too many tools. Apart from the suite's own, the pool "
            f"of distractors has {plural(len(available), 'tool')}. Ask for fewer, or pass a "
            "larger pool with --distractors."
        )
    for tool in sorted(available, key=lambda tool: digest([seed, tool.name]))[:count]:
        index = int(digest([seed, "place", tool.name]), 16) % (len(draft.tools) + 1)
        draft.tools.insert(index, DraftTool(tool, tool, is_distractor=True))


def _system(draft: ViewDraft, file: str) -> None:
    if not file:
        raise InputError('"system" needs a file, as in system:prompt.txt.')
    path = resolve_from(draft.inputs.folder, file)
    # Line endings and a final newline depend on the editor, so they are not part of the prompt.
    text = redact_data(draft.inputs.read_text(path).replace("\r\n", "\n").rstrip())
    if not text:
        raise InputError(f"{path} is empty. Write the prompt in it, or use the step no-system.")
    draft.fields.update(system=text, system_file=str(path))


def _param(draft: ViewDraft, argument: str) -> None:
    key, _, text = (part.strip() for part in argument.partition("="))
    step = f"param:{argument}"
    if not key or not text:
        raise InputError(f"{literal(step)} needs KEY=VALUE, as in param:temperature=0.7.")
    value = parse_document(text, step).data if text[0] in "{[\"'" else plain_scalar(text)
    draft.fields["request_params"] = draft.fields.get("request_params", {}) | {key: value}


STEPS = {
    "vague": StepKind(
        "each tool's name as its only description", "descriptions", _edit_tools(edits.vague)
    ),
    "first-sentence": StepKind(
        "descriptions cut to one sentence", "descriptions", _edit_tools(edits.first_sentences)
    ),
    "no-descriptions": StepKind(
        "no descriptions", "descriptions", _edit_tools(edits.no_descriptions)
    ),
    "no-param-descriptions": StepKind(
        "no descriptions of parameters", "descriptions", _edit_tools(edits.no_param_descriptions)
    ),
    "no-enums": StepKind("no lists of allowed values", "enums", _edit_tools(edits.no_enums)),
    "enums-in-prose": StepKind(
        "allowed values moved into the descriptions",
        "enums",
        _edit_tools(edits.enums_in_prose),
        undone_by=frozenset({"descriptions", "schemas", "unknown"}),
    ),
    "no-formats": StepKind(
        "no formats, patterns or bounds", "schemas", _edit_tools(edits.no_formats)
    ),
    "untyped": StepKind("parameters by name only", "schemas", _edit_tools(edits.untyped)),
    "strict": StepKind("the provider's strict mode", "schemas", _set_fields(strict=True)),
    "opaque-names": StepKind(
        "tools named tool_1, tool_2 and so on", "names", lambda draft, _: names.opaque_names(draft)
    ),
    "opaque-params": StepKind(
        "parameters named arg_1, arg_2 and so on",
        "names",
        lambda draft, _: names.opaque_params(draft),
    ),
    "shuffle": StepKind("the tools in a random order", "order", _set_fields(shuffled=True)),
    "distractors": StepKind("unrelated tools added ({})", "catalogue", _distractors, "N"),
    "system": StepKind("the system prompt in {}", "prompt", _system, "FILE"),
    "no-system": StepKind("no system prompt", "prompt", _set_fields(system="")),
    "no-instructions": StepKind(
        "the tools without their instructions",
        "prompt",
        lambda draft, _: draft.source_instructions.clear(),
    ),
    "param": StepKind("the request parameter {}", "parameters", _param, "KEY=VALUE"),
    "retrieve": StepKind(
        "only the top {} of the tools, ranked for the conversation",
        "finding",
        _set_count("retrieve"),
        "K",
    ),
    "search": StepKind(
        "tools hidden until a search finds them, {} at a time", "finding", _set_count("search"), "K"
    ),
    "list-names": StepKind(
        "the names of the hidden tools listed", "finding", _set_fields(lists_names=True)
    ),
    "prefix": StepKind("names that start with {}", "names", hosts.prefix, "TEXT"),
    "cut-names": StepKind("names cut to a length of {}", "names", hosts.cut_names, "N"),
    "truncate": StepKind("descriptions cut to a length of {}", "descriptions", hosts.truncate, "N"),
    "drop": StepKind("schemas without {}", "schemas", hosts.drop, "KEYWORDS"),
    "drop-at-root": StepKind(
        "schemas without {} at the top", "schemas", partial(hosts.drop, at_root=True), "KEYWORDS"
    ),
    "keep": StepKind("schemas with only {}", "schemas", hosts.keep, "KEYWORDS"),
    "schema-limit": StepKind(
        "no descriptions in schemas over {} bytes", "descriptions", hosts.schema_limit, "BYTES"
    ),
    "tool-limit": StepKind("a tool limit of {}", "schemas", hosts.tool_limit, "N"),
    "host": StepKind("an approximation of what the host {} shows", "unknown", _host, "NAME"),
}


# A `+` inside quotes or brackets belongs to a parameter's value. One that no step can follow
# belongs to a git ref, as in `git:c++`.
_STEP_TEXT = re.compile(
    r"git:(?:[^+]|\+(?=[-+/]|$))*|"
    r"""(?:="[^"]*"|='[^']*'|=\[.*?\](?=\s*(?:\+|$))|=\{.*?\}(?=\s*(?:\+|$))|[^+])*"""
)


@dataclass(frozen=True)
class VariantStep:
    text: str
    name: str
    argument: str = ""
    kind: StepKind | None = None
    """None for a rewrite, or for another version of the tools."""

    @property
    def changes(self) -> frozenset[Change]:
        return frozenset({self.kind.changes if self.kind else "unknown"})

    @property
    def undone_by(self) -> frozenset[Change]:
        return self.kind.undone_by if self.kind else frozenset()

    @property
    def meaning(self) -> str:
        if self.kind:
            return self.kind.meaning.format(self.argument)
        if self.name == "git":
            return f"the tools and prompt as at {self.argument}"
        return f"the tools in {self.text}" if self.names_a_file else f"the rewrite {self.text}"

    @property
    def names_a_file(self) -> bool:
        """Whether the step is another version of the tools: a tool file or a folder of skills."""
        is_file = self.text.lower().endswith((".yaml", ".yml", ".json"))
        return self.kind is None and (is_file or self.text.startswith(SKILLS_PREFIX))


def parse_variant(text: str, rewrites: Container[str] = ()) -> tuple[VariantStep, ...]:
    """Split `text` into its steps, leaving out `original`.

    A rewrite takes precedence over a built-in step of the same name.
    """
    parts, position = [], 0
    while (
        text not in rewrites
        and position <= len(text)
        and (found := _STEP_TEXT.match(text, position))
    ):
        parts.append(found[0].strip())
        position = found.end() + 1
    kept = (part for part in parts or [text] if part != "original" or part in rewrites)
    return tuple(_parse_step(part, rewrites) for part in kept)


def _parse_step(text: str, rewrites: Container[str]) -> VariantStep:
    if text in rewrites:
        return VariantStep(text, text)
    name, colon, argument = text.partition(":")
    kind = STEPS.get(name)
    return VariantStep(
        text, name, argument, kind if kind and (kind.argument or not colon) else None
    )
