"""Which of a run's trials its headline and `explain` are about, and why those failed.

They are the trials of one variant, because all variants together would show mistakes that the user
has already fixed, or that a step such as `no-enums` caused on purpose.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from whichtool.comparison.wording import severity
from whichtool.report.links import link
from whichtool.report.page_data import PageData, once_per_page
from whichtool.scoring.causes import (
    Cause,
    FailedTrial,
    doubtful_labels,
    failed_trials,
    group_by_cause,
)
from whichtool.types.score import Result
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey, CellKey

_WORDING = {"descriptions", "enums", "schemas", "names"}
_REMOVES_A_PROMPT = ("no-system", "no-instructions")


@dataclass(frozen=True)
class Focus:
    page: PageData
    cells: list[CellKey]

    @classmethod
    def on_variant(cls, page: PageData, variant: str | None) -> "Focus":
        return cls(page, [cell for cell in page.grid.results if cell.variant == variant])

    @property
    def variant(self) -> str:
        return self.cells[0].variant

    @property
    def results(self) -> list[Result]:
        return [result for cell in self.cells for result in self.page.grid.results[cell]]

    @cached_property
    def failures(self) -> list[FailedTrial]:
        return failed_trials(self.page.cases, self.results)

    @property
    def risky_count(self) -> int:
        return sum(failure.score.risky for failure in self.failures)

    @cached_property
    def doubts(self) -> dict[CaseKey, str]:
        """The failed cases that are probably mislabelled, judged by the trials of every variant."""
        failed = {failure.trial.case for failure in self.failures}
        # A case that used to pass has regressed, however well the models agree on the new answer.
        failed.difference_update(self.page.top_section.passed_before)
        doubts = doubtful_labels(self.page.cases, self.page.results)
        return {key: reason for key, reason in doubts.items() if key in failed}

    @cached_property
    def causes(self) -> list[Cause]:
        """The causes of the failures that are not put down to a label, the largest first."""
        return group_by_cause([f for f in self.failures if f.trial.case not in self.doubts])

    @property
    def where(self) -> str:
        """The end of a sentence that says which trials these are, if the page has others."""
        name = self.page.variant_name(self.variant)
        side = f'of the {self._side} "{name}"' if name == self.variant else f"with the {name}"
        where = f" {side}" if len(self.page.variants) > 1 else ""
        if len(self.page.models) > 1:
            where += " across all models" if len(self.cells) > 1 else f" on {self.cells[0].model}"
        return where if self.page.run else f"{where} (compared cases only)"

    @property
    def _side(self) -> str:
        """What `variant` names. A diff names its sides by whatever differs between them."""
        if self.page.run:
            return "variant"
        before, after = self.page.comparisons[0].sides
        if before.variant != after.variant:
            return "variant"
        return "model" if before.model != after.model else "run"

    def link(self, **filters: str | Sequence[str] | None) -> str:
        model = None if len(self.cells) > 1 else self.cells[0].model
        return link(variant=self.variant, model=model, **filters)

    def tools(self, failure: FailedTrial) -> dict[str, Tool]:
        """The tools of a trial as their owner wrote them, with any rewrite, and no distractors."""
        experiment, key = self.page.grid.source(failure.trial.key)
        view = experiment.view_for(key)
        written = experiment.written_tools(*key.case) if view.version is None else view.version
        tools = {tool.name: tool for tool in written}
        if view.rewrites:
            shown = {view.written_name(tool.name): tool for tool in view.tools}
            return {name: shown.get(name, tool) for name, tool in tools.items()}
        return tools


@once_per_page
def focus_of(page: PageData) -> Focus:
    """The side after of two, unless it degrades the tools. Of more, the best of the user's own.

    In a diff, it is the side after of the comparison with the worst result.
    """
    names = list(page.variants)
    if not page.run and page.comparisons:
        return Focus(page, [page.compared_cells(max(page.comparisons, key=severity))[1]])
    rated = [(rate.value, row.variant) for row in page.rows if (rate := row.rates["passed"])]
    if len(names) == 2:
        first, second = names
        has_failures = any(value < 1 for value, variant in rated if variant == first)
        prefer_first = has_failures and is_current(page, first) and not is_current(page, second)
        return Focus.on_variant(page, first if prefer_first else second)
    own = [
        (value, variant)
        for value, variant in rated
        if is_current(page, variant) and not any(step.kind for step in page.variant_steps(variant))
    ]
    return Focus.on_variant(
        page, max(own, key=itemgetter(0))[1] if own else next(iter(names), None)
    )


def other_risky_variants(focus: Focus) -> list[Focus]:
    """The user's other wordings under which the model made a risky call."""
    page = focus.page
    names = (name for name in page.variants if name != focus.variant and is_current(page, name))
    others = [Focus.on_variant(page, name) for name in names] if page.run else []
    return [other for other in others if other.risky_count]


def alters_wording(page: PageData, variant: str) -> bool:
    """Whether a built-in step changes or removes text, so that it is not the user's own."""
    return any(
        (step.changes & _WORDING and step.name != "strict") or step.name in _REMOVES_A_PROMPT
        for step in page.variant_steps(variant)
        if step.kind
    )


def is_current(page: PageData, variant: str) -> bool:
    """Whether the variant shows wording that the user can edit today."""
    is_old = any(step.text.startswith("git:") for step in page.variant_steps(variant))
    return not is_old and not alters_wording(page, variant)
