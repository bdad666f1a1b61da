"""Links into the case explorer, and the named groups of trials that a link can select.

A figure that is computed over only some of a run's trials links to its group with
`link(within=NAME)`, so that the explorer lists those trials and no others.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from whichtool.types.trial import CaseKey, CellKey
from whichtool.util.text import escape_surrogates


@dataclass(frozen=True)
class CaseMark:
    """A badge, such as "broken", on some of a group's cases."""

    name: str
    tone: str
    cases: Collection[CaseKey]


@dataclass(frozen=True)
class TrialGroup:
    """The trials behind a comparison, an effect or a verdict."""

    title: str
    sides: dict[CellKey, str]
    """The group's variants and models, each with its label, such as "before"."""
    cases: Collection[CaseKey]
    marks: Sequence[CaseMark] = ()
    """The explorer sorts cases in this order, so the marks for harm should come first."""
    notes: dict[CaseKey, str] = field(default_factory=dict)
    paired: bool = False
    """Whether a case counts only as many repeats as both sides have."""
    copies: int = 0
    """How many cases make the same request as another one, and so count as one with it."""


def see_trials(count: int) -> str:
    """The text of a link that lists this many trials."""
    return "See the trial" if count == 1 else f"See the {count:,} trials"


def link(**filters: str | Sequence[str] | None) -> str:
    """The explorer's URL fragment for these filters. A filter with several values matches any."""
    pairs = [
        (name, escape_surrogates(value))
        for name, values in filters.items()
        if values is not None
        for value in ([values] if isinstance(values, str) else values)
    ]
    return "#cases?" + urlencode(pairs, quote_via=quote, safe="/:()")
