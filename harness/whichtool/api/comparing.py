"""Comparing two variants by running them, or two stored runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from whichtool.analysis.compare.paired_cases import pair_cases, side_by_side
from whichtool.analysis.compare.sides import match_arms
from whichtool.analysis.compare.verdicts import compare_pairings, compare_variants
from whichtool.analysis.run.floors import missed_floors
from whichtool.api import running
from whichtool.api.outputs import check_summaries, folder_of, inputs_of
from whichtool.errors import InputError
from whichtool.files.writing import write_file
from whichtool.loading.experiments import Source
from whichtool.loading.tools import DEFAULTS
from whichtool.report.compare.caveats import with_warnings
from whichtool.report.compare.markdown import comparison_markdown
from whichtool.report.compare.words import unpaired_lines
from whichtool.report.run.folder import REPORT, publish
from whichtool.report.run.html import render_report
from whichtool.report.shared.console import warn
from whichtool.report.shared.figures import miss_text
from whichtool.runner.engine import Engine
from whichtool.runner.trials.results import open_run
from whichtool.store.comparisons import write_comparisons
from whichtool.store.runs import new_folder
from whichtool.types.comparison import Comparison
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.settings import Options

__all__ = ["Compared", "compare", "diff"]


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

    @property
    def exit_code(self) -> int:
        if self.missed or any(each.verdict == "worse" for each in self.comparisons):
            return 1
        errored = (case.why == "errored" for each in self.comparisons for case in each.unpaired)
        return 3 if any(errored) or (self.run and self.run.errors) else 0


def both_sides(options: Options, before: str, after: str) -> Options:
    """`before` comes first, which is how a stored run knows it. Other variants follow."""
    variants = tuple(dict.fromkeys((before, after, *options.variants)))
    return options.model_copy(update={"variants": variants})


def compare(
    source: Source,
    before: str,
    after: str = "original",
    options: Options = DEFAULTS,
    *,
    markdown: Path | str | None = None,
) -> Compared:
    """Run two variants of a suite or eval file, and judge `after` against `before` per model."""
    options = both_sides(options, before, after)
    experiment = running.plan(source, options)
    check_summaries([markdown], inputs_of(source, experiment), [folder_of(options)])
    first, *later = experiment.variants
    _check_sides(experiment, first, later[0] if later else first, options)
    with Engine(options) as engine:
        run = running.execute(experiment, options, engine)
    comparisons = with_warnings(compare_variants(run, [(first, each) for each in later or [first]]))
    folder = publish(run, comparisons).parent
    _write(folder, comparisons, markdown)
    misses = (miss for miss in missed_floors(run) if miss.variant != first or not later)
    return Compared(tuple(comparisons), folder, run, tuple(map(miss_text, misses)))


def _check_sides(experiment: Experiment, before: str, after: str, options: Options) -> None:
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
    if options.progress and all(same(key, before) == same(key, after) for key in experiment.cases):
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
) -> Compared:
    """Judge `run_b` against `run_a`, or one part of `run_a` against another. Nothing is asked.

    `before` and `after` choose variants. Without a choice, equal names are set side by side.
    """
    old = _opened(run_a)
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
        for each in compare_pairings(pairings)
    )
    page = render_report(side_by_side(pairings, comparisons), comparisons)
    folder = new_folder(out, f"{new.experiment.name}-diff")
    write_file(folder / REPORT, page)
    _write(folder, comparisons, markdown)
    return Compared(tuple(comparisons), folder)


def _opened(run: Run | Path | str) -> Run:
    return run if isinstance(run, Run) else open_run(Path(run))


def _write(folder: Path, comparisons: Sequence[Comparison], markdown: Path | str | None) -> None:
    write_comparisons(folder, comparisons)
    if markdown is not None:
        write_file(markdown, comparison_markdown(comparisons), overwrite=True)
