"""The result of `blame` for each part of the tool definitions, in the terminal and as a page."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from rich.padding import Padding
from rich.text import Text

from whichtool.comparison.arm import Grid
from whichtool.comparison.wording import p_text, points, points_range
from whichtool.features.authoring.blame.stored import BLAME_FILE, read_blame
from whichtool.features.authoring.blame.types import Blame, PartResult, PartVerdict
from whichtool.features.authoring.writer import error_lines
from whichtool.output.console import print_line, safe_text, stdout_console
from whichtool.report.explorer import explorer_json
from whichtool.report.extensions import CustomReport
from whichtool.report.links import CaseMark, TrialGroup, link
from whichtool.report.page_data import PageData
from whichtool.report.templating import render_template
from whichtool.types.run import Run
from whichtool.types.trial import CaseKey, CellKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed, plural


class _VerdictStyle(NamedTuple):
    label: str
    terminal_style: str
    css_class: str


_VERDICTS: dict[PartVerdict, _VerdictStyle] = {
    "helps": _VerdictStyle("helps", "bold green", "good"),
    "harms": _VerdictStyle("harms", "bold red", "bad"),
    "no_effect": _VerdictStyle("no effect seen", "cyan", "idle"),
    "unclear": _VerdictStyle("unclear", "yellow", "warn"),
    "too_few": _VerdictStyle("too few cases", "dim", "muted"),
    "incomplete": _VerdictStyle("incomplete", "yellow", "warn"),
}
_LABEL_WIDTH = 16


def _blame_heading(blame: Blame) -> str:
    return (
        f"{plural(len(blame.parts), 'part')} of {blame.suite} ({blame.variant}) on {blame.model}, "
        f"over {plural(blame.cases, 'case')}"
    )


def _part_evidence(part: PartResult) -> str:
    """What happened without the part, and how many tokens the part costs."""
    if not part.cases:
        return "Not answered." if part.verdict == "incomplete" else "No case tests this part."
    cases = plural(part.cases, "case")
    outcome = f"none of {cases} changed"
    if part.lost or part.gained:
        outcome = f"{len(part.lost):,} of {cases} did worse and {len(part.gained):,} better"
    if part.stolen:
        outcome += f"; the tool was wrongly called in {plural(len(part.stolen), 'more case')}"
    cost = f" It costs {plural(round(part.tokens), 'token')}." if part.tokens else ""
    names = listed(part.quoted, 3)
    quoted = f" It quotes {names}, and helping a quoted case does not count." if names else ""
    return f"Without it, {outcome}{_certainty(part)}.{quoted}{cost}"


def _certainty(part: PartResult) -> str:
    """The end of the sentence about a part, which says how far its outcome can be trusted."""
    if part.verdict in ("helps", "harms") and part.effect and part.interval and part.p_value:
        return (
            f". It is worth {points(part.effect)} points on these cases "
            f"(95% interval {points_range(part.interval)}, {p_text(part.p_value)})"
        )
    if part.verdict == "unclear" and not part.quoted:
        return ", which chance could explain"
    if part.verdict == "too_few":
        return f", but {f'only {part.telling}' if part.telling else 'none'} could have shown a loss"
    return ""


def _closing_lines(blame: Blame) -> list[str]:
    counts = Counter(part.verdict for part in blame.parts)
    totals = (
        f"{style.label}: {counts[verdict]:,}"
        for verdict, style in _VERDICTS.items()
        if counts[verdict]
    )
    lines = [", ".join(totals) + "."]
    if (tested := sum(part.p_value is not None for part in blame.parts)) > 1:
        lines.append(f"p-values are Holm-adjusted over the {tested} parts that could be tested.")
    if counts["no_effect"]:
        lines.append(
            "A part with no effect seen costs tokens without helping these cases. But if two parts "
            "say the same thing, removing either one alone shows no effect, so check the shortened "
            "definition with `whichtool compare`."
        )
    if counts["too_few"] or counts["unclear"]:
        lines.append(
            "A part gets a verdict only if removing it changes at least 6 cases. "
            "Add cases to get more verdicts."
        )
    return [*lines, *blame.notices, *error_lines(blame.errors, "trial")]


def _part_text(part: PartResult) -> str:
    text = " ".join(part.text.split())
    if part.kind == "sentence":
        return text
    return f"{part.parameter}: " + (f"enum [{text}]" if part.kind == "enum" else text)


def print_blame(blame: Blame) -> None:
    print_line(_blame_heading(blame), "bold")
    for tool, parts in groupby(blame.parts, lambda part: part.tool):
        print_line(f"\n{tool}", "bold")
        for part in parts:
            label, style, _ = _VERDICTS[part.verdict]
            stdout_console().print(
                Text.assemble((f"  {label:<{_LABEL_WIDTH}}", style), safe_text(_part_text(part)))
            )
            detail = safe_text(_part_evidence(part))
            detail.stylize("dim")
            stdout_console().print(Padding(detail, (0, 0, 0, _LABEL_WIDTH + 2), expand=False))
    print_line("")
    for line in _closing_lines(blame):
        print_line(line)
    if blame.path:
        print_line(f"Report: {blame.path / 'report.html'}")


def _render_page(run: Run) -> str:
    blame = _stored_blame(run)
    page = PageData(Grid.of(run))
    numbered = list(enumerate(blame.parts, 1))
    groups = {
        f"part-{number}": _part_trials(blame, part, page.grid)
        for number, part in numbered
        if part.cases
    }
    clear = [(number, part) for number, part in numbered if part.verdict in ("harms", "helps")]
    return render_template(
        "features/authoring/blame/templates/blame.html.j2",
        blame=blame,
        created=run.manifest.created,
        heading=_blame_heading(blame),
        clear=sorted(clear, key=lambda pair: (pair[1].verdict != "harms", pair[1].p_value)),
        tools=[(tool, list(parts)) for tool, parts in groupby(numbered, lambda pair: pair[1].tool)],
        groups=groups,
        explorer=explorer_json(page, groups),
        link=link,
        verdicts=_VERDICTS,
        part_text=_part_text,
        part_evidence=_part_evidence,
        closing_lines=_closing_lines(blame),
    )


def _part_trials(blame: Blame, part: PartResult, grid: Grid) -> TrialGroup:
    """A case with an unanswered trial on either side is left out, as it is from the verdict."""
    kept, removed = CellKey(blame.variant, blame.model), CellKey(part.variant, blame.model)
    results = (*grid.results[kept], *grid.results[removed])
    errored = {result.trial.case for result in results if not result.score}

    def mark(name: str, tone: str, case_ids: Iterable[str]) -> CaseMark:
        return CaseMark(name, tone, [CaseKey(blame.suite, case_id) for case_id in case_ids])

    return TrialGroup(
        f"{part.tool}: {_part_text(part)}",
        sides={kept: "with it", removed: "without it"},
        cases={result.trial.case for result in grid.results[removed]} - errored,
        marks=[
            mark("stolen without it", "bad", part.stolen),
            mark("worse without it", "bad", part.lost),
            mark("better without it", "good", part.gained),
        ],
    )


def _print_stored_blame(run: Run) -> int:
    blame = _stored_blame(run)
    print_blame(blame)
    return 3 if blame.errors else 0


def _stored_blame(run: Run) -> Blame:
    if run.path is None or (blame := read_blame(run.path)) is None:
        raise InputError(Problem(f"has no {BLAME_FILE}.", str(run.path)))
    return blame


# The variants of a blame run each ask different cases, so the ordinary report would mislead.
BLAME_REPORT = CustomReport("blame", _render_page, _print_stored_blame)
