"""A run, or a diff of two runs, as one HTML file that works offline."""

import base64
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from whichtool.comparison import wording
from whichtool.comparison.arm import Grid
from whichtool.comparison.setup import CHANGE_LABELS
from whichtool.comparison.types import Comparison
from whichtool.comparison.wording import PROMPT_PARTS
from whichtool.output.figures import MAIN_SCORES
from whichtool.report import charts
from whichtool.report.alerts import alerts_for
from whichtool.report.explorer import explorer_json
from whichtool.report.findings import TONES, findings_for
from whichtool.report.links import TrialGroup, link
from whichtool.report.page_data import PageData
from whichtool.report.sections.catalogue import catalogue_section
from whichtool.report.sections.comparisons import (
    changed_tools,
    changes_between_runs,
    comparison_groups,
)
from whichtool.report.sections.effects import effect_groups, effects_section
from whichtool.report.sections.finding import finding_section
from whichtool.report.sections.mistakes import FAILURE_MEANINGS, flips_section, mistakes_section
from whichtool.report.sections.position import position_section
from whichtool.report.sections.repair import repair_section
from whichtool.report.sections.skills import skills_section
from whichtool.report.templating import render_template
from whichtool.scoring.rates import model_versions
from whichtool.types.score import SCORES
from whichtool.util.text import literal


@dataclass(frozen=True)
class ReportSection:
    id: str
    """The section's anchor. Its template is `templates/sections/ID.html.j2`."""
    title: str
    """Its name in the navigation bar."""
    data: Callable[[PageData], object] = lambda page: page
    """Computes the template's `data`. The section is left out when that is empty or None."""
    groups: Callable[[PageData], Mapping[str, TrialGroup]] = lambda page: {}
    """By name, the groups of trials that the section's links select in the case explorer."""


# To add a section, write its data function in sections/ and its template in templates/sections/,
# and add a line here. The page shows the sections in this order.
SECTIONS = (
    ReportSection("results", "Results"),
    ReportSection("comparisons", "Comparisons", lambda page: page.comparisons, comparison_groups),
    ReportSection("effects", "Descriptions and enums", effects_section, effect_groups),
    ReportSection("finding", "Finding tools", finding_section),
    ReportSection("catalogue", "Catalogue size", catalogue_section),
    ReportSection("position", "Position", position_section),
    ReportSection("repair", "Repair", repair_section),
    ReportSection("skills", "Skills", skills_section),
    ReportSection("mistakes", "Mistakes", mistakes_section),
    ReportSection("flips", "Flaky cases", flips_section),
    ReportSection("usage", "Cost", PageData.total_usage),
    ReportSection("cases", "Cases"),
    ReportSection("about", "About"),
)


def render_report(grid: Grid, comparisons: Sequence[Comparison] = ()) -> str:
    page = PageData(grid, comparisons)
    top = page.top_section
    groups = {name: group for section in SECTIONS for name, group in section.groups(page).items()}
    groups.update(top.groups)
    return render_template(
        "report.html.j2",
        page=page,
        experiment=page.runs[-1].experiment,
        manifest=page.runs[-1].manifest,
        top=top,
        alerts=list(alerts_for(page)),
        findings=findings_for(page),
        sections=[(section, data) for section in SECTIONS if (data := section.data(page))],
        groups=groups,
        explorer=explorer_json(page, groups, top.confirmations),
        **_TEMPLATE_HELPERS,
        **top.context,
    )


def _compress(html: str) -> str:
    """Deflate markup that is hidden at first. It is so repetitive that about a tenth is left."""
    return base64.b64encode(zlib.compress(html.encode())).decode()


_TEMPLATE_HELPERS: dict[str, object] = {
    "changed_tools": changed_tools,
    "changes_between_runs": changes_between_runs,
    "charts": charts,
    "compress": _compress,
    "labels": CHANGE_LABELS,
    "link": link,
    "literal": literal,
    "model_versions": model_versions,
    "prompt_parts": PROMPT_PARTS,
    "words": wording,
    "FAILURE_MEANINGS": FAILURE_MEANINGS,
    "MAIN_SCORES": MAIN_SCORES,
    "SCORES": SCORES,
    "TONES": TONES,
}
