"""A run, or a diff, as one HTML file that works offline."""

import base64
import zlib
from collections.abc import Sequence

from whichtool.analysis.grid import Grid
from whichtool.analysis.run.rates import model_versions
from whichtool.report.compare import words as comparison_text
from whichtool.report.gate import words as gate_text
from whichtool.report.gate.changes import LABELS
from whichtool.report.run import charts
from whichtool.report.run.advice import for_gate
from whichtool.report.run.alerts import alerts
from whichtool.report.run.explorer import explorer_json
from whichtool.report.run.findings import findings, tokens_saved
from whichtool.report.run.gate_page import Gated, gated
from whichtool.report.run.groups import groups_of
from whichtool.report.run.sections import FAILURES, Sections
from whichtool.report.run.statement import TONES
from whichtool.report.shared.diffs import PROMPT_PARTS
from whichtool.report.shared.figures import MAIN_SCORES
from whichtool.report.shared.links import link
from whichtool.report.shared.pages import render
from whichtool.text import literal
from whichtool.types.comparison import Comparison, ToolChange
from whichtool.types.score import SCORES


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
