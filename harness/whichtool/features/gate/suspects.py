"""The tools behind a night's regressions."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import Literal

from whichtool.comparison.gate_result import GateCase, Suspect
from whichtool.features.gate.baseline_file import Baseline
from whichtool.types.experiment import Experiment
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey


def gone_tools(experiment: Experiment) -> dict[CaseKey, list[str]]:
    """The cases that cannot pass because their suite has lost a tool, with those tools."""
    found = {}
    for suite in experiment.suites:
        offered = {tool.name for tool in suite.tools}
        for case in (each for each in suite.cases if each.tools is None):
            if _needs(case, missing := case.expected_tools() - offered):
                found[CaseKey(suite.name, case.id)] = sorted(missing)
    return found


def gone_from_variants(baseline: Baseline, experiment: Experiment) -> dict[CaseKey, list[str]]:
    """The same where a variant is another version of the tools, and has lost one of its own."""
    found = {}
    for view in experiment.views:
        then = baseline.setup.suites.get(view.suite)
        if then and view.version and view.variant in baseline.setup.variants:
            lost = then.shown.get(view.variant, then.tools).keys() - {t.name for t in view.version}
            for key in (CaseKey(view.suite, case_id) for case_id in view.unfit):
                if (case := experiment.cases.get(key)) and _needs(case, lost):
                    found[key] = sorted(case.expected_tools() & lost)
    return found


def _needs(case: Case, tools: Container[str]) -> bool:
    return all(any(call.tool in tools for call in answer) for answer in case.expect)


def suspects(cases: Iterable[GateCase], gone: Mapping[CaseKey, list[str]]) -> list[Suspect]:
    """A tool that is still there is named once it has two regressed cases in common."""
    shared: dict[tuple[str, Literal["gone", "expected", "called"]], set[CaseKey]] = defaultdict(set)
    for key, tools in gone.items():
        for tool in tools:
            shared[tool, "gone"].add(key)
    for case in cases:
        if case.status == "regressed" and (key := CaseKey(case.suite, case.case_id)) not in gone:
            for tool in case.expected:
                shared[tool, "expected"].add(key)
            for tool in sorted(set(case.called) - set(case.expected)):
                shared[tool, "called"].add(key)
    found = (
        Suspect(tool=tool, role=role, cases=tuple(sorted(map("/".join, keys))))
        for (tool, role), keys in shared.items()
        if role == "gone" or len(keys) > 1
    )
    return sorted(found, key=lambda each: (each.role != "gone", -len(each.cases)))
