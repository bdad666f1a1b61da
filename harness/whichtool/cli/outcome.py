"""How a command that ends in a run prints it and exits."""

from dataclasses import asdict

from whichtool.analysis.run.floors import exit_code
from whichtool.report.compare.terminal import print_comparisons
from whichtool.report.folder import REPORT, comparisons_in
from whichtool.report.run.summary import summary
from whichtool.report.run.terminal import print_estimate, print_run
from whichtool.report.shared.console import print_json, say
from whichtool.runner.engine import Estimate
from whichtool.types.run import Run


def finish(run: Run, as_json: bool) -> int:
    comparisons = comparisons_in(run)
    report = str(run.path / REPORT) if run.path else None
    if as_json:
        listed = [comparison.model_dump(mode="json") for comparison in comparisons]
        print_json(summary(run) | {"comparisons": listed, "run": str(run.path), "report": report})
    else:
        print_run(run, comparisons)
        if comparisons:
            say()
            print_comparisons(comparisons, detail=False)
        say(f"\nReport: {report}")
    return exit_code(run)


def show_estimate(estimate: Estimate, as_json: bool) -> int:
    if as_json:
        notices = [notice.model_dump() for notice in estimate.notices]
        sent = {model: each.model_dump() for model, each in estimate.sent.items()}
        print_json({"version": 1} | asdict(estimate) | {"notices": notices, "sent": sent})
    else:
        print_estimate(estimate)
    return 0
