"""What `improve` tried and what it proved, in the terminal."""

from whichtool.comparison.terminal import print_comparisons
from whichtool.features.authoring.types import Improvement
from whichtool.features.authoring.writer_log import error_lines, writer_lines
from whichtool.output.console import say
from whichtool.util.text import listed, plural


def recommendation(found: Improvement) -> str:
    start, verdict = found.comparison.before, found.comparison.verdict
    if found.recommended:
        return f'Recommended: the rewrite beat "{start}" on cases that the writer never saw.'
    if not any(attempt.outcome == "kept" for attempt in found.attempts):
        return "Nothing to recommend: no rewrite was kept, so the wording is as it was."
    if any(side.errors for side in found.comparison.sides):
        return "Not recommended: the final test is incomplete."
    if verdict == "worse":
        return f'Not recommended: the rewrite did worse than "{start}" on the held-out cases.'
    if harmed := found.comparison.harmed:
        return f"Not recommended: on the held-out cases the rewrite harms {listed(harmed)}."
    return f'Not recommended: the held-out cases do not show that it is better than "{start}".'


def print_improvement(found: Improvement) -> None:
    kept = sum(attempt.outcome == "kept" for attempt in found.attempts)
    before, after = (f"{round(count, 1):g}" for count in found.working_passed)
    say(
        f"The search tried {plural(len(found.attempts), 'rewrite')} and kept {kept}. "
        f"It ended because {found.stopped.rstrip('.')}."
    )
    for line in (*writer_lines(found.writer), *error_lines(found.errors, "working trial")):
        say(line)
    among = ", counting any unanswered as not passed" if found.errors else ""
    say(
        f"Working cases passed: {before} of {len(found.working):,} before, {after} after{among}. "
        "The search chose by these, so they prove nothing."
    )
    say(f"\nFinal test, on {plural(len(found.held_out), 'held-out case')}", "bold")
    print_comparisons([found.comparison], detail=True)
    say(f"\n{recommendation(found)}", "bold green" if found.recommended else "bold yellow")
    if found.path:
        say(f"Tools: {found.path / 'tools.yaml'}\nReport: {found.path / 'report.html'}")
