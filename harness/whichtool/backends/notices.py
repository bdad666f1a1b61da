"""What a finished run shows about the servers that answered it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from whichtool.types.run import Notice, Run
from whichtool.types.trial import CaseKey
from whichtool.types.view import View
from whichtool.util.text import plural
from whichtool.wire.tools import compact

# Schemas take 3 to 4 characters a token, so fewer tokens than this cannot have held them.
_CHARACTERS_PER_TOKEN = 5
_ENOUGH_CASES = 10


@dataclass
class _Evidence:
    counted: int = 0
    too_short: int = 0
    example: tuple[int, int] = (0, 0)


def cut_short(run: Run) -> list[Notice]:
    """Under a limit that a server forced on us, a cut reply may not be the model's fault."""
    forced = {notice.model for notice in run.manifest.notices if notice.code == "max_tokens"}
    cut = Counter(
        trial.model
        for trial in (result.trial for result in run.results)
        if trial.model in forced and any(reply.ending == "truncated" for reply in trial.replies)
    )
    return [
        Notice(
            code="cut_short",
            model=model,
            message=f"the server's limit on tokens cut off the reply in {plural(count, 'trial')}, "
            "so the figures may understate this model. Offer fewer tools, or raise that limit.",
        )
        for model, count in cut.items()
    ]


def ignored_tools(run: Run) -> list[Notice]:
    """A server whose chat template has no place for tools drops them, and answers in prose."""
    if run.manifest.recorded:
        return []
    experiment = run.experiment
    trials = [result.trial for result in run.results if result.trial.replies]
    callers = {trial.model for trial in trials if trial.replies[0].calls}
    evidence: dict[str, _Evidence] = defaultdict(_Evidence)
    wanted: dict[str, set[CaseKey]] = defaultdict(set)
    sizes: dict[int, int] = {}
    for trial in trials:
        if trial.model in callers:
            continue
        view = experiment.view_for(trial.key)
        case = experiment.cases[trial.case]
        seen, tokens = evidence[trial.model], trial.replies[0].prompt_tokens
        if all(case.expect) and trial.replies[0].ending != "truncated":
            wanted[trial.model].add(trial.case)
        if tokens is None or not view.tools or view.hides_tools:
            continue
        if id(view) not in sizes:
            sizes[id(view)] = _size(view)
        least = (
            sizes[id(view)] + len(view.system_for(case)) + len(case.question)
        ) // _CHARACTERS_PER_TOKEN
        seen.counted += 1
        if tokens < least:
            seen.too_short += 1
            seen.example = tokens, least
    return [
        Notice(code="tools_ignored", model=model, message=f"{finding} {_ADVICE}")
        for model, seen in evidence.items()
        if wanted[model] and (finding := _finding(seen, len(wanted[model])))
    ]


_ADVICE = "Check that the server has tool calling on, and a chat template that shows tools."


def _size(view: View) -> int:
    return sum(len(compact([t.name, t.description, t.parameters])) for t in view.tools)


def _finding(seen: _Evidence, cases: int) -> str | None:
    if seen.too_short > seen.counted / 2:
        tokens, least = seen.example
        return (
            "the server seems to have ignored the tools: no reply holds a call, and it counted "
            f"{tokens:,} prompt tokens where the tools make at least {least:,}."
        )
    if cases >= _ENOUGH_CASES:
        return (
            f"the server may have ignored the tools: {cases:,} cases want a call, and no reply "
            "holds one."
        )
    return None
