"""What all parts of a report share: the results of a run, or of both sides of a diff."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Protocol, TypeVar, cast

from whichtool.comparison.arm import Arm, Grid
from whichtool.comparison.types import Comparison
from whichtool.report.extensions import TopSection, top_section_for
from whichtool.scoring.rates import CellSummary, Usage, cells, replies_in, usage
from whichtool.types.run import Notice, Run
from whichtool.types.trial import CellKey
from whichtool.util.text import literal, shorten
from whichtool.variants.steps import VariantStep, parse_variant

T = TypeVar("T")


class _Row(Protocol):
    @property
    def variant(self) -> str | None: ...

    @property
    def model(self) -> str | None: ...


class PageData:
    """The `page` of the templates.

    `run` is None for a diff. The sections about a run's design (effects, position and the like)
    are then empty, because each run's own report has them.
    """

    def __init__(self, grid: Grid, comparisons: Sequence[Comparison] = ()) -> None:
        self.grid = grid
        self.run = grid.run
        self.comparisons = comparisons
        self.cases = grid.cases
        self.runs: list[Run] = list({id(arm.run): arm.run for arm in grid.arms.values()}.values())
        self.variants = {
            cell.variant: arm.run.experiment.variants[arm.variant]
            for cell, arm in grid.arms.items()
        }
        self.models = list(dict.fromkeys(cell.model for cell in grid.arms))
        self.results = [result for results in grid.results.values() for result in results]
        self.run_notices = grid.run.manifest.notices if grid.run else ()
        self._computed: dict[object, object] = {}

    @cached_property
    def top_section(self) -> TopSection:
        return top_section_for(self.run)

    @cached_property
    def rows(self) -> list[CellSummary]:
        """The figures of each variant on each model."""
        return cells(self.grid.results)

    @cached_property
    def rows_by_suite(self) -> dict[str, list[CellSummary]]:
        """Empty if there is only one suite."""
        names = dict.fromkeys(key.suite for key in self.cases)
        return {name: self._suite_rows(name) for name in names} if len(names) > 1 else {}

    @cached_property
    def group_count(self) -> int:
        """How many independent groups the cases form."""
        return len(set({result.trial.case: result.group for result in self.results}.values()))

    @property
    def run_names(self) -> list[str]:
        """The folder's name of each run that has one."""
        return [run.path.absolute().name for run in self.runs if run.path]

    def total_usage(self) -> Usage | None:
        """None if there are no replies, or only recorded ones without token counts."""
        total = usage(replies_in(self.results))
        is_unmeasured = self.runs[-1].manifest.recorded and not total.prompt_tokens
        return total if total.replies and not is_unmeasured else None

    def compared_cells(self, comparison: Comparison) -> tuple[CellKey, CellKey]:
        """The cells before and after, under the names that this page uses."""
        if self.run:
            before, after = (CellKey(side.variant, side.model) for side in comparison.sides)
            return before, after
        model = comparison.model
        return CellKey(comparison.before, model), CellKey(comparison.after, model)

    def variant_steps(self, variant: str) -> tuple[VariantStep, ...]:
        rewrites = self._arm(variant).run.experiment.rewrites
        return parse_variant(self.variants[variant], rewrites)

    def variant_name(self, variant: str | None) -> str:
        """Beside a commit, the name `original` would read as the older side."""
        has_commit = any(name.startswith("git:") for name in self.variants)
        return "working tree" if variant == "original" and has_commit else f"{variant}"

    def describe_variant(self, variant: str) -> str:
        """What a variant shows the model, in a few words."""
        arm = self._arm(variant)
        phrases = [
            f"alternative wording{_rewrite_example(arm)}"
            if step.text in arm.run.experiment.rewrites
            else step.meaning
            for step in self.variant_steps(variant)
        ]
        return ", and ".join(phrases) or "the tools as written"

    def row_label(self, row: _Row) -> str:
        """The row's variant and model, without the one that is the same on the whole page."""
        variant = self.variant_name(row.variant)
        if len(self.models) == 1:
            return variant
        return f"{row.model}" if len(self.variants) == 1 else f"{variant} on {row.model}"

    def is_approximate(self, variant: str) -> bool:
        """Whether the variant imitates a host, which it can only do approximately."""
        return any(step.name == "host" for step in self.variant_steps(variant))

    def risky_trials(self, row: CellSummary, suite: str | None = None) -> int:
        return sum(
            bool(result.score and result.score.risky)
            for result in self.grid.results[CellKey(row.variant, row.model)]
            if suite in (None, result.trial.suite)
        )

    def is_shuffled(self, variant: str) -> bool:
        return any(step.name == "shuffle" for step in self.variant_steps(variant))

    def notices_at(self, model: str | None, variant: str | None) -> list[Notice]:
        """The notices to show at one place in the results table.

        The place is a row (both arguments), a model's heading (only the model) or the top of the
        table (neither). A notice about a model or a variant that the run lacks goes to the top.
        """
        found = []
        for notice in self.run_notices:
            notice_model = notice.model if notice.model in self.models else None
            notice_variant = notice.variant if notice.variant in self.variants else None
            is_for_every_model = bool(variant) and not notice_model
            if notice_variant == variant and (notice_model == model or is_for_every_model):
                found.append(notice)
        return found

    def unfit_count(self, variant: str) -> int:
        """How many cases expect something that this variant's version of the tools lacks."""
        if not self.run:
            return 0
        experiment = self.run.experiment
        return sum(key.case_id in experiment.view(*key, variant).unfit for key in self.cases)

    def _arm(self, variant: str) -> Arm:
        return next(arm for cell, arm in self.grid.arms.items() if cell.variant == variant)

    def _suite_rows(self, suite: str) -> list[CellSummary]:
        return cells(
            {
                cell: [result for result in results if result.trial.suite == suite]
                for cell, results in self.grid.results.items()
            }
        )


def once_per_page(compute: Callable[[PageData], T]) -> Callable[[PageData], T]:
    """Cache a function's result on the page, for data that several parts of the page use."""

    @wraps(compute)
    def cached(page: PageData) -> T:
        if compute not in page._computed:
            page._computed[compute] = compute(page)
        return cast(T, page._computed[compute])

    return cached


def _rewrite_example(arm: Arm) -> str:
    """Quote the first description that a rewrite changes, since its name alone says little."""
    experiment = arm.run.experiment
    key = next(iter(experiment.cases))
    view = arm.view(key)
    written = {tool.name: tool.description for tool in experiment.written_tools(*key)}
    for tool in view.tools:
        name = view.written_name(tool.name)
        if written.get(name, tool.description) != tool.description:
            return f", such as {literal(shorten(tool.description, 50))} for {name}"
    return ""
