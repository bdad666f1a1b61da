"""Why one case failed, as the message of a failed test."""

from collections.abc import Sequence

from whichtool.analysis.gate.baseline import answer_text, call_text, typical
from whichtool.text import literal, printable, shorten
from whichtool.types.score import Result
from whichtool.types.suite import Case


def failure_text(case: Case, results: Sequence[Result]) -> str | None:
    """None when no answered trial failed. The first line can stand alone in a summary."""
    scores = [result.score for result in results if result.score]
    if all(score.passed for score in scores):
        return None
    score = typical(scores, passing=False)
    trial = next(result.trial for result in results if result.score is score)
    answers = (
        ", ".join(c.tool if c.args is None else call_text(c.tool, c.args) for c in answer)
        for answer in case.expect
    )
    got = answer_text(score)
    if not score.calls and (said := trial.replies[score.steps - 1].text):
        got += f"; it said {literal(said)}"
    failures = sum(not score.passed for score in scores)
    lines = {
        "asked": shorten(case.question, 1000),
        "expected": " or ".join(answer or "no call" for answer in answers),
        "got": got,
        "model": f"{trial.model}, variant {trial.variant}",
        "failed": f"{failures} of {len(scores)} repeats" if results[1:] else "",
    }
    body = (f"{label + ':':<10}{text}" for label, text in lines.items() if text)
    return printable("\n".join([f"{score.failure}: {score.reason}", "", *body]))
