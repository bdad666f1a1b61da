"""An explanation as text. No line starts with anything that a user or a model wrote."""

import shlex
from collections.abc import Iterator

from whichtool.features.explain.types import CauseSummary, Example, Explanation, Wording
from whichtool.util.screen_size import lines_left
from whichtool.util.text import plural


def fits_screen(found: Explanation) -> bool:
    return lines_left(explanation_lines(found, for_screen=True)) >= 0


def explanation_lines(found: Explanation, for_screen: bool = False) -> Iterator[str]:
    about = f" in a way that involves {found.tool}" if found.tool else ""
    yield (
        f"{found.failed:,} of {plural(found.trials, 'trial')} failed{about} "
        f"(variant {found.variant}, on {', '.join(found.models)})."
    )
    if found.risky:
        yield (
            f"Risky: {found.risky:,} of them made a wrong call to a tool that writes or destroys. "
            "Those causes come first."
        )
    yield from found.notes
    seen: set[Wording] = set()
    for number, cause in enumerate(found.causes, 1):
        yield ""
        yield f"{number}. {_heading(cause)}. {cause.detail}".rstrip()
        yield f"   Try: {cause.edit}"
        for wording in cause.wording:
            if wording in seen:
                yield f"   Wording of {_name(wording)}: see above."
            else:
                yield f"   {_wording(wording)}"
            seen.add(wording)
        yield from (f"   - {_example(example)}" for example in cause.examples)
    if found.doubtful_labels:
        yield ""
        yield "These cases may expect the wrong answer. Check them before you edit a tool for them:"
    for label in found.doubtful_labels:
        place = f" at {label.file}:{label.line}" if label.file and label.line else ""
        yield f"   - {_example(label)}. The case{place} may be mislabelled, because {label.why}."
    yield from _left_out(found, for_screen)


def _left_out(found: Explanation, for_screen: bool) -> Iterator[str]:
    rest, run = found.left_out, shlex.quote(found.run or "RUN")
    if found.failed:
        yield ""
    if rest.causes:
        risky = f", {rest.risky:,} of them risky" if rest.risky else ""
        trials = plural(rest.trials, "failed trial")
        more = " Add `| less` to see more." if for_screen else ""
        yield f"Not shown: {plural(rest.causes, 'cause')} with {trials}{risky}.{more} The largest:"
        yield from (f"   - {_heading(cause)}" for cause in rest.largest)
    if rest.doubtful_labels:
        yield f"Not shown: {plural(rest.doubtful_labels, 'more case')} that may be mislabelled."
    if found.doubtful_labels:
        yield f"To check what these cases expect: whichtool review {run}"
    if found.causes and not found.tool:
        yield f"For more on one tool: whichtool explain {run} --tool NAME"
    if found.causes:
        yield "When you edit a description, say what the tool is for. Do not copy these questions."
        yield "To test an uncommitted edit: whichtool compare YOUR_EVAL_FILE --before git:HEAD"


def _heading(cause: CauseSummary) -> str:
    cases = f" in {plural(cause.cases, 'case')}" if cause.cases < cause.trials else ""
    risky = f", {cause.risky:,} risky" if cause.risky else ""
    return f"{cause.title} ({plural(cause.trials, 'trial')}{cases}{risky})"


def _name(wording: Wording) -> str:
    return f"{wording.tool}.{wording.parameter}" if wording.parameter else wording.tool


def _wording(wording: Wording) -> str:
    place = f"{wording.file}:{wording.line}" if wording.found else "not found in this project"
    if wording.found == "definition":
        place = f"defined at {place}" + (", text not found there" if wording.text else "")
    text = f'"{wording.text}"' if wording.text else "no description"
    schema = f"; {wording.schema_text}" if wording.schema_text else ""
    return f"Wording of {_name(wording)} ({place}): {text}{schema}"


def _example(example: Example) -> str:
    return f'"{example.question}" [{example.case}] {example.problem}'
