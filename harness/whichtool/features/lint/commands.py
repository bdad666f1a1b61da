"""`whichtool lint`."""

from whichtool.command.flags import Many, SourceFlags, Switch, offering
from whichtool.features.lint.api import lint_source
from whichtool.features.lint.terminal import findings_json, print_findings
from whichtool.output.console import print_json


@offering("tools")
class LintFlags(SourceFlags):
    pass


def lint_command(
    *source: str,
    ignore: Many = (),
    strict: Switch = False,
    flags: LintFlags = LintFlags(),
) -> int:
    """Find faults in tools, suites or evals, without a model.

    Parameters
    ----------
    source
        A file of tools, a suite, an eval file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.
    ignore
        Switch off the rule with this code.
    strict
        Exit 1 on warnings too.
    """
    findings = lint_source(source, flags.options(), ignore=ignore)
    if flags.json:
        print_json(findings_json(findings))
    else:
        print_findings(findings)
    return int(any(strict or finding.severity == "error" for finding in findings))
