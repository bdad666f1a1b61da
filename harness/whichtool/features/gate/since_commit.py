"""Judging a run against the same cases asked with the tools and prompts of a commit."""

from collections.abc import Container, Sequence

from whichtool.comparison.gate_result import CaseStatus, GateResult
from whichtool.comparison.types import is_same_model
from whichtool.features.gate.commit_sides import CommitSides
from whichtool.features.gate.detectors import Confirmation
from whichtool.features.gate.evidence import AskTrials, CaseEvidence, Checks, outcome_of, scores_of
from whichtool.features.gate.paired_detector import AskPairs, detect_paired
from whichtool.features.gate.tool_checks import always_answers_alike, tools_gone_from_suites
from whichtool.features.gate.verdict import gate_result
from whichtool.scoring.rates import by_case_in_cell
from whichtool.scoring.risk import writing_tools
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.trial import CaseInCell, CaseKey, CellKey


def judge_since_commit(
    sides: CommitSides, run: Run, ask_before: AskTrials, ask_after: AskTrials
) -> GateResult:
    experiment = run.experiment
    results_then = by_case_in_cell(ask_before(sides.trials_before()))
    evidence = [
        _evidence(sides, key, results, results_then.get(key, ()))
        for key, results in by_case_in_cell(run.results).items()
    ]
    checks = Checks(evidence, sides.after)
    gone = tools_gone_from_suites(experiment)
    detection = detect_paired(
        checks.counts,
        _pair_asker(checks, ask_before, ask_after, experiment.repeats, gone),
        checks.outside_drop_test,
        {index for index, cell in enumerate(checks.cells) if _is_deterministic(sides, run, cell)},
    )
    p_values = checks.record(detection)
    return gate_result(run, sides.reference, evidence, p_values, detection.tries, ask_after)


def _evidence(
    sides: CommitSides, key: CaseInCell, results: Sequence[Result], results_then: Sequence[Result]
) -> CaseEvidence:
    exclusion: CaseStatus | None = None
    if key not in sides.reached:
        exclusion = "unreached"
    elif key not in sides.compared:
        exclusion = "unfit" if key.case_id in sides.after.view_for(key).unfit else "new"
    case, scores_then = sides.after.cases[key.case], scores_of(results_then)
    writers = {
        name
        for side in (sides.before, sides.after)
        for name in writing_tools(side, key.case, key.variant)
    }
    return CaseEvidence(
        key,
        case,
        results,
        exclusion,
        edit=sides.edits.get(key.case),
        then=outcome_of(case, scores_then, writers) if scores_then else None,
        trials_then=len(scores_then),
        writers=writers,
        results_then=results_then,
    )


def _is_deterministic(sides: CommitSides, run: Run, cell: CellKey) -> bool:
    before, after = (
        side.model_for_variant(cell.model, cell.variant) for side in (sides.before, sides.after)
    )
    was_shuffled = any(v.shuffled for v in sides.before.views if v.variant == cell.variant)
    return is_same_model(before, after) and not was_shuffled and always_answers_alike(run, cell)


def _pair_asker(
    checks: Checks,
    ask_before: AskTrials,
    ask_after: AskTrials,
    repeats: int,
    cannot_pass: Container[CaseKey],
) -> AskPairs:
    """A case in `cannot_pass` is confirmed as broken without a request."""

    def ask_pairs(confirmations: Sequence[Confirmation]) -> list[tuple[bool, bool] | None]:
        asked = [
            checks.by_cell[confirmation.cell][confirmation.case] for confirmation in confirmations
        ]
        keys = [check.trial(repeats + confirmations[0].attempt) for check in asked]
        possible = [key for key in dict.fromkeys(keys) if key.case not in cannot_pass]
        results = dict(
            zip(possible, zip(ask_before(possible), ask_after(possible), strict=True), strict=True)
        )
        pairs: list[tuple[bool, bool] | None] = []
        for check, key in zip(asked, keys, strict=True):
            if key not in results:
                pairs.append((True, check.measure != "passed"))
                continue
            then, now = (
                check.evidence.confirmations_then[key],
                check.evidence.confirmations[key],
            ) = results[key]
            if then.score and now.score:
                pairs.append((check.is_good(then.score), check.is_good(now.score)))
            else:
                pairs.append(None)
        return pairs

    return ask_pairs
