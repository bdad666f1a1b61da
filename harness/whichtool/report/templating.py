"""Rendering an HTML page from a Jinja template.

A template is named by its path under `report/templates/`, or by its path in the package if it
belongs to a feature. A page extends `base.html.j2`, which has the blocks `title`, `styles`, `body`
and `scripts`. Every value is escaped, and characters that could disguise text are shown as escape
sequences.
"""

from functools import cache
from typing import TYPE_CHECKING

from whichtool.comparison.wording import simplified_diff
from whichtool.output.figures import count_text, money, percent, rate_text
from whichtool.util.text import listed, plural, printable, shorten

if TYPE_CHECKING:
    from jinja2 import Environment


def render_template(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


def compile_templates() -> None:
    """Compile the report's templates now, so that rendering them later is quick."""
    from jinja2 import PackageLoader

    for name in PackageLoader("whichtool.report").list_templates():
        _environment().get_template(name)


@cache
def _environment() -> "Environment":
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader("whichtool.report"), PackageLoader("whichtool", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_make_printable,
    )
    environment.filters.update(
        count_text=count_text,
        simplified_diff=simplified_diff,
        listed=listed,
        to_minute=_to_minute,
        percent=percent,
        money=money,
        rate_text=rate_text,
        plural=plural,
        shorten=shorten,
    )
    return environment


def _to_minute(timestamp: str) -> str:
    """A stored ISO time, which is in UTC, without its seconds and time zone."""
    return timestamp[:16].replace("T", " ")


def _make_printable(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable(value)
    return value
