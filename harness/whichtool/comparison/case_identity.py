"""Recognising a case across runs, also when a tool was renamed between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from whichtool.engine.results import score_trials
from whichtool.loading.checks import check_names
from whichtool.loading.renames import (
    Renames,
    all_tools,
    find_renames,
    renamed_case,
    renamed_names,
    renamed_tools,
    renamed_view,
)
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.suite import Case, Suite
from whichtool.util.text import digest

_DERIVED_ID = re.compile(r"(.+)-[0-9a-f]{6}")


def case_identity(experiment: Experiment, case: Case) -> str:
    """A digest of the case's fingerprint and of the code of the checks that it uses."""
    digests = experiment.check_digests
    code = [digests.get(name) for name in sorted(set(check_names(case)))] if digests else []
    return digest([case.fingerprint(), code])[:16] if code else case.fingerprint()


def renamed_case_ids(
    experiment: Experiment, suite: Suite, old_identities: Mapping[str, str]
) -> dict[str, str]:
    """Map old ids to new ones, for cases whose derived id changed because a prompt was edited.

    `old_identities` has the identity of each earlier case, by id. Only one-to-one matches count.
    """
    removed_by_stem = defaultdict(list)
    for old in old_identities.keys() - {case.id for case in suite.cases}:
        if derived := _DERIVED_ID.fullmatch(old):
            removed_by_stem[derived[1]].append(old)
    pairs = [
        (old, case.id)
        for case in suite.cases
        if case.id not in old_identities and (derived := _DERIVED_ID.fullmatch(case.id))
        for old in removed_by_stem[derived[1]]
        if case_identity(experiment, case.model_copy(update={"id": old})) == old_identities[old]
    ]
    uses = Counter(chain.from_iterable(pairs))
    return {old: new for old, new in pairs if uses[old] == uses[new] == 1}


def suite_names(before: Run, after: Run) -> dict[str, str]:
    """Map suite names before to those after. Two single suites match whatever their names."""
    old, new = ([suite.name for suite in run.experiment.suites] for run in (before, after))
    return {old[0]: new[0]} if len(old) == len(new) == 1 else {name: name for name in old}


def across_renames(before: Run, after: Run) -> Run:
    """The run before, in which each tool that was renamed since goes by its name after."""
    experiment, names = before.experiment, suite_names(before, after)
    suites_after = {suite.name: suite for suite in after.experiment.suites}
    renames = {
        suite.name: _tool_renames(suite, suites_after.get(names[suite.name], suite))
        for suite in experiment.suites
    }
    if not any(renames.values()):
        return before
    experiment = experiment.replace(
        suites=tuple(_renamed_suite(suite, renames[suite.name]) for suite in experiment.suites),
        views=tuple(renamed_view(view, renames[view.suite]) for view in experiment.views),
    )
    return replace(
        before,
        manifest=before.manifest.model_copy(update={"experiment": experiment}),
        results=tuple(score_trials(experiment, (result.trial for result in before.results))),
    )


def _tool_renames(old: Suite, new: Suite) -> Renames:
    """Cases are matched by their questions, as a derived id changes with a call in the history."""
    expected_then: dict[str, set[str]] = defaultdict(set)
    for case in old.cases:
        expected_then[case.last_user_message] |= case.expected_tools()
    same_cases = [
        (expected_then[case.last_user_message], case.expected_tools())
        for case in new.cases
        if case.last_user_message in expected_then
    ]
    return find_renames(all_tools(old), all_tools(new), same_cases)


def _renamed_suite(suite: Suite, renames: Renames) -> Suite:
    changes = {
        "tools": renamed_tools(suite.tools, renames),
        "cases": tuple(renamed_case(case, renames) for case in suite.cases),
        "new_tools": renamed_names(suite.new_tools, renames),
    }
    return suite.model_copy(update=changes)
