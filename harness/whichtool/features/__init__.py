"""One package for each feature. Features import the core, and never each other.

A feature whose result file changes the report of a run's folder registers that file here.
"""

from whichtool.report.extensions import CUSTOM_REPORTS, TOP_SECTIONS

TOP_SECTIONS["gate.json"] = "whichtool.features.gate.report_section:gate_section"
CUSTOM_REPORTS["blame.json"] = "whichtool.features.authoring.blame.report:BLAME_REPORT"
