"""Lint findings for the terminal and for other programs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from whichtool.features.lint.rules import RULES, Finding
from whichtool.output.console import out, safe, say
from whichtool.types.base import Json
from whichtool.util.text import plural

_STYLES = {"error": "bold red", "warning": "yellow"}


def print_findings(findings: Sequence[Finding]) -> None:
    """A line each, in the form that editors link, then each rule's fix once."""
    if not findings:
        say("No findings.", "green")
        return
    for finding in findings:
        place = ":".join(str(part) for part in (finding.file, finding.line) if part is not None)
        subject = f"{finding.tool}: " if finding.tool else ""
        line = safe(f"{place}: " if place else "")
        line.append(finding.severity, _STYLES[finding.severity])
        line.append(f" [{finding.code}] ", "dim")
        line.append_text(safe(" ".join(f"{subject}{finding.message}".split())))
        out().print(line, soft_wrap=True)
    say("")
    counts = Counter(finding.code for finding in findings)
    width = max(map(len, counts))
    for code, count in counts.most_common():
        say(f"{count:>5,}  {code:<{width}}  {RULES[code].fix}")
    errors = sum(finding.severity == "error" for finding in findings)
    totals = f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}"
    say(f"\n{totals}. --ignore CODE switches a rule off.", "bold")


def findings_json(findings: Sequence[Finding]) -> Json:
    counts = Counter(finding.severity for finding in findings)
    return {
        "version": 1,
        "errors": counts["error"],
        "warnings": counts["warning"],
        "findings": [
            asdict(each) | {"severity": each.severity, "fix": each.fix} for each in findings
        ],
    }
