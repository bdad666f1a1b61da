"""What the section on comparisons needs besides the comparisons themselves."""

from whichtool.comparison.types import Comparison, ToolChange
from whichtool.report.links import CaseMark, TrialGroup
from whichtool.report.page_data import PageData
from whichtool.types.trial import CaseKey


def tools_by_harm(comparison: Comparison) -> list[ToolChange]:
    """The changed tools: first those that were harmed, then by their number of broken cases."""
    return sorted(
        comparison.changed_tools,
        key=lambda change: (change.tool not in comparison.harmed, -len(change.broken)),
    )


def comparison_groups(page: PageData) -> dict[str, TrialGroup]:
    return {
        f"comparison-{number}": _paired_trials(page, comparison)
        for number, comparison in enumerate(page.comparisons, 1)
    }


def _paired_trials(page: PageData, comparison: Comparison) -> TrialGroup:
    before, after = page.compared_cells(comparison)
    cases_before = {result.trial.case for result in page.grid.results[before]}
    cases_after = {result.trial.case for result in page.grid.results[after]}
    unpaired = {CaseKey(case.suite, case.case_id) for case in comparison.unpaired}
    changed = comparison.changed_cases
    broken = [CaseKey(case.suite, case.case_id) for case in changed if not case.fixed]
    fixed = [CaseKey(case.suite, case.case_id) for case in changed if case.fixed]
    title = f"{comparison.before} → {comparison.after}"
    if len(page.models) > 1 and before.model == after.model:
        title += f" on {comparison.model}"
    return TrialGroup(
        title,
        sides={before: "before", after: "after"},
        cases=(cases_before & cases_after) - unpaired,
        marks=[CaseMark("broken", "bad", broken), CaseMark("fixed", "good", fixed)],
        paired=True,
        copies=comparison.merged,
    )
