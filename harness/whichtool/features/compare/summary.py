"""How `compare` and `diff` print what they found, and exit."""

from whichtool.comparison.stored import as_data
from whichtool.comparison.terminal import print_comparisons
from whichtool.features.compare.api import Compared
from whichtool.output.console import print_json, say
from whichtool.report.folder import REPORT
from whichtool.report.terminal import resume_hint
from whichtool.util.text import listed, plural


def finish(compared: Compared, as_json: bool) -> int:
    run, report = compared.run, str(compared.path / REPORT)
    if as_json:
        print_json(
            {
                "version": 1,
                "comparisons": as_data(compared.comparisons),
                "missed": compared.missed,
                "run": str(compared.path) if run else None,
                "report": report,
            }
        )
        return compared.exit_code
    print_comparisons(compared.comparisons, detail=True)
    say()
    for sentence in compared.missed:
        say(f"Missed: {sentence}", "bold red")
    harmed = dict.fromkeys(tool for each in compared.comparisons for tool in each.harmed)
    if harmed and compared.fail_on_harm:
        say(f"Failed, because of --fail-on-harm: {listed(harmed)}.", "bold red")
    if run and run.errors:
        say(f"Incomplete: {plural(run.errors, 'trial')} without a reply.", "bold red")
        say(resume_hint(str(compared.path)))
    say(f"Report: {report}")
    return compared.exit_code
