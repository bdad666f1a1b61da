"""The checks of whole tools: one that is gone, and a new one that the model never chooses."""

from collections.abc import Collection, Container, Mapping, Sequence

from whichtool.comparison.arm import Arm
from whichtool.comparison.gate_result import Suspect
from whichtool.features.gate.evidence import AskTrials, CaseEvidence, scores_of
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey, CellKey, TrialKey

ToolsThen = Mapping[tuple[str, str], Collection[str]]
"""By suite and variant, the names of the earlier tools. A renamed tool has its name of today."""

NEW_TOOL_TRIALS = 16
"""A new tool is "never chosen" after this many trials. One that is chosen half of the time misses
them all once in 65,536 runs."""


def tools_gone_from_suites(experiment: Experiment) -> dict[CaseKey, list[str]]:
    """Map each case that cannot pass, because its suite has lost tools, to those tools."""
    gone = {}
    for suite in experiment.suites:
        offered = {tool.name for tool in suite.tools}
        for case in suite.cases:
            missing = case.expected_tools() - offered
            if case.tools is None and _cannot_pass_without(case, missing):
                gone[CaseKey(suite.name, case.id)] = sorted(missing)
    return gone


def tools_gone(experiment: Experiment, tools_then: ToolsThen) -> dict[CaseKey, list[str]]:
    """Do the same for the variants that are another version of the tools too, except on `xfail`."""
    gone = {}
    for view in experiment.views:
        if not view.version:
            continue
        offered = {tool.name for tool in view.version}
        missing = set(tools_then.get((view.suite, view.variant), ())) - offered
        for case_id in view.unfit:
            key = CaseKey(view.suite, case_id)
            if (case := experiment.cases.get(key)) and _cannot_pass_without(case, missing):
                gone[key] = sorted(case.expected_tools() & missing)
    gone |= tools_gone_from_suites(experiment)
    return {key: tools for key, tools in gone.items() if not experiment.cases[key].xfail}


def _cannot_pass_without(case: Case, tools: Container[str]) -> bool:
    return all(any(call.tool in tools for call in answer) for answer in case.expect)


def new_tools(experiment: Experiment, tools_then: ToolsThen) -> list[str]:
    known = {name for names in tools_then.values() for name in names}
    names = dict.fromkeys(tool.name for suite in experiment.suites for tool in suite.tools)
    return [name for name in names if known and name not in known]


def always_answers_alike(run: Run, cell: CellKey) -> bool:
    """Whether every repeat of a case sends the same request to a deterministic model."""
    views = (view for view in run.experiment.views if view.variant == cell.variant)
    return Arm(run, *cell).is_deterministic and not any(view.shuffled for view in views)


def never_chosen_tools(
    run: Run,
    new: Sequence[str],
    renamed: Sequence[str],
    evidence: Sequence[CaseEvidence],
    ask: AskTrials,
) -> list[Suspect]:
    """Find the new tools that some model calls in none of the cases that need them.

    A model's variants count together, because a variant may hide a description on purpose. A
    renamed tool counts as new if it changed so much that none of its cases can be compared.
    """
    suspects = []
    for tool in dict.fromkeys([*new, *renamed]):
        needing = [
            case
            for case in evidence
            if _cannot_pass_without(case.case, {tool})
            and not case.case.xfail
            and case.key.case_id not in run.experiment.view_for(case.key).unfit
        ]
        if tool not in new and any(case.then for case in needing):
            continue
        for model in run.experiment.models:
            cases = [case for case in needing if case.key.model == model.label]
            if cases and _is_never_chosen(tool, cases, run, ask):
                names = tuple(sorted({"/".join(case.key.case) for case in cases}))
                suspects.append(Suspect(tool=tool, role="unchosen", cases=names, model=model.label))
    return suspects


def _is_never_chosen(tool: str, cases: Sequence[CaseEvidence], run: Run, ask: AskTrials) -> bool:
    """Ask the cases again until the tool is called, or has been missed often enough."""
    may_vary = [case for case in cases if not always_answers_alike(run, case.key.cell)]
    while True:
        scores = scores_of(
            r for case in cases for r in (*case.results, *case.confirmations.values())
        )
        if any(call.name == tool for score in scores for call in score.calls):
            return False
        if len(scores) >= NEW_TOOL_TRIALS:
            return True
        if any(case.errors for case in cases):
            return False
        if not may_vary:
            return True
        asked = may_vary[: NEW_TOOL_TRIALS - len(scores)]
        keys = [
            TrialKey(*case.key, run.experiment.repeats + len(case.confirmations)) for case in asked
        ]
        for case, key, result in zip(asked, keys, ask(keys), strict=True):
            case.confirmations[key] = result
