"""Whether a case is still the same case, and whether it is a copy of another."""

from whichtool.loading.checks import check_names
from whichtool.text import digest
from whichtool.types.experiment import Experiment
from whichtool.types.suite import Case
from whichtool.types.tool import tools_digest
from whichtool.types.trial import CaseKey
from whichtool.variants.finding import Shelf


def identity(experiment: Experiment, case: Case) -> str:
    """Its fingerprint, together with the code of the checks that judge it."""
    digests = experiment.check_digests
    code = [digests.get(name) for name in sorted(set(check_names(case)))] if digests else []
    return digest([case.fingerprint(), code])[:16] if code else case.fingerprint()


def opening(experiment: Experiment, key: CaseKey, variant: str) -> str:
    """Equal for copies: cases that send the same first request, whatever tools are still hidden."""
    case, view = experiment.cases[key], experiment.view(*key, variant)
    if not view.hides_tools:
        return experiment.fingerprint(key, variant)
    asked = [view.system_for(case), [each.model_dump() for each in case.history], case.question]
    return digest([variant, tools_digest(Shelf(view, case).view.tools), asked])
