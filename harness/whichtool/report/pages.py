"""Rendering an HTML page from a template.

A page extends `base.html.j2`, which has the blocks `title`, `styles`, `body` and `scripts`.
Every value is escaped, and characters that could disguise text are spelled out.
"""

from functools import cache
from typing import TYPE_CHECKING

from whichtool.output.figures import count_text, money, percent, rate_text
from whichtool.util.text import listed, plural, printable, shorten

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


def compile_templates(prefix: str) -> None:
    """Ahead of `render`, for the page whose templates' names start with `prefix`."""
    for name in _environment().list_templates():
        if name.startswith((prefix, "base", "explorer")):
            _environment().get_template(name)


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
        count_text=count_text,
        listed=listed,
        moment=_moment,
        percent=percent,
        money=money,
        rate_text=rate_text,
        plural=plural,
        shorten=shorten,
    )
    return environment


def _moment(iso: str) -> str:
    """A stored time, which is in UTC, to the minute."""
    return iso[:16].replace("T", " ")


def _finalize(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable(value)
    return value
