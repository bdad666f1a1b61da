"""Comparing two variants or models by running them, or two stored runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whichtool.command.execution import (
    estimate_experiment,
    plan_experiment,
    run_experiment,
)
from whichtool.command.outputs import check_summaries, folder_of, inputs_of
from whichtool.comparison.freshness import refresh_stale
from whichtool.comparison.paired_cases import pair_cases, side_by_side
from whichtool.comparison.stored import write_comparisons
from whichtool.comparison.types import MAX_GAP, Comparison, Criteria
from whichtool.comparison.verdicts import compare_cells, compare_pairings
from whichtool.comparison.warnings import with_warnings
from whichtool.comparison.wording import unpaired_lines
from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.results import open_run
from whichtool.features.compare.markdown import comparison_markdown
from whichtool.features.compare.matching import match_arms
from whichtool.loading.experiments import Source
from whichtool.output.console import warn
from whichtool.output.figures import miss_text
from whichtool.report.folder import REPORT, publish
from whichtool.report.html import render_report
from whichtool.report.terminal import print_notices
from whichtool.scoring.floors import missed_floors
from whichtool.store.runs import new_folder
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.trial import CellKey, TrialKey
from whichtool.util.errors import InputError
from whichtool.util.writing import write_file

__all__ = ["Compared", "compare", "diff"]

_FOREVER = 1e10
"""Seconds. JSON has no infinity."""


@dataclass(frozen=True)
class Compared:
    """What `compare` and `diff` found."""

    comparisons: tuple[Comparison, ...]
    path: Path
    """The folder that holds `comparison.json` and `report.html`."""
    run: Run | None = field(default=None, repr=False)
    """The run that `compare` made."""
    missed: tuple[str, ...] = ()
    """Floors missed by the tools after. The tools before are past changing."""

    fail_on_harm: bool = False

    @property
    def exit_code(self) -> int:
        if self.missed or any(map(self._fails, self.comparisons)):
            return 1
        errored = (case.why == "errored" for each in self.comparisons for case in each.unpaired)
        return 3 if any(errored) or (self.run and self.run.errors) else 0

    def _fails(self, comparison: Comparison) -> bool:
        if self.fail_on_harm and comparison.harmed:
            return True
        # A margin says how much worse is acceptable.
        no_worse = comparison.no_worse
        return comparison.verdict == "worse" if no_worse is None else not no_worse


@dataclass(frozen=True)
class Plan:
    """A comparison that has been checked, and not yet run."""

    experiment: Experiment
    options: Options
    pairs: list[tuple[CellKey, CellKey]]
    criteria: Criteria


def compare(
    source: Source,
    before: str | None = None,
    after: str = "original",
    options: Options = DEFAULT_OPTIONS,
    *,
    markdown: Path | str | None = None,
    before_model: str | Model | None = None,
    after_model: str | Model | None = None,
    margin: float | None = None,
    fail_on_harm: bool = False,
    max_gap: float = MAX_GAP,
) -> Compared:
    """Run two variants or two models on a suite or eval file, and judge after against before.

    `margin` is the loss to rule out, in percentage points. Cached replies more than `max_gap`
    seconds apart from the other side are asked again.
    """
    models = before_model, after_model
    plan = plan_comparison(source, (before, after), models, options, margin, max_gap, markdown)
    with Engine(plan.options) as engine:
        stale = _refresh(plan, engine)
        if options.progress:
            print_notices(stale)
        run = run_experiment(plan.experiment, plan.options, engine)
    comparisons = with_warnings(compare_cells(run, plan.pairs, plan.criteria))
    folder = publish(run, comparisons).parent
    _write(folder, comparisons, markdown)
    judged = {new for _, new in plan.pairs}
    misses = (miss for miss in missed_floors(run) if (miss.variant, miss.model) in judged)
    return Compared(tuple(comparisons), folder, run, tuple(map(miss_text, misses)), fail_on_harm)


def estimate_comparison(plan: Plan) -> Estimate:
    with Engine(plan.options) as engine:
        stale = _refresh(plan, engine)
        estimate = estimate_experiment(plan.experiment, plan.options, engine)
    return replace(estimate, notices=(*estimate.notices, *stale))


def plan_comparison(
    source: Source,
    variants: tuple[str | None, str],
    models: tuple[str | Model | None, str | Model | None],
    options: Options,
    margin: float | None,
    max_gap: float,
    markdown: Path | str | None,
) -> Plan:
    """The side before comes first, which is how a stored run knows it. Other candidates follow."""
    criteria, (before, after) = _criteria(margin, max_gap), variants
    two_models = [model for model in models if model is not None]
    if len(two_models) == 1:
        raise InputError("--before-model and --after-model go together. Name both models.")
    if before is None and not two_models:
        raise InputError(
            "name what to judge against: a variant with --before, such as git:main, or two "
            "models with --before-model and --after-model."
        )
    if two_models and two_models[0] == two_models[1]:
        raise InputError("--before-model and --after-model are the same. For one model, use -m.")
    if before is None and after == "original":
        names = options.variants or [after]
    else:
        names = [before or after, after, *options.variants]
    others = [model for model in options.models if model not in two_models]
    update = {"variants": tuple(dict.fromkeys(names)), "models": (*two_models, *others)}
    options = options.model_copy(update=update)
    experiment = plan_experiment(source, options)
    check_summaries([markdown], inputs_of(source, experiment), [folder_of(options)])
    first, *later = experiment.variants
    steps = [(first, each) for each in later or [first]]
    if before is None:
        steps = [(each, each) for each in experiment.variants]
    old, *new = labels = [model.label for model in experiment.models]
    rivals = [(old, each) for each in new] if two_models else [(each, each) for each in labels]
    _check_sides(experiment, *steps[0], options.progress and not two_models)
    pairs = [(CellKey(v, m), CellKey(w, n)) for m, n in rivals for v, w in steps]
    return Plan(experiment, options, pairs, criteria)


def _criteria(margin: float | None, max_gap: float | None) -> Criteria:
    problems = []
    if margin is not None and not 0 < margin < 100:
        problems.append(f"--margin is in points, above 0 and below 100, not {margin:g}. Try 5.")
    if max_gap is not None and not max_gap >= 0:
        problems.append(f"--max-gap is in seconds, from 0 up, not {max_gap:g}. An hour is 3600.")
    if problems:
        raise InputError(*problems)
    return Criteria(margin=margin and margin / 100, max_gap=max_gap and min(max_gap, _FOREVER))


def _refresh(plan: Plan, engine: Engine) -> list[Notice]:
    """A resumed run keeps the replies that it has, so asking others again would not help."""
    experiment, max_gap = plan.experiment, plan.criteria.max_gap
    if max_gap is None or plan.options.resume is not None:
        return []
    pairs = (
        (TrialKey(*case, *old, repeat), TrialKey(*case, *new, repeat))
        for old, new in plan.pairs
        for case in experiment.cases
        for repeat in range(experiment.repeats)
    )
    return refresh_stale(engine, experiment, pairs, max_gap)


def _check_sides(experiment: Experiment, before: str, after: str, may_warn: bool) -> None:
    """Say what can be known before any request is paid for."""
    unfit = {
        key: f"{key.case_id}: {why}"
        for variant in (after, before)
        for key in experiment.cases
        if (why := experiment.view(*key, variant).unfit.get(key.case_id))
    }
    if len(unfit) == len(experiment.cases):
        raise InputError(
            f'No case fits the tools of both "{before}" and "{after}", so there is nothing to '
            f"compare ({next(iter(unfit.values()))}). Choose versions that offer the tools that "
            "the cases expect."
        )
    same = experiment.fingerprint
    if may_warn and all(same(key, before) == same(key, after) for key in experiment.cases):
        warn(f'"{before}" and "{after}" send identical tools, prompts and parameters.')


def diff(
    run_a: Run | Path | str,
    run_b: Run | Path | str | None = None,
    *,
    before: str | None = None,
    after: str | None = None,
    before_model: str | None = None,
    after_model: str | None = None,
    out: Path | str | None = None,
    markdown: Path | str | None = None,
    margin: float | None = None,
    fail_on_harm: bool = False,
) -> Compared:
    """Judge `run_b` against `run_a`, or one part of `run_a` against another. Nothing is asked.

    `before` and `after` choose variants. Without a choice, equal names are set side by side.
    """
    criteria, old = _criteria(margin, None), _opened(run_a)
    new = old if run_b is None else _opened(run_b)
    same = old.path and new.path and old.path.samefile(new.path)
    if same and (before != after or before_model != after_model):
        new = old
    check_summaries([markdown], [], [old.path, new.path, out])
    matched = match_arms(old, new, (before, after), (before_model, after_model))
    if run_b is None and all((a.variant, a.model) == (b.variant, b.model) for a, b in matched.arms):
        raise InputError("That sets the run against itself. Name a second run, variant or model.")
    pairings = [pair_cases(*arms) for arms in matched.arms]
    unpaired = [case for pairing in pairings for case in pairing.unpaired]
    if not any(each.cases for each in pairings) and all(c.why != "errored" for c in unpaired):
        raise InputError(
            "The runs have no case in common. Run the same suite on both sides.",
            *unpaired_lines(pairings[0].unpaired, 5),
        )
    comparisons = with_warnings(
        each.model_copy(update={"caveats": (*each.caveats, *matched.left_out)})
        for each in compare_pairings(pairings, criteria)
    )
    page = render_report(side_by_side(pairings, comparisons), comparisons)
    folder = new_folder(out, f"{new.experiment.name}-diff")
    write_file(folder / REPORT, page)
    _write(folder, comparisons, markdown)
    return Compared(tuple(comparisons), folder, fail_on_harm=fail_on_harm)


def _opened(run: Run | Path | str) -> Run:
    return run if isinstance(run, Run) else open_run(Path(run))


def _write(folder: Path, comparisons: Sequence[Comparison], markdown: Path | str | None) -> None:
    write_comparisons(folder, comparisons)
    if markdown is not None:
        write_file(markdown, comparison_markdown(comparisons), overwrite=True)
