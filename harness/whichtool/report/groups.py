"""Named sets of trials in the explorer: those behind a comparison, an effect or a verdict.

A figure that is taken over some of a run's trials links to its group, so that the explorer
lists those and no others.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from whichtool.comparison.types import Comparison
from whichtool.report.page_data import Sections
from whichtool.report.sections.factorial import Factorial
from whichtool.types.trial import CaseKey, CellKey


@dataclass(frozen=True)
class Mark:
    """What became of some of a group's cases."""

    name: str
    tone: str
    cases: Collection[CaseKey]


@dataclass(frozen=True)
class Group:
    title: str
    sides: dict[CellKey, str]
    """Its variants and models, each with what it is called here."""
    cases: Collection[CaseKey]
    marks: Sequence[Mark] = ()
    """Harm first, which is the order of the list."""
    notes: dict[CaseKey, str] = field(default_factory=dict)
    paired: bool = False
    """Whether a case counts only as many repeats as both sides have."""
    copies: int = 0
    """How many of its cases ask what another does, and count as one with it."""


def groups_of(page: Sections) -> dict[str, Group]:
    return {
        **{f"comparison-{n}": _compared(page, c) for n, c in enumerate(page.comparisons, 1)},
        **{f"effects-{n}": _crossed(page, each) for n, each in enumerate(page.factorials, 1)},
    }


def _compared(page: Sections, comparison: Comparison) -> Group:
    before, after = page.sides(comparison)
    left_out = {CaseKey(case.suite, case.case_id) for case in comparison.unpaired}
    old, new = ({r.trial.case for r in page.grid.results[cell]} for cell in (before, after))
    moved = comparison.changed_cases
    where = (
        f" on {comparison.model}" if len(page.models) > 1 and before.model == after.model else ""
    )
    return Group(
        f"{comparison.before} → {comparison.after}{where}",
        {before: "before", after: "after"},
        (old & new) - left_out,
        [
            Mark("broken", "bad", [CaseKey(c.suite, c.case_id) for c in moved if not c.fixed]),
            Mark("fixed", "good", [CaseKey(c.suite, c.case_id) for c in moved if c.fixed]),
        ],
        paired=True,
        copies=comparison.merged,
    )


def _crossed(page: Sections, factorial: Factorial) -> Group:
    sides = {CellKey(variant, factorial.model): variant for variant in factorial.design.variants}
    return Group(f"the effects on {factorial.model}", sides, factorial.keys)
