"""A run as one HTML file that works offline."""

import base64
import zlib
from collections.abc import Sequence

from whichtool.analysis.run.position import Orders
from whichtool.report.compare import words as comparison_text
from whichtool.report.run import charts
from whichtool.report.run.explorer import explorer_json, link
from whichtool.report.run.findings import TONES, findings
from whichtool.report.run.sections import FAILURES, sections
from whichtool.report.shared.pages import render
from whichtool.text import literal
from whichtool.types.comparison import Comparison
from whichtool.types.run import Run


def render_report(run: Run, comparisons: Sequence[Comparison] = ()) -> str:
    orders = Orders(run.experiment)
    page = sections(run, comparisons, orders)
    return render(
        "report.html.j2",
        page=page,
        experiment=run.experiment,
        manifest=run.manifest,
        findings=findings(page),
        explorer=explorer_json(run, orders),
        charts=charts,
        link=link,
        literal=literal,
        packed=_packed,
        words=comparison_text,
        FAILURES=FAILURES,
        TONES=TONES,
    )


def _packed(html: str) -> str:
    """Markup that is not shown at first, deflated. It is so repetitive that a tenth is left."""
    return base64.b64encode(zlib.compress(html.encode())).decode()
