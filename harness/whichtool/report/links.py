"""Addresses in the case explorer."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode

from whichtool.util.text import storable


def link(**filters: str | Sequence[str] | None) -> str:
    """The address of the explorer with these filters. Several values of one are alternatives."""
    pairs = [
        (name, storable(value))
        for name, values in filters.items()
        if values is not None
        for value in ([values] if isinstance(values, str) else values)
    ]
    return "#cases?" + urlencode(pairs, quote_via=quote, safe="/:()")
