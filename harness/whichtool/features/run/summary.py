"""How a command that ends in a run prints it and exits."""

from whichtool.comparison.terminal import print_comparisons
from whichtool.output.console import print_json, say
from whichtool.report.folder import REPORT, comparisons_in
from whichtool.report.summary import summary
from whichtool.report.terminal import print_run
from whichtool.scoring.floors import exit_code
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
