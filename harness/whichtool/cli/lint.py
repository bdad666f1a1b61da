"""`whichtool lint`."""

from whichtool.api.inspecting import lint_source
from whichtool.cli.flags import Many, SourceFlags, Switch
from whichtool.report.lint import findings_json, print_findings
from whichtool.report.shared.console import print_json


def command(
    *source: str,
    ignore: Many = (),
    strict: Switch = False,
    tools: Many = (),
    json: Switch = False,
    flags: SourceFlags = SourceFlags(),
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
    tools
        Check a suite against the tools of this source instead of its own.
    json
        Print the findings as JSON.
    """
    findings = lint_source(source, flags.options(tools=tools), ignore=ignore)
    if json:
        print_json(findings_json(findings))
    else:
        print_findings(findings)
    return int(any(strict or finding.severity == "error" for finding in findings))
