"""Cases that ask the same: copies, conflicts, and the branches of one task, which are neither."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from whichtool.features.lint.rules import Finding
from whichtool.types.suite import Case, Step, Suite
from whichtool.util.text import digest, literal

_Names = tuple[str, ...]


def duplicates(suite: Suite) -> Iterator[Finding]:
    branches: dict[str, list[Case]] = defaultdict(list)
    for case in suite.cases:
        setting = case.model_dump(include={"system", "history", "tools", "allow"})
        question = " ".join(case.question.casefold().split()).rstrip(".?!。？！ ")
        earlier = branches[digest([question, setting])]
        for twin in earlier:
            if code := _fault(case, twin):
                message = f"{literal(case.id)} asks the same as {literal(twin.id)}"
                message += f" on line {twin.line}" if twin.line else ""
                message += ", but expects other tools" if code == "conflicting-cases" else ""
                yield Finding(code, message, suite.path, case.line, case_id=case.id)
                break
        else:
            earlier.append(case)


def _fault(one: Case, other: Case) -> str | None:
    """None if the model is told something that sets the two apart before their answers differ."""
    steps = [case.steps or (Step(expect=case.expect),) for case in (one, other)]
    for number, pair in enumerate(zip(*steps, strict=False), 1):
        ours, theirs = map(_told, pair)
        if not (shared := ours.keys() & theirs.keys()):
            if any(_may_part(one, a, other, b) for a in ours for b in theirs):
                return None
            return "conflicting-cases"
        if number < min(map(len, steps)) and any(ours[each] != theirs[each] for each in shared):
            return None
    return "duplicate-question"


def _told(step: Step) -> dict[_Names, list[str]]:
    """By the tools of each acceptable answer, what the model hears next."""
    found = {}
    for answer in step.expect:
        calls = sorted(
            (call.tool, step.result(n) if step.results else "") for n, call in enumerate(answer)
        )
        found[tuple(tool for tool, _ in calls)] = [result for _, result in calls] or [step.user]
    return found


def _may_part(one: Case, ours: _Names, other: Case, theirs: _Names) -> bool:
    """Whether some reply is right for both, though it does not complete both answers."""

    def leads_into(names: _Names, case: Case, answer: _Names) -> bool:
        allowed = case.allow.keys() - case.forbid
        rest = Counter(name for name in names if name not in allowed or name in answer)
        begins = case.steps and rest <= Counter(answer)
        return bool(names) and bool(not rest or begins or rest == Counter(answer))

    in_turn = one.steps and other.steps and set(ours) & set(theirs)
    return bool(in_turn) or leads_into(ours, other, theirs) or leads_into(theirs, one, ours)
