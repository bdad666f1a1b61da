"""The `lint` command, and its output as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from whichtool.command.flags import Repeatable, SourceFlags, Switch, with_option_flags
from whichtool.features.lint.api import lint_source
from whichtool.features.lint.rules import Finding
from whichtool.features.lint.terminal import print_findings
from whichtool.output.console import print_json
from whichtool.types.base import Json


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
