"""Asking the writer for cases, and validating each one that it proposes.

A request asks for several cases of one tool, so that the writer can make them differ. Valid cases
are kept, and the rest are asked for again with what was wrong.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

from pydantic import BaseModel, Field, ValidationError

from whichtool.features.authoring.generate.prompts import CaseKind, cases_prompt
from whichtool.features.authoring.options import GenerateOptions
from whichtool.features.authoring.writer import (
    ATTEMPTS,
    Unusable,
    Writer,
    json_objects,
    writer_request,
)
from whichtool.loading.expected_values import lenient_args
from whichtool.loading.suites import load_suite
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import MISSING, default_of, path_text, properties
from whichtool.scoring.arguments import describe_violation
from whichtool.types.base import Json
from whichtool.types.tool import Tool, Toolset
from whichtool.types.trial import Reply, Request
from whichtool.util.errors import InputError
from whichtool.util.text import literal
from whichtool.util.words import name_words, words

_CASES_PER_REQUEST = 6
"""Few enough for the answer to fit into a model's default `max_tokens`."""


class ProposedCall(BaseModel):
    tool: str
    arguments: Json = Field(default_factory=dict)


class Proposal(BaseModel):
    """A case as the writer gives it."""

    kind: CaseKind
    question: str
    scenario: str | None = None
    call: ProposedCall | None = None
    lookups: list[str] | None = None


@dataclass
class Assignment:
    """The cases to write for one tool, and those written so far."""

    tool: str
    """Empty for the no-call cases."""
    planned: Counter[CaseKind]
    kept: list[Proposal] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    """What was wrong with the last answer."""

    @property
    def remaining(self) -> Counter[CaseKind]:
        return self.planned - Counter(proposal.kind for proposal in self.kept)

    @property
    def min_requests(self) -> int:
        return ceil(self.planned.total() / _CASES_PER_REQUEST)

    @property
    def max_requests(self) -> int:
        return self.min_requests + ATTEMPTS - 1

    def request(self, system: str, seed: int, number: int = 0) -> Request:
        wanted = Counter(list(self.remaining.elements())[:_CASES_PER_REQUEST])
        written = [case.model_dump_json(include={"scenario", "question"}) for case in self.kept]
        prompt = cases_prompt(self.tool, wanted, written, self.advice)
        # At temperature 0, only another prompt gets other cases.
        if seed or number:
            prompt += f"\nThis is draft {seed}, request {number + 1}. Avoid the obvious situations."
        return writer_request(system, prompt)


def plan_assignments(
    tools: Sequence[Tool], wanted: Sequence[str], options: GenerateOptions
) -> list[Assignment]:
    planned: dict[str, dict[CaseKind, int]] = {
        tool.name: {
            "direct": options.per_tool,
            "near-miss": min(options.near_misses, len(tools) - 1),
            "missing-info": min(options.missing, _required_values(tool)),
        }
        for tool in tools
        if tool.name in wanted
    }
    no_call = min(max(2, len(wanted) // 2), 12) if options.no_call is None else options.no_call
    if no_call:
        planned[""] = {"no-call": no_call}
    return [Assignment(tool, Counter(counts)) for tool, counts in planned.items()]


def _required_values(tool: Tool) -> int:
    schema = tool.parameters
    declared = properties(schema, schema)
    required = schema.get("required", ())
    return sum(default_of(declared.get(name), schema) is MISSING for name in required)


def expectation(proposal: Proposal, tools: Sequence[Tool]) -> Json:
    """The keys of a case that say what it expects."""
    if proposal.call is None:
        lookups = proposal.lookups if proposal.kind == "missing-info" else None
        if lookups:
            return {"expect_any": [[], *([name] for name in dict.fromkeys(lookups))]}
        return {"expect": []}
    tool = next(tool for tool in tools if tool.name == proposal.call.tool)
    args = lenient_args(proposal.call.arguments, tool.parameters, proposal.question)
    return {"expect": [{"tool": tool.name} | ({"args": args} if args else {})]}


@dataclass
class Drafter:
    writer: Writer
    toolset: Toolset
    system: str
    seed: int
    _questions: set[tuple[str, ...]] = field(default_factory=set)

    def fill(self, assignments: Sequence[Assignment]) -> None:
        """Every tool is asked for once before any is again, so a small budget covers the most."""
        number = 0
        while assignments := [a for a in assignments if a.remaining and number < a.max_requests]:
            requests = [a.request(self.system, self.seed, number) for a in assignments]
            answers = zip(assignments, self.writer.ask(requests), strict=True)
            answered = [(assignment, reply) for assignment, reply in answers if reply]
            for assignment, reply in answered:
                self._read(assignment, reply)
            assignments, number = [assignment for assignment, _ in answered], number + 1

    def _read(self, assignment: Assignment, reply: Reply) -> None:
        assignment.advice = []
        try:
            found = json_objects(reply, "question")
        except Unusable as fault:
            self.writer.reject(assignment.tool, fault, reply.text)
            assignment.advice.append(fault.advice)
            return
        for data in found:
            try:
                assignment.kept.append(self._accept(assignment, data))
            except Unusable as fault:
                self.writer.reject(assignment.tool, fault, json.dumps(data, ensure_ascii=False))
                assignment.advice.append(f"{literal(data['question'])}: {fault.advice}")

    def _accept(self, assignment: Assignment, data: Json) -> Proposal:
        try:
            proposal = Proposal.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            raise Unusable("malformed", f"{path_text(first['loc'])}: {first['msg']}.") from None
        if not assignment.remaining[proposal.kind]:
            raise Unusable("not asked for", f"No further {proposal.kind} case was asked for.")
        wording = tuple(words(proposal.question))
        if not wording:
            raise Unusable("empty", "Write the user's message.")
        if wording in self._questions:
            raise Unusable("duplicate", "That message is already written.")
        # A name of one word, such as `refund`, is also what a user would say.
        if len(name_words(assignment.tool)) > 1 and assignment.tool in proposal.question:
            raise Unusable("names the tool", "Users do not know the names of the tools.")
        self._check_call(proposal, assignment.tool)
        entry = {"question": proposal.question} | expectation(proposal, self.toolset.tools)
        try:
            load_suite({"cases": [entry]}, self.toolset)
        except InputError as error:
            raise Unusable("invalid call", error.problems[0].message) from None
        self._questions.add(wording)
        return proposal

    def _check_call(self, proposal: Proposal, name: str) -> None:
        call = proposal.call
        if proposal.kind in ("missing-info", "no-call"):
            if call:
                raise Unusable("has a call", f"In a {proposal.kind} case, `call` is null.")
            if name in (proposal.lookups or ()):
                raise Unusable("invalid call", f"{name} cannot look up its own argument.")
            return
        if call is None or call.tool != name:
            raise Unusable("does not ask for the tool", f"The right call must be one to {name}.")
        schema = next(tool.parameters for tool in self.toolset.tools if tool.name == name)
        for fault in violations(schema, call.arguments):
            place = path_text(fault.path) or "the arguments"
            raise Unusable("invalid call", f"{place}: {describe_violation(fault)}.")
