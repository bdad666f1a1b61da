"""Whether a case is still the same case, and whether it is a copy of another."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain

from whichtool.loading.checks import check_names
from whichtool.types.experiment import Experiment
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import tools_digest
from whichtool.types.trial import CaseKey
from whichtool.util.text import digest
from whichtool.variants.visible_tools import VisibleTools

_DERIVED_ID = re.compile(r"(.+)-[0-9a-f]{6}")


def identity(experiment: Experiment, case: Case) -> str:
    """Its fingerprint, together with the code of the checks that judge it."""
    digests = experiment.check_digests
    code = [digests.get(name) for name in sorted(set(check_names(case)))] if digests else []
    return digest([case.fingerprint(), code])[:16] if code else case.fingerprint()


def renamed(experiment: Experiment, suite: Suite, then: Mapping[str, str]) -> dict[str, str]:
    """Earlier ids to today's, for cases whose id was derived from a prompt that has been edited.

    `then` has each earlier case's identity, by id. A match must be the only one on both sides.
    """
    gone = defaultdict(list)
    for old in then.keys() - {case.id for case in suite.cases}:
        if derived := _DERIVED_ID.fullmatch(old):
            gone[derived[1]].append(old)
    pairs = [
        (old, case.id)
        for case in suite.cases
        if case.id not in then and (derived := _DERIVED_ID.fullmatch(case.id))
        for old in gone[derived[1]]
        if identity(experiment, case.model_copy(update={"id": old})) == then[old]
    ]
    uses = Counter(chain.from_iterable(pairs))
    return {old: new for old, new in pairs if uses[old] == uses[new] == 1}


def opening(experiment: Experiment, key: CaseKey, variant: str) -> str:
    """Equal for copies: cases that send the same first request, whatever tools are still hidden."""
    case, view = experiment.cases[key], experiment.view(*key, variant)
    if not view.hides_tools:
        return experiment.fingerprint(key, variant)
    asked = [view.system_for(case), [each.model_dump() for each in case.history], case.question]
    return digest([variant, tools_digest(VisibleTools(view, case).view.tools), asked])
