"""Boiling a complete run down to a baseline, and finding what of a later run it covers."""

from collections import Counter
from collections.abc import Container, Iterable

from whichtool.comparison.case_identity import identity, renamed
from whichtool.comparison.gate_result import CaseStatus
from whichtool.comparison.setup import Prompts, setup_of
from whichtool.comparison.types import Prompt
from whichtool.features.gate.baseline_file import Baseline, Outcome
from whichtool.scoring.answer_text import answer_text, typical
from whichtool.scoring.rates import by_case_in_cell
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.settings import Options
from whichtool.types.trial import CaseInCell, CaseKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed, plural


def baseline_of(run: Run) -> Baseline:
    """Sorted, so that moving cases about in a suite does not show in a diff."""
    results: dict[str, dict[str, dict[str, dict[str, Outcome]]]] = {}
    for (suite, case_id, variant, model), group in sorted(by_case_in_cell(run.results).items()):
        if case_id in run.experiment.view(suite, case_id, variant).unfit:
            continue
        scores = [result.score for result in group if result.score]
        cases = results.setdefault(model, {}).setdefault(variant, {}).setdefault(suite, {})
        cases[case_id] = Outcome(
            passed=sum(score.passed for score in scores), did=answer_text(typical(scores, True))
        )
    return Baseline(
        name=run.experiment.name,
        created=run.manifest.created,
        git_commit=run.manifest.git_commit,
        repeats=run.experiment.repeats,
        setup=setup_of(run),
        results=results,
    )


def upgraded(baseline: Baseline, experiment: Experiment, file: str | None) -> Baseline:
    """A version 1 baseline in the current form, for the cases of this experiment.

    Version 1 hashed a case and its system prompt together. A changed hash means an edited case
    only if some other case shows that its prompt is as it was.
    """
    if baseline.version > 1:
        return baseline
    suites = dict(baseline.setup.suites)
    for suite in (each for each in experiment.suites if each.name in suites):
        stored = suites[suite.name].cases
        known = [case for case in suite.cases if case.id in stored]
        same = [case for case in known if stored[case.id] == case.fingerprint_with_prompt()]
        unedited = {case.system for case in same}
        had_none = {case.id for case in known if stored[case.id] == case.fingerprint()}
        unedited |= {case.system for case in known if case.id in had_none}
        if unsure := [case.id for case in known if case.system not in unedited]:
            message = (
                "this baseline is from an earlier whichtool, and cannot tell whether the system "
                f"prompt or the case was edited for {plural(len(unsure), 'case')} of {suite.name} "
                f"({listed(unsure, 5)}). Record a new one with `whichtool baseline`."
            )
            raise InputError(Problem(message, file))
        prompts = Prompts(by_case={case.id: Prompt(system=case.system) for case in same})
        update = {
            "cases": stored | {case.id: case.fingerprint() for case in same},
            "prompts": dict.fromkeys(baseline.setup.variants, prompts),
        }
        suites[suite.name] = suites[suite.name].model_copy(update=update)
    setup = baseline.setup.model_copy(update={"suites": suites})
    return baseline.model_copy(update={"version": 2, "setup": setup})


def with_todays_ids(baseline: Baseline, experiment: Experiment) -> Baseline:
    """A case without an `id` gets another when its own prompt is edited, and is the same case."""
    data = baseline.model_dump()
    for suite in (each for each in experiment.suites if each.name in baseline.setup.suites):
        setup = data["setup"]["suites"][suite.name]
        cells = (cell for variants in data["results"].values() for cell in variants.values())
        by_case = [setup["cases"], setup["own_tools"], *(c.get(suite.name, {}) for c in cells)]
        by_case += (prompts["by_case"] for prompts in setup["prompts"].values())
        for old, new in renamed(experiment, suite, setup["cases"]).items():
            for each in (each for each in by_case if old in each):
                each[new] = each.pop(old)
            setup["cases"][new] = identity(experiment, experiment.cases[CaseKey(suite.name, new)])
    return Baseline.model_validate(data)


def coverage(baseline: Baseline, experiment: Experiment) -> dict[CaseInCell, CaseStatus | None]:
    """Every case in every cell, with why it cannot be compared; None if it can."""
    prints = {key: identity(experiment, case) for key, case in experiment.cases.items()}

    def obstacle(key: CaseInCell) -> CaseStatus | None:
        if key.case_id in experiment.view_for(key).unfit:
            return "unfit"
        if baseline.outcome(*key) is None:
            return "new"
        is_same = baseline.setup.suites[key.suite].cases[key.case_id] == prints[key.case]
        return None if is_same else "edited"

    keys = dict.fromkeys(key.case_in_cell for key in experiment.trial_keys())
    return {key: obstacle(key) for key in keys}


def comparable(
    baseline: Baseline,
    experiment: Experiment,
    left_out: Container[CaseKey],
    options: Options,
    file: str | None,
) -> list[Outcome]:
    """How the cases that can be compared did at baseline. A filter has `left_out` some.

    It refuses fewer than half of the selected ones, since a pass would then say little.
    """
    obstacles = coverage(baseline, experiment)
    found = [then for key, why in obstacles.items() if not why and (then := baseline.outcome(*key))]
    new = Counter(obstacles.values())["new"]
    selected = _selected(baseline, experiment, left_out, new if options.tags else None)
    if not options.models and not options.variants:
        selected += _in_replaced_cells(baseline, experiment, selected)
    if found and 2 * len(found) >= len(selected):
        return found
    if found:
        lost = Counter(obstacles.get(key, "removed") for key in selected)
        causes = ", ".join(f"{count:,} {why}" for why, count in lost.items() if why)
        message = (
            f"only {len(found):,} of the baseline's {len(selected):,} cases can be compared "
            f"({causes}), and the gate needs half. Record a new one with `whichtool baseline`, or "
            "choose the cases with --tag or --case."
        )
        raise InputError(Problem(message, file))
    setup = baseline.setup
    faults = [
        f"shares no {noun} with this run: it has {listed(then)}, and the run has {listed(now)}."
        for noun, then, now in (
            ("model", setup.models, [model.label for model in experiment.models]),
            ("variant", setup.variants, experiment.variants),
            ("suite", setup.suites, [suite.name for suite in experiment.suites]),
        )
        if not set(then) & set(now)
    ] or [
        "shares no unedited case with this run. An edit to a suite's `strings`, "
        "`extra_args`, `allow` or `forbid` is an edit to all its cases."
        if "edited" in obstacles.values()
        else "shares no case with this run."
    ]
    advice = "Run what it recorded, or record a new one with `whichtool baseline`."
    raise InputError(*(Problem(f"the baseline {fault} {advice}", file) for fault in faults))


def _selected(
    baseline: Baseline, experiment: Experiment, left_out: Container[CaseKey], new: int | None
) -> list[CaseInCell]:
    """The baseline's cases on the run's variants and models, less those left out on purpose.

    Gating one suite's own file against an eval's baseline chooses that suite. A tag may
    have left out a removed case too, so under one it counts only if a `new` one may have taken
    its place.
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
    if not any(key.case in left_out for key in keys):
        return keys
    removed = [key for key in keys if key.case not in experiment.cases and key.case not in left_out]
    return [key for key in keys if key.case in experiment.cases] + removed[:new]


def _in_replaced_cells(
    baseline: Baseline, experiment: Experiment, selected: Iterable[CaseInCell]
) -> list[CaseInCell]:
    """The same cases on the models and variants that are gone, where new ones took their place."""
    then = [(v, model) for model, variants in baseline.results.items() for v in variants]
    now = {(v, model.label) for model in experiment.models for v in experiment.variants}
    replaced = [cell for cell in then if cell not in now][: len(now.difference(then))]
    cases = dict.fromkeys(key.case for key in selected)
    return [CaseInCell(*case, *cell) for cell in replaced for case in cases]
