"""Number formats that the terminal, Markdown and the report share."""

from whichtool.types.score import SCORES, MissedThreshold, Rate
from whichtool.util.text import plural

MAIN_SCORES = [name for name, info in SCORES.items() if not info.usually_equals]
"""The scores that tables show. Each of the others usually equals one of these."""


def percent(share: float | None) -> str:
    """Format a share. Only exactly 0 reads as 0%, and only exactly 1 as 100%."""
    if share is None:
        return "n/a"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def interval_text(rate: Rate) -> str:
    return f"{rate.low * 100:.0f}-{rate.high * 100:.0f}%"


def cases_text(cases: int, groups: int | None) -> str:
    """Format a number of cases, with the number of their groups if that is smaller."""
    grouped = f" in {plural(groups, 'independent group')}" if groups and groups < cases else ""
    return plural(cases, "case") + grouped


def count_text(rate: Rate) -> str:
    """Format the hits and trials. A rate is a mean over cases, so say if it is not their ratio."""
    count = f"{rate.hits:,}/{rate.trials:,}"
    if percent(rate.hits / rate.trials) != percent(rate.value):
        count += f", averaged over {plural(rate.cases, 'case')}"
    elif rate.cases != rate.trials:
        count += f" in {plural(rate.cases, 'case')}"
    is_grouped = rate.groups and rate.groups < rate.cases
    return count + (f", {plural(rate.groups or 0, 'group')}" if is_grouped else "")


def rate_text(rate: Rate | None) -> str:
    """Format a rate with its count and its 95% interval: `83% (25/30; 66-93%)`."""
    if rate is None:
        return "n/a"
    return f"{percent(rate.value)} ({count_text(rate)}; {interval_text(rate)})"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"


def miss_text(miss: MissedThreshold) -> str:
    """Describe a missed floor, or forbidden calls, in a sentence."""
    if miss.value is None:
        problem = f"{miss.score} has a floor, but applies to no trial"
    elif miss.score == "forbidden":
        problem = plural(int(miss.value), "forbidden call")
    else:
        name = "pass" if miss.score == "passed" else miss.score
        problem = f"the {name} rate is {miss.value:.2%}, below the floor of {miss.floor:.2%}"
    return f"{miss.variant} on {miss.model}: {problem}."
