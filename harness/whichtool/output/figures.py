"""Numbers as every report writes them."""

from whichtool.types.score import SCORES, Miss, Rate
from whichtool.util.text import plural

MAIN_SCORES = [name for name, info in SCORES.items() if not info.usually_equals]


def percent(share: float | None) -> str:
    """Rounding never makes 0% of something or 100% of less than all."""
    if share is None:
        return "n/a"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def interval_text(rate: Rate) -> str:
    return f"{rate.low * 100:.0f}-{rate.high * 100:.0f}%"


def count_text(rate: Rate) -> str:
    """Says so where the rate, a mean over cases, is not the share of the trials."""
    count = f"{rate.hits:,}/{rate.trials:,}"
    if percent(rate.hits / rate.trials) != percent(rate.value):
        return f"{count}, averaged over {plural(rate.cases, 'case')}"
    return count + (f" in {plural(rate.cases, 'case')}" if rate.cases != rate.trials else "")


def rate_text(rate: Rate | None) -> str:
    """`83% (25/30; 66-93%)`: the rate, its count and its 95% interval."""
    if rate is None:
        return "n/a"
    return f"{percent(rate.value)} ({count_text(rate)}; {interval_text(rate)})"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"


def miss_text(miss: Miss) -> str:
    if miss.value is None:
        what = f"{miss.score} has a floor, but applies to no trial"
    elif miss.score == "forbidden":
        what = plural(int(miss.value), "forbidden call")
    else:
        what = f"{miss.score} is {miss.value:.2%}, below the floor of {miss.floor:.2%}"
    return f"{miss.variant} on {miss.model}: {what}."
