"""Warnings about a model's server that follow from the replies of a finished run."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from whichtool.types.run import Notice, Run
from whichtool.types.trial import CaseKey
from whichtool.types.view import View
from whichtool.util.text import plural
from whichtool.wire.tools import compact_json

# Schemas take 3 to 4 characters a token, so fewer tokens than this cannot have held them.
_MAX_CHARACTERS_PER_TOKEN = 5
_MIN_CASES = 10
_ADVICE = (
    "Check that the server has tool calling enabled, and that its chat template includes the tools."
)


@dataclass
class _Evidence:
    """What the trials of a model that never made a call say about whether it saw the tools."""

    cases_expecting_call: set[CaseKey] = field(default_factory=set)
    prompts: int = 0
    """The prompts that offered tools and whose tokens the server counted."""
    short_prompts: int = 0
    """Those of them that had too few tokens to hold the tools."""
    example: tuple[int, int] = (0, 0)
    """The reported and the minimum token count of one short prompt."""

    def count_prompt(self, tokens: int, characters: int) -> None:
        minimum = characters // _MAX_CHARACTERS_PER_TOKEN
        self.prompts += 1
        if tokens < minimum:
            self.short_prompts += 1
            self.example = tokens, minimum

    def finding(self) -> str | None:
        cases = len(self.cases_expecting_call)
        if cases and self.short_prompts > self.prompts / 2:
            tokens, minimum = self.example
            return (
                "the server seems to have ignored the tools: no reply contains a tool call, and "
                f"it counted {tokens:,} prompt tokens although the tools alone take at least "
                f"{minimum:,}."
            )
        if cases >= _MIN_CASES:
            return (
                f"the server may have ignored the tools: {cases:,} cases expect a tool call, and "
                "no reply contains one."
            )
        return None


def truncation_notices(run: Run) -> list[Notice]:
    """Warn of replies that were truncated under a token limit that the server forced on us.

    Such a failure may not be the model's fault.
    """
    limited_models = {
        notice.model for notice in run.manifest.notices if notice.code == "max_tokens"
    }
    truncated = Counter(
        trial.model
        for trial in (result.trial for result in run.results)
        if trial.model in limited_models
        and any(reply.ending == "truncated" for reply in trial.replies)
    )
    return [
        Notice(
            code="cut_short",
            model=model,
            message=f"the server's token limit cut off the reply in {plural(count, 'trial')}, so "
            "the figures may understate this model. Offer fewer tools, or raise that "
            "limit.",
        )
        for model, count in truncated.items()
    ]


def ignored_tools_notices(run: Run) -> list[Notice]:
    """Warn of a server that seems to drop the tools.

    A server does that, and answers in prose, when its chat template has no place for tools.
    """
    if run.manifest.recorded:
        return []
    return [
        Notice(code="tools_ignored", model=model, message=f"{finding} {_ADVICE}")
        for model, evidence in _evidence_by_model(run).items()
        if (finding := evidence.finding())
    ]


def _evidence_by_model(run: Run) -> dict[str, _Evidence]:
    trials = [result.trial for result in run.results if result.trial.replies]
    models_with_calls = {trial.model for trial in trials if trial.replies[0].calls}
    by_model: dict[str, _Evidence] = defaultdict(_Evidence)
    length_by_view: dict[int, int] = {}
    for trial in trials:
        if trial.model in models_with_calls:
            continue
        view, case = run.experiment.view_for(trial.key), run.experiment.cases[trial.case]
        evidence, reply = by_model[trial.model], trial.replies[0]
        if all(case.expect) and reply.ending != "truncated":
            evidence.cases_expecting_call.add(trial.case)
        if reply.prompt_tokens is None or not view.tools or view.hides_tools:
            continue
        if id(view) not in length_by_view:
            length_by_view[id(view)] = _tools_length(view)
        characters = length_by_view[id(view)] + len(view.system_for(case)) + len(case.question)
        evidence.count_prompt(reply.prompt_tokens, characters)
    return by_model


def _tools_length(view: View) -> int:
    return sum(
        len(compact_json([tool.name, tool.description, tool.parameters])) for tool in view.tools
    )
