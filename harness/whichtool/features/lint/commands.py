"""The `lint` command, and its output for the terminal and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from whichtool.command.flags import Repeatable, SourceFlags, Switch, with_option_flags
from whichtool.features.lint.api import lint_source
from whichtool.features.lint.rules import RULES, Finding
from whichtool.output.console import print_json, print_line, safe_text, stdout_console
from whichtool.types.base import Json
from whichtool.util.text import plural


@with_option_flags("tools")
class LintFlags(SourceFlags):
    pass


def lint_command(
    *source: str,
    ignore: Repeatable = (),
    strict: Switch = False,
    flags: LintFlags = LintFlags(),
) -> int:
    """Check tools, suites and eval files for problems, without calling a model.

    Parameters
    ----------
    source
        One or more of these: a suite, an eval file, a tool file, skills:DIR, mcp:COMMAND,
        mcp:URL, mcp-config:FILE, python:FILE.py:NAME or python:MODULE:NAME.
    ignore
        Turn off the rules with these comma-separated codes. May be repeated.
    strict
        Exit with 1 on warnings as well as on errors.
    """
    findings = lint_source(source, flags.options(), ignore=ignore)
    if flags.json:
        print_json(findings_json(findings))
    else:
        print_findings(findings)
    return int(any(strict or finding.severity == "error" for finding in findings))


_STYLES = {"error": "bold red", "warning": "yellow"}


def print_findings(findings: Sequence[Finding]) -> None:
    """Print each finding as `file:line: ...`, which editors link, and then each rule's fix once."""
    if not findings:
        print_line("No findings.", "green")
        return
    for finding in findings:
        place = ":".join(str(part) for part in (finding.file, finding.line) if part is not None)
        subject = f"{finding.tool}: " if finding.tool else ""
        line = safe_text(f"{place}: " if place else "")
        line.append(finding.severity, _STYLES[finding.severity])
        line.append(f" [{finding.code}] ", "dim")
        line.append_text(safe_text(" ".join(f"{subject}{finding.message}".split())))
        stdout_console().print(line, soft_wrap=True)
    print_line("\nHow to fix them:")
    counts = Counter(finding.code for finding in findings)
    width = max(map(len, counts))
    for code, count in counts.most_common():
        print_line(f"{count:>5,}  {code:<{width}}  {RULES[code].fix}")
    errors = sum(finding.severity == "error" for finding in findings)
    totals = f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}"
    print_line(f"\n{totals}. To turn off a rule, use --ignore CODE.", "bold")


def findings_json(findings: Sequence[Finding]) -> Json:
    counts = Counter(finding.severity for finding in findings)
    return {
        "version": 1,
        "errors": counts["error"],
        "warnings": counts["warning"],
        "findings": [
            asdict(finding) | {"severity": finding.severity, "fix": finding.fix}
            for finding in findings
        ],
    }
