"""Linting tools, suites and evals."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from whichtool.features.lint.lines import LineFinder
from whichtool.features.lint.rules import Finding, known_codes
from whichtool.features.lint.suites import loader_finding, suite_findings
from whichtool.features.lint.tools import instruction_findings, tool_findings
from whichtool.loading.experiments import load_experiment
from whichtool.loading.kinds import is_tool_source
from whichtool.loading.suites import load_suite
from whichtool.loading.tools import ToolCollector
from whichtool.loading.validation import Diagnostics
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.tool import Toolset
from whichtool.usercode.addresses import source_label
from whichtool.usercode.live import is_live, read_live
from whichtool.util.document import read_document
from whichtool.util.errors import InputError


def lint_source(
    source: str | Path | Sequence[str | Path],
    options: Options = DEFAULT_OPTIONS,
    *,
    ignore: Iterable[str] = (),
) -> list[Finding]:
    """Lint sources of tools, suites or evals, and return the findings by file and line.

    No model is asked, and each source is checked by itself. Of `options`, only `tools`, `only`,
    `exclude` and `headers` apply. Raises `InputError` for a file that does not load.
    """
    ignored = known_codes([ignore] if isinstance(ignore, str) else ignore)
    sources = [str(item) for item in ([source] if isinstance(source, str | Path) else source)]
    if not sources:
        raise InputError(
            "lint needs a source of tools, a suite or an eval file, as in `whichtool lint "
            "tools.yaml`."
        )
    findings: list[Finding] = []
    diagnostics = Diagnostics()
    for name in sources:
        with diagnostics.collecting():
            findings += (
                _lint_tools(name, options) if is_tool_source(name) else _lint_suites(name, options)
            )
    diagnostics.raise_errors()
    kept = (finding for finding in dict.fromkeys(findings) if finding.code not in ignored)
    return sorted(kept, key=lambda finding: (finding.file or "", finding.line or 0))


def _lint_tools(source: str, options: Options) -> Iterator[Finding]:
    """Unlike loading, this reports a broken or repeated tool and continues."""
    if options.tools:
        raise InputError(
            f"--tools replaces a suite's tools, but {source_label(source)} is not a suite. Remove "
            "--tools."
        )
    collector = ToolCollector(Diagnostics())
    if is_live(source):
        collector.add(read_live(source, Path(), options))
    else:
        collector.add_source(source)
    collector.diagnostics.raise_errors()
    toolset = collector.finish(options)
    if filter_errors := [
        problem for problem in collector.diagnostics.errors if problem.file is None
    ]:
        raise InputError(*filter_errors)
    yield from (
        loader_finding(problem, "unusable-tool") for problem in collector.diagnostics.errors
    )
    yield from map(loader_finding, toolset.warnings)
    partial = len(toolset.tools) < len(collector.drafts)
    yield from tool_findings(toolset.tools, LineFinder(toolset.places), partial)
    yield from instruction_findings(toolset.origin.source_instructions, toolset.tools, partial)


def _lint_suites(source: str, options: Options) -> Iterator[Finding]:
    doc = read_document(source)
    selects_cases = doc.data.get("tags") or doc.data.get("cases")
    filters = (options.only, options.exclude, doc.data.get("only"), doc.data.get("exclude"))
    for suite in load_experiment(source, options, scored=False).suites:
        if selects_cases and suite.path and suite.path != doc.file:
            # Coverage is judged on the whole suite, whichever cases an eval file selects.
            whole = load_suite(suite.path, Toolset(suite.tools, suite.rewrites, suite.places))
            suite = suite.model_copy(update={"cases": whole.cases})
        yield from suite_findings(suite, any(filters))
        yield from instruction_findings(suite.origin.source_instructions, suite.tools, any(filters))
