"""Recognising a case across runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain

from whichtool.loading.checks import check_names
from whichtool.types.experiment import Experiment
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
