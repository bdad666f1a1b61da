"""Judging a run against a stored baseline."""

from collections.abc import Container, Sequence

from whichtool.comparison.gate_result import GateResult
from whichtool.comparison.setup import Change, setup_changes, setup_of
from whichtool.features.gate.baseline_file import Baseline
from whichtool.features.gate.coverage import find_exclusions
from whichtool.features.gate.detectors import AskRound, Confirmation, detect
from whichtool.features.gate.evidence import AskTrials, CaseEvidence, Checks
from whichtool.features.gate.machine import this_machine
from whichtool.features.gate.tool_checks import tools_gone_from_suites
from whichtool.features.gate.verdict import Reference, gate_result
from whichtool.scoring.rates import by_case_in_cell
from whichtool.scoring.risk import writing_tools
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.trial import CaseInCell, CaseKey


def judge_since_baseline(
    baseline: Baseline, renames: Sequence[Change], run: Run, ask: AskTrials, filtered: bool
) -> GateResult:
    """`filtered` says that --tag or --case chose the run's cases."""
    experiment, results = run.experiment, by_case_in_cell(run.results)
    evidence = [
        CaseEvidence(
            key,
            experiment.cases[key.case],
            results[key],
            exclusion,
            edit="new" if exclusion == "new" else "edited" if exclusion == "edited" else None,
            then=None if exclusion else baseline.outcome(*key),
            trials_then=baseline.repeats,
            writers=_writers(baseline, experiment, key),
        )
        for key, exclusion in find_exclusions(baseline, experiment).items()
    ]
    checks = Checks(evidence, experiment)
    ask_round = _round_asker(checks, ask, experiment.repeats, tools_gone_from_suites(experiment))
    detection = detect(
        checks.counts, baseline.repeats, experiment.repeats, ask_round, checks.outside_drop_test
    )
    changes = setup_changes(baseline.setup, setup_of(run, this_machine()), filtered)
    reference = _reference(baseline, [*renames, *changes])
    return gate_result(run, reference, evidence, checks.record(detection), detection.tries, ask)


def _writers(baseline: Baseline, experiment: Experiment, key: CaseInCell) -> set[str]:
    """The tools whose wrong calls the baseline counted as risky, and new ones that write."""
    if key.suite not in baseline.setup.suites:
        return set()
    if experiment.view_for(key).case_id is not None:  # A case's own tools are not recorded.
        return {*baseline.writing_tools}
    suite = baseline.setup.suites[key.suite]
    known = {*suite.tools, *suite.shown.get(key.variant, ())}
    return {*baseline.writing_tools, *(writing_tools(experiment, key.case, key.variant) - known)}


def _round_asker(
    checks: Checks, ask: AskTrials, repeats: int, cannot_pass: Container[CaseKey]
) -> AskRound:
    """The confirmation runs of a case in `cannot_pass` fail without a request."""

    def ask_round(confirmations: Sequence[Confirmation]) -> list[bool | None]:
        asked = [
            checks.by_cell[confirmation.cell][confirmation.case] for confirmation in confirmations
        ]
        keys = [check.trial(repeats + confirmations[0].attempt) for check in asked]
        possible = [key for key in dict.fromkeys(keys) if key.case not in cannot_pass]
        results = dict(zip(possible, ask(possible), strict=True))
        answers: list[bool | None] = []
        for check, key in zip(asked, keys, strict=True):
            if result := results.get(key):
                check.evidence.confirmations[key] = result
                answers.append(check.is_good(result.score) if result.score else None)
            else:
                answers.append(check.measure != "passed")
        return answers

    return ask_round


def _reference(baseline: Baseline, changes: Sequence[Change]) -> Reference:
    setup = baseline.setup
    return Reference(
        created=baseline.created,
        commit=baseline.git_commit,
        repeats=baseline.repeats,
        tools={
            (name, variant): {*suite.shown.get(variant, suite.tools)}
            for name, suite in setup.suites.items()
            for variant in setup.variants
        },
        renamed=[change.after or "" for change in changes if change.what == "renamed"],
        changes=changes,
        expected=baseline.tools_that_passed(),
    )
