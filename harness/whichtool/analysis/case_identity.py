"""Whether a case is still the same case."""

from whichtool.loading.checks import check_names
from whichtool.text import digest
from whichtool.types.experiment import Experiment
from whichtool.types.suite import Case


def identity(experiment: Experiment, case: Case) -> str:
    """Its fingerprint, together with the code of the checks that judge it."""
    digests = experiment.check_digests
    code = [digests.get(name) for name in sorted(set(check_names(case)))] if digests else []
    return digest([case.fingerprint(), code])[:16] if code else case.fingerprint()
