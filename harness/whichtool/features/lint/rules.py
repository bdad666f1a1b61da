"""The rules' codes, and what a rule reports.

An error is certain: a request fails, a file contradicts itself, or a model is told nothing.
A warning is a judgement about wording or coverage.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from whichtool.util.errors import InputError, did_you_mean

Severity = Literal["error", "warning"]


class Rule(NamedTuple):
    severity: Severity
    fix: str


RULES = {
    "no-description": Rule("error", "Say what the tool does and when to use it."),
    "weak-description": Rule("warning", "Say what the tool returns, and when to use it."),
    "similar-tools": Rule("warning", "Say in each when to use the other, or merge them."),
    "generic-name": Rule("warning", "Name the action and its object: search_orders."),
    "stale-reference": Rule("warning", "Correct the tool's name, or remove the sentence."),
    "untyped-parameter": Rule("warning", "Give the parameter a type."),
    "undescribed-parameter": Rule("warning", "Describe the parameter, with its unit or format."),
    "wrapper-argument": Rule("warning", "Declare the real arguments, each by name and type."),
    "enum-in-prose": Rule("warning", "Put the values in an enum."),
    "date-without-format": Rule("warning", "Add format: date or date-time, or a pattern."),
    "unexplained-optional": Rule(
        "warning", "Add a default, or say what happens when it is omitted."
    ),
    "bad-default": Rule("error", "Correct the default, or widen the schema."),
    "null-default": Rule("warning", "Add null to its type, or drop the default."),
    "ignored-nullable": Rule("warning", "Add null to its type, and to its enum if it has one."),
    "unknown-required": Rule("error", "Declare the parameter, or take it out of required."),
    "required-with-default": Rule("warning", "Take it out of required, or drop the default."),
    "unusable-tool": Rule("error", "Correct the tool, or leave it out with --exclude."),
    "duplicate-name": Rule("error", "Give each tool its own name."),
    "illegal-name": Rule("error", "Use at most 64 letters, digits, _ and -."),
    "unportable-name": Rule("warning", "Rename it, if you use a provider that it affects."),
    "unportable-schema": Rule("warning", "Change it, if you use a provider that it affects."),
    "long-description": Rule("warning", "Move detail into the parameters' descriptions."),
    "skill-format": Rule("warning", "Follow the Agent Skills format."),
    "cut-by-host": Rule("warning", "Shorten the text, and put what matters first."),
    "hard-to-find": Rule("warning", "Describe the tool in the words that users ask with."),
    "too-many-tools": Rule("warning", "Offer fewer tools in one request."),
    "uncovered-tool": Rule("warning", "Add a case that expects the tool."),
    "no-silent-case": Rule("warning", "Add a case with `expect: []`."),
    "duplicate-question": Rule("warning", "Remove one of the cases. To ask again, use --repeats."),
    "conflicting-cases": Rule("error", "Keep one case, with expect_any if both are right."),
    "rejected-expectation": Rule("error", "Correct the expected value, or the schema."),
    "load-warning": Rule("warning", "Follow the advice in the message."),
}


@dataclass(frozen=True)
class Finding:
    """One fault. `code` names its rule, as listed in docs/lint.md."""

    code: str
    message: str
    file: str | None = None
    line: int | None = None
    tool: str | None = None
    parameter: str | None = None
    """The parameter's path, such as `items[].sku`."""
    case_id: str | None = None

    @property
    def severity(self) -> Severity:
        return RULES[self.code].severity

    @property
    def fix(self) -> str:
        return RULES[self.code].fix


class Flaw(NamedTuple):
    """A finding in one tool, before its file and line are known."""

    code: str
    message: str
    path: tuple[str | int, ...] = ()
    """The path into the tool's schema."""
    parameter: str | None = None


def known_codes(codes: Iterable[str]) -> set[str]:
    """Split comma-separated rule codes. Raises `InputError` for unknown ones."""
    given = [code.strip() for text in codes for code in text.split(",") if code.strip()]
    if unknown := [code for code in given if code not in RULES]:
        raise InputError(
            *(f'no lint rule "{code}". {did_you_mean(code, RULES)}' for code in unknown)
        )
    return set(given)
