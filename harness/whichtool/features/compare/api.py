"""Comparing two variants or models by running them, and comparing two stored runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from whichtool.command.outputs import check_summaries, input_paths, output_folder
from whichtool.command.plan import RunPlan, plan_run
from whichtool.comparison import wording
from whichtool.comparison.case_identity import across_renames
from whichtool.comparison.freshness import refresh_stale
from whichtool.comparison.paired_cases import Pairing, pair_cases, side_by_side
from whichtool.comparison.stored import write_comparisons
from whichtool.comparison.types import MAX_GAP, Comparison, Criteria, is_same_model
from whichtool.comparison.verdicts import compare_cells, compare_pairings
from whichtool.comparison.wording import unpaired_lines, with_warnings
from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.expiry import check_fresh_when_run, max_age_for
from whichtool.engine.results import open_run
from whichtool.features.compare.matching import match_arms
from whichtool.features.compare.summary import comparison_markdown
from whichtool.features.compare.tool_lists import plan_with_tools
from whichtool.features.compare.tries import HeldOutTry, check_tries_left, judge_held_out
from whichtool.loading.experiments import Source
from whichtool.loading.held_out import HIDDEN
from whichtool.output.console import warn
from whichtool.output.figures import miss_text
from whichtool.report.findings import TONES
from whichtool.report.folder import REPORT, publish
from whichtool.report.html import render_report
from whichtool.report.templating import render_template
from whichtool.report.terminal import print_notices
from whichtool.scoring.floors import missed_floors
from whichtool.store.runs import new_folder
from whichtool.types.experiment import Experiment, ModelAtCommit
from whichtool.types.run import Notice, Run
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.trial import CellKey, TrialKey
from whichtool.util.errors import InputError
from whichtool.util.files import write_file

__all__ = ["Compared", "compare", "diff"]

_SAME_MODEL = "--before-model and --after-model are the same. For one model, use -m."
_LARGEST_GAP = 1e10
"""Seconds. This is stored in place of an infinite --max-gap, because JSON has no infinity."""


@dataclass(frozen=True)
class Compared:
    """The result of `compare` or `diff`."""

    comparisons: tuple[Comparison, ...]
    path: Path
    """The folder that holds `comparison.json` and `report.html`."""
    run: Run | None = field(default=None, repr=False)
    """The run that `compare` made. None for held-out cases, whose run is not kept."""
    missed: tuple[str, ...] = ()
    """The floors that the side after missed. The side before is exempt, as it cannot be fixed."""
    fail_on_harm: bool = False
    held_out: HeldOutTry | None = None

    @property
    def exit_code(self) -> int:
        if self.missed or any(map(self._fails, self.comparisons)):
            return 1
        has_errors = any(comparison.has_errors for comparison in self.comparisons)
        return 3 if has_errors or (self.run and not self.run.complete) else 0

    def _fails(self, comparison: Comparison) -> bool:
        if comparison.is_riskier or (self.fail_on_harm and comparison.harmed):
            return True
        if comparison.no_worse is not None:  # a margin says how much worse is acceptable
            return not comparison.no_worse
        return comparison.verdict == "worse"


def compare(
    source: Source,
    before: object = None,
    after: object = "original",
    options: Options = DEFAULT_OPTIONS,
    *,
    markdown: Path | str | None = None,
    before_model: str | Model | None = None,
    after_model: str | Model | None = None,
    margin: float | None = None,
    fail_on_harm: bool = False,
    max_gap: float = MAX_GAP,
    held_out: bool = False,
) -> Compared:
    """Run two variants or two models on a suite or eval file, and compare after with before.

    Each side is a variant, or else tools in any form that `load_suite` takes, such as a list.
    `margin` is the loss to rule out, in percentage points. Cached replies that are more than
    `max_gap` seconds older than the other side's are requested again. With `held_out`, only the
    held-out cases are asked, and the try is counted.
    """
    criteria = checked_criteria(margin, max_gap)
    given = {"before": before, "after": after}
    names = {side: str(value) for side, value in given.items() if isinstance(value, str | Path)}
    tools = {
        side: value for side, value in given.items() if side not in names and value is not None
    }
    names |= {side: side for side in tools}
    sides = Sides(
        names.get("before"), names.get("after", "original"), before_model, after_model, tools
    )
    plan = plan_comparison(source, sides, options, criteria, markdown, fail_on_harm, held_out)
    return plan.run()


def checked_criteria(margin: float | None, max_gap: float | None) -> Criteria:
    """Check --margin, which is in percentage points, and --max-gap, which is in seconds."""
    problems = []
    if margin is not None and not 0 < margin < 100:
        problems.append(f"--margin is in points, above 0 and below 100, not {margin:g}. Try 5.")
    if max_gap is not None and not max_gap >= 0:  # written so that NaN is refused too
        problems.append(f"--max-gap is in seconds, from 0 up, not {max_gap:g}. An hour is 3600.")
    if problems:
        raise InputError(*problems)
    return Criteria(
        margin=None if margin is None else margin / 100,
        max_gap=None if max_gap is None else min(max_gap, _LARGEST_GAP),
    )


@dataclass(frozen=True)
class Sides:
    """What the user asked to compare: two variants, two models, or both."""

    before: str | None
    after: str
    before_model: str | Model | None
    after_model: str | Model | None
    tools: Mapping[str, object] = field(default_factory=dict)
    """By variant name, the sides that a Python caller gave as tools."""

    @property
    def models(self) -> list[str | Model]:
        return [model for model in (self.before_model, self.after_model) if model is not None]

    def check(self) -> None:
        if len(self.models) == 1:
            raise InputError("--before-model and --after-model go together. Name both models.")
        if self.before is None and not self.models:
            raise InputError(
                "name what to judge against: a variant with --before, such as git:main, or two "
                "models with --before-model and --after-model."
            )
        if self.models and self.before_model == self.after_model:
            raise InputError(_SAME_MODEL)

    def run_options(self, options: Options) -> Options:
        """Put the sides ahead of the further candidates that -v and -m name.

        The side before comes first, which is how it is recognized in a stored run.
        """
        if self.before is None and self.after == "original":
            variants = options.variants or [self.after]
        else:
            variants = [self.before or self.after, self.after, *options.variants]
        other_models = [model for model in options.models if model not in self.models]
        return options.model_copy(
            update={
                "variants": tuple(dict.fromkeys(variants)),
                "models": (*self.models, *other_models),
            }
        )

    def cell_pairs(self, experiment: Experiment) -> list[tuple[CellKey, CellKey]]:
        """List the cell before and the cell after of each comparison."""
        labels = [model.label for model in experiment.models]
        variant_pairs = _name_pairs(list(experiment.variants), self.before is not None)
        return [
            (CellKey(old_variant, old_model), CellKey(new_variant, new_model))
            for old_model, new_model in _name_pairs(labels, bool(self.models))
            for old_variant, new_variant in variant_pairs
        ]


def _name_pairs(names: list[str], sides_differ: bool) -> list[tuple[str, str]]:
    """Pair the first name with each of the others if the sides differ, or each with itself."""
    if sides_differ and len(names) > 1:
        return [(names[0], name) for name in names[1:]]
    return [(name, name) for name in names]


@dataclass(frozen=True)
class ComparisonPlan:
    """A comparison whose input has been checked. It can be run, or priced for --dry-run."""

    run_plan: RunPlan
    pairs: list[tuple[CellKey, CellKey]]
    criteria: Criteria
    markdown: Path | str | None
    fail_on_harm: bool

    def estimate(self) -> Estimate:
        with Engine(self.run_plan.options) as engine:
            stale_notices = self._skip_stale_replies(engine)
            estimate = self.run_plan.estimate(engine)
        return replace(estimate, notices=(*estimate.notices, *stale_notices))

    def run(self) -> Compared:
        with Engine(self.run_plan.options) as engine:
            stale_notices = self._skip_stale_replies(engine)
            if self.run_plan.options.progress:
                print_notices(stale_notices)
            if self.run_plan.options.held_out == "only":
                return self._run_held_out(engine)
            run = self.run_plan.run(engine)
        comparisons = with_warnings(compare_cells(run, self.pairs, self.criteria))
        folder = publish(run, comparisons).parent
        _write_results(folder, comparisons, self.markdown)
        return Compared(tuple(comparisons), folder, run, self._missed(run), self.fail_on_harm)

    def _run_held_out(self, engine: Engine) -> Compared:
        """The run is not stored, so that no other command can show its cases or test them again."""
        experiment = self.run_plan.experiment
        folder = new_folder(self.run_plan.options.out, f"{experiment.name}-held-out")
        try:
            run = engine.run(experiment)
            unadjusted = with_warnings(compare_cells(run, self.pairs, self.criteria))
            comparisons, standing = judge_held_out(run, self.pairs, unadjusted)
        except BaseException:
            if self.run_plan.options.out is None:
                folder.rmdir()
            raise
        page = render_template(
            "features/compare/held_out.html.j2",
            name=experiment.name,
            comparisons=comparisons,
            standing=standing,
            words=wording,
            tones=TONES,
        )
        write_file(folder / REPORT, page)
        _write_results(folder, comparisons, self.markdown, standing.sentences())
        missed = self._missed(run)
        return Compared(tuple(comparisons), folder, None, missed, self.fail_on_harm, standing)

    def _missed(self, run: Run) -> tuple[str, ...]:
        cells_after = {after for _, after in self.pairs}
        return tuple(
            miss_text(miss)
            for miss in missed_floors(run)
            if (miss.variant, miss.model) in cells_after
        )

    def _skip_stale_replies(self, engine: Engine) -> list[Notice]:
        """Make the engine ignore cached replies that are much older than the other side's.

        A resumed run keeps the replies that it has, so requesting others again would not help.
        """
        experiment, max_gap = self.run_plan.experiment, self.criteria.max_gap
        if max_gap is None or self.run_plan.options.resume is not None:
            return []
        trial_pairs = (
            (TrialKey(*case, *before, repeat), TrialKey(*case, *after, repeat))
            for before, after in self.pairs
            for case in experiment.cases
            for repeat in range(experiment.repeats)
        )
        return refresh_stale(engine, experiment, trial_pairs, max_gap)


def plan_comparison(
    source: Source,
    sides: Sides,
    options: Options,
    criteria: Criteria,
    markdown: Path | str | None,
    fail_on_harm: bool,
    held_out: bool = False,
) -> ComparisonPlan:
    """Load the experiment, and make every check that needs no request."""
    sides.check()
    if held_out and (options.resume or options.shard):
        raise InputError(
            "--held-out stores no run, so it takes neither --resume nor --shard. To finish an "
            "interrupted comparison, repeat the command: the cache has its replies."
        )
    cases = "only" if held_out else "exclude"
    options = sides.run_options(options).model_copy(update={"held_out": cases})
    run_plan = (
        plan_with_tools(source, options, sides.tools) if sides.tools else plan_run(source, options)
    )
    experiment = run_plan.experiment
    check_tries_left(experiment)
    check_summaries([markdown], input_paths(source, experiment), [output_folder(options)])
    if sides.models:
        _check_models_differ(experiment.models[:2])
    pairs = sides.cell_pairs(experiment)
    before, after = (cell.variant for cell in pairs[0])
    _check_some_case_fits(experiment, before)
    if options.progress and not sides.models and _send_same_requests(experiment, before, after):
        warn(f'"{before}" and "{after}" send identical tools, prompts and parameters.')
    return ComparisonPlan(run_plan, pairs, criteria, markdown, fail_on_harm)


def _check_models_differ(models: Sequence[Model]) -> None:
    """Two names for one model share their replies, so comparing them would measure nothing."""
    if len(models) < 2 or is_same_model(*models):
        raise InputError(_SAME_MODEL)


def _check_some_case_fits(experiment: Experiment, before: str) -> None:
    unfit = [
        f"{key.case_id}: {HIDDEN if case.held_out else reason}"
        for key, case in experiment.cases.items()
        if (reason := experiment.view(*key, before).unfit.get(key.case_id))
    ]
    if len(unfit) == len(experiment.cases):
        raise InputError(
            f'No case fits the tools of "{before}", so there is nothing to compare ({unfit[0]}). '
            "Choose a version that offers the tools that the cases expect."
        )


def _send_same_requests(experiment: Experiment, before: str, after: str) -> bool:
    labels = [model.label for model in experiment.models]
    models = (experiment.model_for_variant(m, side) for m in labels for side in (before, after))
    if any(isinstance(model, ModelAtCommit) for model in models):
        return False  # The function's own code may differ.
    return all(
        experiment.fingerprint(key, before) == experiment.fingerprint(key, after)
        for key in experiment.cases
    )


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
    max_age: float | None = None,
) -> Compared:
    """Compare `run_b` with `run_a`, or one part of `run_a` with another. No request is sent.

    `before` and `after` choose variants. Without them, variants of the same name are compared.
    """
    criteria = checked_criteria(margin, None)
    old = _as_run(run_a)
    new = old if run_b is None else _as_run(run_b)
    if _in_same_folder(old, new) and (before, before_model) != (after, after_model):
        new = old
    trials = (result.trial for result in new.results)
    check_fresh_when_run(new.manifest, trials, max_age_for(max_age, True), new.path)
    check_summaries([markdown], [], [old.path, new.path, out])
    old = across_renames(old, new)
    matched = match_arms(old, new, (before, after), (before_model, after_model))
    if run_b is None and all((a.variant, a.model) == (b.variant, b.model) for a, b in matched.arms):
        raise InputError("That sets the run against itself. Name a second run, variant or model.")
    pairings = [pair_cases(*arms) for arms in matched.arms]
    _check_cases_in_common(pairings)
    comparisons = with_warnings(
        comparison.model_copy(update={"caveats": (*comparison.caveats, *matched.unmatched)})
        for comparison in compare_pairings(pairings, criteria)
    )
    page = render_report(side_by_side(pairings, comparisons), comparisons)
    folder = new_folder(out, f"{new.experiment.name}-diff")
    write_file(folder / REPORT, page)
    _write_results(folder, comparisons, markdown)
    return Compared(tuple(comparisons), folder, fail_on_harm=fail_on_harm)


def _as_run(run: Run | Path | str) -> Run:
    return run if isinstance(run, Run) else open_run(Path(run))


def _in_same_folder(old: Run, new: Run) -> bool:
    return old.path is not None and new.path is not None and old.path.samefile(new.path)


def _check_cases_in_common(pairings: Sequence[Pairing]) -> None:
    """Cases that errored, are quoted or were not reached are in both runs, so they do count."""
    reasons = {case.why for pairing in pairings for case in pairing.unpaired}
    in_both = reasons & {"errored", "unreached", "quoted"}
    if not in_both and not any(pairing.cases for pairing in pairings):
        raise InputError(
            "The runs have no case in common. Run the same suite on both sides.",
            *unpaired_lines(pairings[0].unpaired, 5),
        )


def _write_results(
    folder: Path,
    comparisons: Sequence[Comparison],
    markdown: Path | str | None,
    notes: Sequence[str] = (),
) -> None:
    write_comparisons(folder, comparisons)
    if markdown is not None:
        write_file(markdown, comparison_markdown(comparisons, notes), overwrite=True)
