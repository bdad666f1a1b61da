"""What the section on comparisons needs besides the comparisons themselves."""

from whichtool.comparison.setup import Change, setup_changes, setup_of, with_message
from whichtool.comparison.types import Comparison, ToolChange
from whichtool.report.links import CaseMark, TrialGroup
from whichtool.report.page_data import PageData
from whichtool.types.trial import CaseKey


def changed_tools(comparison: Comparison) -> tuple[list[ToolChange], list[ToolChange]]:
    """The changed tools to show at once, and the rest, which have no harm and no broken case."""
    tools = sorted(
        comparison.changed_tools,
        key=lambda change: (change.tool not in comparison.harmed, -len(change.broken)),
    )
    shown = max(3, sum(change.tool in comparison.harmed or bool(change.broken) for change in tools))
    return tools[:shown], tools[shown:]


def changes_between_runs(page: PageData) -> list[Change]:
    """For a diff of two runs, how the second differs in what the compared sides were sent."""
    before, after = map(setup_of, page.runs)
    arms = page.grid.arms.values()
    models, variants = {arm.model for arm in arms}, {arm.variant for arm in arms}
    return [
        with_message(change)
        for change in setup_changes(before, after)
        if change.model in (None, *models) and change.variant in (None, *variants)
    ]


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
    risky = [CaseKey(case.suite, case.case_id) for case in comparison.risky]
    title = " → ".join(map(page.variant_name, (comparison.before, comparison.after)))
    if len(page.models) > 1 and before.model == after.model:
        title += f" on {comparison.model}"
    return TrialGroup(
        title,
        sides={before: "before", after: "after"},
        cases=(cases_before & cases_after) - unpaired,
        marks=[
            CaseMark("became risky", "bad", risky),
            CaseMark("broken", "bad", broken),
            CaseMark("fixed", "good", fixed),
        ],
        paired=True,
        copies=comparison.merged,
    )
