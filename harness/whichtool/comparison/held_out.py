"""The held-out test: a comparison that allows for earlier tries, and shows none of its cases.

This is alpha spending. A two-sided test at 5% gives a false `better` 2.5% of the time, so the first
try is the ordinary test, and the later ones share the other 2.5%. By Bonferroni's inequality, the
total holds however the tries depend on each other.
"""

from statistics import NormalDist

from whichtool.comparison.statistics import ALPHA
from whichtool.comparison.types import Comparison
from whichtool.loading.held_out import HIDDEN
from whichtool.scoring.rates import Z95

MAX_TRIES = 20

# A field is hidden unless it is listed here, so that a new one cannot give a case away.
_SHOWN_FIELDS = (
    *("model", "before", "after", "sides", "criteria", "identical", "caveats", "warnings"),
    *("verdict", "difference", "interval", "p_value", "p_unadjusted", "comparisons", "withheld"),
    *("cases", "groups", "merged", "trials", "fixed", "broken", "power"),
    *("harmed", "harms", "no_worse", "margin_cases"),
)


def alpha_at(try_number: int) -> float:
    """The two-sided p-value below which this try is `better`. Earlier tries get larger shares."""
    if try_number == 1:
        return ALPHA
    if try_number > MAX_TRIES:
        return 0.0
    return ALPHA / (try_number - 1) / sum(1 / later for later in range(1, MAX_TRIES))


def can_show_better(groups: int, try_number: int) -> bool:
    """Whether an edit that fixed every one of so many groups would be `better` at this try."""
    return 2 * 0.5**groups < alpha_at(try_number)


def at_try(comparison: Comparison, try_number: int) -> Comparison:
    """Adjust the claims in favor of the edit for the tries before it. `worse` is not adjusted."""
    interval, p_value, verdict = comparison.interval, comparison.p_value, comparison.verdict
    if try_number == 1 or interval is None or p_value is None:
        return comparison
    alpha = alpha_at(try_number)
    if (comparison.difference or 0) > 0:
        p_value = min(1.0, p_value * ALPHA / alpha)
        verdict = verdict if p_value < ALPHA else "unclear"
    low, high = interval
    widened = (low + high) / 2 - (high - low) / 2 * NormalDist().inv_cdf(1 - alpha / 2) / Z95
    # The interval is approximate and the test is exact, so the test decides about zero.
    low = max(widened, low * alpha / ALPHA) if verdict == "better" else max(-1.0, min(widened, 0.0))
    margin = comparison.criteria.margin
    changes = {
        "verdict": verdict,
        "p_value": p_value,
        "interval": (low, high),
        "no_worse": comparison.no_worse and margin is not None and low > -margin,
        # These were worked out for a first try.
        "power": None,
        "margin_cases": None,
    }
    return comparison.model_copy(update=changes)


def concealed(comparison: Comparison) -> Comparison:
    """The figures of a comparison, without any question, call, prompt or provider's error."""
    unpaired = tuple(case.model_copy(update={"detail": HIDDEN}) for case in comparison.unpaired)
    shown = {name: getattr(comparison, name) for name in _SHOWN_FIELDS}
    blank = {"id": "", "case_id": "", "question": HIDDEN, "reason": HIDDEN}
    risky = tuple(case.model_copy(update=blank) for case in comparison.risky)
    return Comparison(
        **shown, unpaired=unpaired, risky=risky, quoted=("",) * len(comparison.quoted)
    )
