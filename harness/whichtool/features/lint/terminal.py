"""The output of `whichtool lint`: the totals, how to fix each kind of finding, and the findings.

A pipe or a file gets every finding, one on each line, so that it can be searched and counted. A
terminal gets one screen, on which the rules take turns so that a frequent one hides no other.
"""

import sys
from collections.abc import Sequence
from itertools import zip_longest

from whichtool.features.lint.rules import RULES, Finding
from whichtool.output.console import print_line, safe_text, stdout_console
from whichtool.util.screen_size import fitting, lines_left
from whichtool.util.text import plural

_MAX_RULES = 10
_STYLES = {"error": "bold red", "warning": "yellow"}


def print_findings(findings: Sequence[Finding]) -> None:
    if not findings:
        print_line("No findings.", "green")
        return
    lines = _finding_lines(findings)
    by_rule = _by_rule(findings)
    headline, rules, footer = _headline(findings), _rule_lines(by_rule), []
    shown = list(findings)
    if sys.stdout.isatty() and lines_left([headline, *rules, "", *lines.values()]) < 0:
        if len(rules) > _MAX_RULES + 1:
            rules = [*rules[:_MAX_RULES], f"       and {len(rules) - _MAX_RULES} more rules"]
        in_turn = [
            finding for turn in zip_longest(*by_rule.values()) for finding in turn if finding
        ]
        room = lines_left([headline, *rules, "", _footer(len(findings), len(findings))])
        by_line = {lines[finding]: finding for finding in in_turn}
        shown = [by_line[line] for line in fitting(by_line, room)]
        footer = [_footer(len(shown), len(findings))]
    print_line(headline, "bold")
    for line in (*rules, ""):
        print_line(line)
    console = stdout_console()
    for finding in shown:
        text = safe_text(lines[finding])
        text.highlight_words([f"{finding.severity} [{finding.code}]"], _STYLES[finding.severity])
        console.print(text, soft_wrap=True)
    for line in footer:
        print_line(line, "bold")


def _headline(findings: Sequence[Finding]) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    totals = f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}"
    return f"{totals}. Fix them as follows, or turn off a rule with --ignore CODE."


def _footer(shown: int, total: int) -> str:
    return f"Showing {shown:,} of {total:,} findings. To see them all, add `| less` or --json."


def _by_rule(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Errors come before warnings, and frequent rules before rare ones."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.code, []).append(finding)
    codes = sorted(groups, key=lambda code: (RULES[code].severity != "error", -len(groups[code])))
    return {code: groups[code] for code in codes}


def _rule_lines(by_rule: dict[str, list[Finding]]) -> list[str]:
    width = max(map(len, by_rule))
    return [
        f"{len(group):>5,}  {RULES[code].severity:<7}  {code:<{width}}  {RULES[code].fix}"
        for code, group in by_rule.items()
    ]


def _finding_lines(findings: Sequence[Finding]) -> dict[Finding, str]:
    """Each line starts with `file:line:`, which editors link.

    A server has no file. Its command or URL is given only where it tells several servers apart.
    """
    servers = {finding.file for finding in findings if (finding.file or "").startswith("mcp:")}
    lines = {}
    for finding in findings:
        file = "MCP server" if servers == {finding.file} else finding.file
        place = ":".join(str(part) for part in (file, finding.line) if part is not None)
        subject = f"{finding.tool}: " if finding.tool else ""
        message = " ".join(f"{subject}{finding.message}".split())
        start = f"{place}: " if place else ""
        lines[finding] = f"{start}{finding.severity} [{finding.code}] {message}"
    return lines
