"""Rendering an HTML page from a template.

A page extends `base.html.j2`, which has the blocks `title`, `styles`, `body` and `scripts`.
Every value is escaped, and characters that could disguise text are spelled out.
"""

from functools import cache
from typing import TYPE_CHECKING

from whichtool.report.shared.figures import money, percent, rate_text
from whichtool.text import plural, printable, shorten

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("whichtool.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
    )
    environment.filters.update(
        percent=percent, money=money, rate_text=rate_text, plural=plural, shorten=shorten
    )
    return environment


def _finalize(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable(value)
    return value
