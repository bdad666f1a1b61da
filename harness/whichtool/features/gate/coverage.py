"""Which cases of a run can be compared with the baseline.

The gate refuses to start if it can compare fewer than half of the baseline's cases, because a
pass would then say little. Cases that the user left out on purpose do not count against that.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping

from whichtool.comparison.case_identity import case_identity, renamed_case_ids
from whichtool.comparison.gate_result import CaseStatus
from whichtool.features.gate.baseline_file import Baseline, Outcome
from whichtool.loading.experiments import Source, ids_matching, load_experiment
from whichtool.loading.held_out import held_out_id
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Options
from whichtool.types.suite import Suite
from whichtool.types.trial import CaseInCell, CaseKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed

Exclusions = dict[CaseInCell, CaseStatus | None]
"""Every case in every cell of a run, with the reason why it is not compared, or None if it is."""


def current_case_ids(
    experiment: Experiment, suite: Suite, old_identities: Mapping[str, str]
) -> dict[str, str]:
    """Map old ids to new ones, for cases that were held out or whose own prompt was edited."""
    held_out = {case.id for case in suite.cases if case.held_out} - old_identities.keys()
    moved = {old: held_out_id(old) for old in old_identities if held_out_id(old) in held_out}
    return renamed_case_ids(experiment, suite, old_identities) | moved


def find_exclusions(baseline: Baseline, experiment: Experiment) -> Exclusions:
    hashes = {key: case_identity(experiment, case) for key, case in experiment.cases.items()}

    def exclusion(key: CaseInCell) -> CaseStatus | None:
        # A baseline holds only cases that fit the tools. If one of them no longer fits, the new
        # tools have broken it, so it is compared like any other.
        if baseline.outcome(*key) is None:
            return "unfit" if key.case_id in experiment.view_for(key).unfit else "new"
        is_same = baseline.setup.suites[key.suite].cases[key.case_id] == hashes[key.case]
        return None if is_same else "edited"

    keys = dict.fromkeys(key.case_in_cell for key in experiment.trial_keys())
    return {key: exclusion(key) for key in keys}


def cases_filtered_out(
    baseline: Baseline,
    source: Source,
    experiment: Experiment,
    options: Options,
    recorded_tools: Collection[str],
) -> set[CaseKey]:
    """Find the cases that --case or --tag leaves out, as opposed to those that were removed."""
    filtered_out: set[CaseKey] = set()
    if options.cases:
        suites = baseline.setup.suites
        recorded = [CaseKey(suite, case_id) for suite in suites for case_id in suites[suite].cases]
        ids = dict.fromkeys(key.case_id for key in (*recorded, *experiment.cases))
        matching = {case_id for pattern in options.cases for case_id in ids_matching(pattern, ids)}
        filtered_out = {key for key in recorded if key.case_id not in matching}
    if options.tags:  # a baseline holds no tags, so only the suite files can tell
        any_tag = options.model_copy(update={"tags": (), "variants": ("original",)})
        filtered_out.update(load_experiment(source, any_tag, recorded_tools, scored=False).cases)
    return filtered_out - experiment.cases.keys()


def comparable_outcomes(
    baseline: Baseline,
    experiment: Experiment,
    filtered_out: Container[CaseKey],
    options: Options,
    file: str,
) -> list[Outcome]:
    """Return the baseline's outcomes of the cases that can be compared. Refuse if too few can."""
    exclusions = find_exclusions(baseline, experiment)
    compared = (key for key, reason in exclusions.items() if reason is None)
    outcomes = [outcome for key in compared if (outcome := baseline.outcome(*key))]
    if not outcomes:
        advice = "Run what it recorded, or record a new one with `whichtool baseline`."
        faults = _why_nothing_is_shared(baseline, experiment, exclusions)
        raise InputError(*(Problem(f"the baseline {fault} {advice}", file) for fault in faults))
    # A tag might have left out a removed case anyway. So under --tag, a removed case counts only
    # if there is a new one that may have taken its place.
    max_removed = Counter(exclusions.values())["new"] if options.tags else None
    selected = _selected_cases(baseline, experiment, filtered_out, max_removed)
    if not options.models and not options.variants:
        selected += _cases_in_replaced_cells(baseline, experiment, selected)
    if 2 * len(outcomes) < len(selected):
        reasons = Counter(exclusions.get(key, "removed") for key in selected)
        causes = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if reason)
        message = (
            f"only {len(outcomes):,} of the baseline's {len(selected):,} cases can be compared "
            f"({causes}), and the gate needs half. Record a new one with `whichtool baseline`, or "
            "choose the cases with --tag or --case."
        )
        raise InputError(Problem(message, file))
    return outcomes


def _why_nothing_is_shared(
    baseline: Baseline, experiment: Experiment, exclusions: Exclusions
) -> list[str]:
    setup = baseline.setup
    faults = [
        f"shares no {noun} with this run: it has {listed(then)}, and the run has {listed(now)}."
        for noun, then, now in (
            ("model", setup.models, [model.label for model in experiment.models]),
            ("variant", setup.variants, experiment.variants),
            ("suite", setup.suites, [suite.name for suite in experiment.suites]),
        )
        if set(then).isdisjoint(now)
    ]
    if faults:
        return faults
    if "edited" in exclusions.values():
        return [
            "shares no unedited case with this run. An edit to a suite's `strings`, "
            "`extra_args`, `allow` or `forbid` is an edit to all its cases."
        ]
    return ["shares no case with this run."]


def _selected_cases(
    baseline: Baseline,
    experiment: Experiment,
    filtered_out: Container[CaseKey],
    max_removed: int | None,
) -> list[CaseInCell]:
    """List the baseline's cases in the run's cells, without those that were left out on purpose.

    Gating one suite's file against the baseline of an eval file leaves out the other suites.
    """
    suites = {suite.name for suite in experiment.suites}
    keys = [
        CaseInCell(suite, case_id, variant, model.label)
        for model in experiment.models
        for variant in experiment.variants
        for suite, cases in baseline.results.get(model.label, {}).get(variant, {}).items()
        if suite in suites or baseline.name == experiment.name
        for case_id in cases
    ]
    unfiltered = [key for key in keys if key.case not in filtered_out]
    if len(unfiltered) == len(keys):
        return keys
    present = [key for key in unfiltered if key.case in experiment.cases]
    removed = [key for key in unfiltered if key.case not in experiment.cases]
    return present + removed[:max_removed]


def _cases_in_replaced_cells(
    baseline: Baseline, experiment: Experiment, selected: Iterable[CaseInCell]
) -> list[CaseInCell]:
    """List the selected cases in each of the baseline's cells that a new cell has replaced."""
    then = [(variant, model) for model, cells in baseline.results.items() for variant in cells]
    now = {(variant, model.label) for model in experiment.models for variant in experiment.variants}
    replaced = [cell for cell in then if cell not in now][: len(now.difference(then))]
    cases = dict.fromkeys(key.case for key in selected)
    return [CaseInCell(*case, *cell) for cell in replaced for case in cases]
