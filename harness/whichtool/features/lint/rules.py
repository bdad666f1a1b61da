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
    "weak-description": Rule("warning", "Add what it returns, and when to use it or not."),
    "similar-tools": Rule(
        "warning", "Say in each description when to use the other tool, or merge the tools."
    ),
    "generic-name": Rule("warning", "Name the action and its object, as in search_orders."),
    "stale-reference": Rule("warning", "Mention a tool that is offered, or remove the sentence."),
    "untyped-parameter": Rule("warning", "Give it a type."),
    "undescribed-parameter": Rule("warning", "Say what it means, with its unit or format."),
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
    "unusable-tool": Rule("error", "Correct it, or leave it out with --exclude."),
    "duplicate-name": Rule("error", "Rename one of them."),
    "illegal-name": Rule("error", "Use at most 64 letters, digits, _ and -."),
    "unportable-name": Rule("warning", "Rename it, if you use the providers named."),
    "unportable-schema": Rule("warning", "Change the schema, if you use the providers named."),
    "long-description": Rule("warning", "Move detail into the parameters' descriptions."),
    "skill-format": Rule("warning", "Follow the Agent Skills format, which some clients enforce."),
    "cut-by-host": Rule("warning", "Shorten it, and put what matters first."),
    "hard-to-find": Rule(
        "warning", "Add the words that users would search for to its description."
    ),
    "too-many-tools": Rule("warning", "Offer fewer tools in one request."),
    "uncovered-tool": Rule("warning", "Add a case that expects it."),
    "no-silent-case": Rule("warning", "Add a case with `expect: []`."),
    "duplicate-question": Rule(
        "warning", "Remove one. To ask a question several times, use --repeats."
    ),
    "conflicting-cases": Rule("error", "Keep one, with expect_any if both answers are right."),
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
