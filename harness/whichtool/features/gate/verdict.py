"""Deciding whether a run has regressed since the baseline, and which tools are behind it.

A provider error is not evidence for or against a regression. It makes the result incomplete,
unless the answered trials alone confirm a failure.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from whichtool.comparison.gate_result import CaseStatus, GateCase, GateCell, GateResult, Suspect
from whichtool.comparison.setup import setup_changes, setup_of, with_message
from whichtool.features.gate.baseline_file import Baseline, Outcome
from whichtool.features.gate.coverage import find_exclusions
from whichtool.features.gate.detectors import (
    DROP_BUDGET,
    Detection,
    PassCounts,
    Reask,
    ReaskOutcome,
    detect,
)
from whichtool.features.gate.machine import this_machine
from whichtool.output.figures import miss_text
from whichtool.scoring.answer_text import answer_text, typical_score
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.groups import case_groups
from whichtool.scoring.rates import by_case_in_cell, rate, replies_in, usage
from whichtool.scoring.steps import expected_at_failure, step_calls
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseInCell, CaseKey, CellKey, TrialKey
from whichtool.util.text import digest

AskTrials = Callable[[Sequence[TrialKey]], Sequence[Result]]
"""Runs re-asks. Their repeat numbers continue from the run's last repeat."""


@dataclass
class _CaseEvidence:
    """Everything that is known about one case in one cell."""

    key: CaseInCell
    results: Sequence[Result]
    exclusion: CaseStatus | None
    """Why the case is not compared with the baseline. None if it is."""
    recorded: Outcome | None
    """Its outcome at baseline, if it is compared."""
    baseline_repeats: int
    is_represented: bool = False
    """Whether another case stands for this one's group in the test for a broad drop."""
    reasks: list[Result] = field(default_factory=list)
    reask_outcome: ReaskOutcome | None = None

    @property
    def scores(self) -> list[Score]:
        return [result.score for result in self.results if result.score]

    @property
    def errors(self) -> int:
        """A failed repair counts, since it leaves unknown whether a forbidden tool is called."""
        results = (*self.results, *self.reasks)
        return sum(not result.score or bool(result.repair_error) for result in results)

    @property
    def counts(self) -> PassCounts:
        passes = [score.passed for score in self.scores]
        passed_then = self.recorded.passed if self.recorded else 0
        return PassCounts(passed_then, self.baseline_repeats, sum(passes), len(passes))

    @property
    def status(self) -> CaseStatus:
        if self.exclusion:
            return self.exclusion
        passed_then, trials_then, passed_now, trials_now = self.counts
        if self.reask_outcome == "unanswered" or not trials_now:
            return "error"
        if self.reask_outcome:
            return self.reask_outcome
        if not passed_then and passed_now == trials_now:
            return "improved"
        return "lower" if passed_now * trials_then < passed_then * trials_now else "steady"


def evaluate_run(baseline: Baseline, run: Run, ask: AskTrials, filtered: bool) -> GateResult:
    """Compare a run with the baseline. `filtered` says that --tag or --case chose its cases."""
    experiment = run.experiment
    evidence = _evidence_by_cell(baseline, run)
    compared = {
        cell: recorded
        for cell, cases in evidence.items()
        if (recorded := [case for case in cases if case.recorded])
    }
    gone_from_suites = _tools_gone_from_suites(experiment)
    detection = _run_detectors(list(compared.values()), baseline, experiment, ask, gone_from_suites)
    p_values = dict(zip(compared, detection.p_values, strict=True))
    cells = tuple(
        _cell_result(cell, cases, p_values.get(cell, 1.0), experiment)
        for cell, cases in evidence.items()
    )
    misses = missed_floors(run)
    gone = _tools_gone_from_variants(baseline, experiment) | gone_from_suites
    verdict: Literal["passed", "failed", "incomplete"] = "passed"
    if detection.alarm or misses or gone:
        verdict = "failed"
    elif any(cell.errors for cell in cells):
        verdict = "incomplete"
    reasks = [result for cases in compared.values() for case in cases for result in case.reasks]
    changes = setup_changes(baseline.setup, setup_of(run, this_machine()), filtered)
    return GateResult(
        name=experiment.name,
        verdict=verdict,
        created=run.manifest.created,
        baseline_created=baseline.created,
        baseline_commit=baseline.git_commit,
        baseline_repeats=baseline.repeats,
        tries=detection.tries,
        misses=tuple(misses),
        missed=tuple(map(miss_text, misses)),
        suspects=tuple(_find_suspects((case for cell in cells for case in cell.cases), gone)),
        changes=tuple(map(with_message, changes)),
        notices=tuple(map(str, run.manifest.notices)),
        trials=len(run.results),
        reasks=len(reasks),
        cost=usage(replies_in([*run.results, *reasks])).spent,
        run=str(run.path) if run.path else None,
        cells=cells,
    )


def _evidence_by_cell(baseline: Baseline, run: Run) -> dict[CellKey, list[_CaseEvidence]]:
    results = by_case_in_cell(run.results)
    cells = defaultdict(list)
    for key, exclusion in find_exclusions(baseline, run.experiment).items():
        recorded = None if exclusion else baseline.outcome(*key)
        case = _CaseEvidence(key, results[key], exclusion, recorded, baseline.repeats)
        cells[key.cell].append(case)
    groups = case_groups(run.experiment)
    for cases in cells.values():
        _choose_one_for_each_group(
            [case for case in cases if case.recorded and case.scores], groups
        )
    return cells


def _choose_one_for_each_group(
    cases: Iterable[_CaseEvidence], groups: Mapping[CaseKey, str]
) -> None:
    """The choice is by a hash, so it depends neither on the results nor on the order of the cases.

    That keeps the test exact however strongly the cases of a group move together.
    """
    seen = set()
    for case in sorted(cases, key=lambda case: digest(case.key.case)):
        case.is_represented = groups[case.key.case] in seen
        seen.add(groups[case.key.case])


def _run_detectors(
    cells: Sequence[Sequence[_CaseEvidence]],
    baseline: Baseline,
    experiment: Experiment,
    ask: AskTrials,
    cannot_pass: Container[CaseKey],
) -> Detection:
    """Run the detectors, and record on each case its re-asks and how they ended.

    The re-asks of a case in `cannot_pass` fail without a request.
    """
    by_key = {case.key: case for cases in cells for case in cases}

    def ask_round(reasks: Sequence[Reask]) -> list[bool | None]:
        keys = [
            TrialKey(*cells[reask.cell][reask.case].key, experiment.repeats + reask.attempt)
            for reask in reasks
        ]
        passed: dict[TrialKey, bool | None] = dict.fromkeys(keys, False)
        for result in ask([key for key in keys if key.case not in cannot_pass]):
            by_key[result.trial.key.case_in_cell].reasks.append(result)
            passed[result.trial.key] = result.score.passed if result.score else None
        return [passed[key] for key in keys]

    counts = [[case.counts for case in cases] for cases in cells]
    represented = {
        (cell_index, case_index)
        for cell_index, cases in enumerate(cells)
        for case_index, case in enumerate(cases)
        if case.is_represented
    }
    detection = detect(counts, baseline.repeats, experiment.repeats, ask_round, represented)
    for (cell_index, case_index), outcome in detection.reask_outcomes.items():
        cells[cell_index][case_index].reask_outcome = outcome
    return detection


def _cell_result(
    cell: CellKey, cases: Sequence[_CaseEvidence], p_value: float, experiment: Experiment
) -> GateCell:
    answered = [case for case in cases if case.recorded and case.scores]
    now = rate(result for case in answered for result in case.results)
    passed_then = sum(case.counts.passed_then for case in answered)
    trials_then = sum(case.baseline_repeats for case in answered)
    return GateCell(
        variant=cell.variant,
        model=cell.model,
        compared=len(answered),
        merged=sum(case.is_represented for case in answered),
        then=passed_then / trials_then if now else None,
        now=now.value if now else None,
        interval=(now.low, now.high) if now else None,
        p_value=p_value if now else None,
        dropped=p_value <= DROP_BUDGET,
        errors=sum(case.errors for case in cases),
        cases=tuple(_case_result(case, experiment.cases[case.key.case]) for case in cases),
    )


def _case_result(evidence: _CaseEvidence, case: Case) -> GateCase:
    then, scores = evidence.recorded, evidence.scores
    now = typical_score(scores, passing=False) if scores else None
    errors = (
        result.trial.error or "no answer"
        for result in (*evidence.results, *evidence.reasks)
        if result.score is None or result.repair_error
    )
    calls = step_calls(case, now) if now else ()
    return GateCase(
        suite=evidence.key.suite,
        case_id=evidence.key.case_id,
        question=case.question,
        status=evidence.status,
        passed_then=then.passed if then else None,
        passed_now=sum(score.passed for score in scores),
        trials_now=len(scores),
        reasks=len(evidence.reasks),
        then=then.did if then else None,
        now=answer_text(now) if now else None,
        reason=now.reason if now else None,
        error=next(errors, None),
        expected=tuple(sorted(expected_at_failure(case, now) if now else case.expected_tools())),
        called=tuple(call.name for call in calls if call.offered),
    )


def _tools_gone_from_suites(experiment: Experiment) -> dict[CaseKey, list[str]]:
    """Map each case that cannot pass, because its suite has lost tools, to those tools."""
    gone = {}
    for suite in experiment.suites:
        offered = {tool.name for tool in suite.tools}
        for case in suite.cases:
            missing = case.expected_tools() - offered
            if case.tools is None and _cannot_pass_without(case, missing):
                gone[CaseKey(suite.name, case.id)] = sorted(missing)
    return gone


def _tools_gone_from_variants(
    baseline: Baseline, experiment: Experiment
) -> dict[CaseKey, list[str]]:
    """Do the same for variants that are another version of the tools, and have lost some."""
    gone = {}
    for view in experiment.views:
        then = baseline.setup.suites.get(view.suite)
        if not (then and view.version and view.variant in baseline.setup.variants):
            continue
        offered = {tool.name for tool in view.version}
        missing = then.shown.get(view.variant, then.tools).keys() - offered
        for case_id in view.unfit:
            key = CaseKey(view.suite, case_id)
            if (case := experiment.cases.get(key)) and _cannot_pass_without(case, missing):
                gone[key] = sorted(case.expected_tools() & missing)
    return gone


def _cannot_pass_without(case: Case, tools: Container[str]) -> bool:
    return all(any(call.tool in tools for call in answer) for answer in case.expect)


def _find_suspects(cases: Iterable[GateCase], gone: Mapping[CaseKey, list[str]]) -> list[Suspect]:
    """List the tools that are gone, then those that several regressed cases expect or call."""
    cases_by_tool: dict[tuple[str, Literal["gone", "expected", "called"]], set[CaseKey]]
    cases_by_tool = defaultdict(set)
    for key, tools in gone.items():
        for tool in tools:
            cases_by_tool[tool, "gone"].add(key)
    for case in cases:
        key = CaseKey(case.suite, case.case_id)
        if case.status != "regressed" or key in gone:
            continue
        for tool in case.expected:
            cases_by_tool[tool, "expected"].add(key)
        for tool in sorted(set(case.called) - set(case.expected)):
            cases_by_tool[tool, "called"].add(key)
    suspects = (
        Suspect(tool=tool, role=role, cases=tuple(sorted(map("/".join, keys))))
        for (tool, role), keys in cases_by_tool.items()
        if role == "gone" or len(keys) > 1
    )
    return sorted(suspects, key=lambda suspect: (suspect.role != "gone", -len(suspect.cases)))
