"""A run, or a diff, as one HTML file that works offline."""

import base64
import zlib
from collections.abc import Sequence

from whichtool.comparison import wording as comparison_text
from whichtool.comparison.diff_text import PROMPT_PARTS
from whichtool.comparison.grid import Grid
from whichtool.comparison.setup import LABELS
from whichtool.comparison.types import Comparison, ToolChange
from whichtool.features.gate import wording as gate_text
from whichtool.features.gate.report_section import Gated, gated
from whichtool.output.figures import MAIN_SCORES
from whichtool.report import charts
from whichtool.report.advice import for_gate
from whichtool.report.alerts import alerts
from whichtool.report.explorer import explorer_json
from whichtool.report.findings import findings, tokens_saved
from whichtool.report.groups import groups_of
from whichtool.report.links import link
from whichtool.report.page_data import FAILURES, Sections
from whichtool.report.pages import render
from whichtool.report.statement import TONES
from whichtool.scoring.rates import model_versions
from whichtool.types.score import SCORES
from whichtool.util.text import literal


def render_report(grid: Grid, comparisons: Sequence[Comparison] = ()) -> str:
    page = Sections(grid, comparisons)
    verdict = gated(grid.run) if grid.run else Gated()
    groups = groups_of(page) | verdict.groups()
    return render(
        "report.html.j2",
        page=page,
        experiment=page.runs[-1].experiment,
        manifest=page.runs[-1].manifest,
        alerts=list(alerts(page)),
        findings=findings(page),
        gated=verdict,
        groups=groups,
        explorer=explorer_json(page, groups, verdict.reasks),
        charts=charts,
        link=link,
        literal=literal,
        packed=_packed,
        model_versions=model_versions,
        words=comparison_text,
        gate_advice=for_gate,
        tokens_saved=tokens_saved,
        gate_words=gate_text,
        harm_first=_harm_first,
        labels=LABELS,
        prompt_parts=PROMPT_PARTS,
        FAILURES=FAILURES,
        SCORES=SCORES,
        MAIN_SCORES=MAIN_SCORES,
        TONES=TONES,
    )


def _harm_first(comparison: Comparison) -> list[ToolChange]:
    return sorted(
        comparison.changed_tools,
        key=lambda tool: (tool.tool not in comparison.harmed, -len(tool.broken)),
    )


def _packed(html: str) -> str:
    """Markup that is not shown at first, deflated. It is so repetitive that a tenth is left."""
    return base64.b64encode(zlib.compress(html.encode())).decode()
