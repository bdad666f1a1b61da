"""The findings of `blame`, shown on the definitions, in the terminal and as a page."""

from collections import Counter
from itertools import groupby

from rich.padding import Padding
from rich.text import Text

from whichtool.comparison.grid import Grid
from whichtool.comparison.wording import interval_text, p_text, points
from whichtool.features.authoring.types import Blame, PartResult, PartVerdict
from whichtool.features.authoring.writer_log import error_lines
from whichtool.output.console import out, safe, say
from whichtool.report.explorer import explorer_json
from whichtool.report.groups import Group, Mark
from whichtool.report.links import link
from whichtool.report.page_data import Sections
from whichtool.report.pages import render
from whichtool.types.run import Run
from whichtool.types.trial import CaseKey, CellKey
from whichtool.util.text import plural, shorten

_VERDICTS: dict[PartVerdict, tuple[str, str, str]] = {
    "helps": ("helps", "bold green", "good"),
    "harms": ("harms", "bold red", "bad"),
    "no_effect": ("no effect seen", "cyan", "idle"),
    "unclear": ("unclear", "yellow", "warn"),
    "too_few": ("too few cases", "dim", "muted"),
    "incomplete": ("incomplete", "yellow", "warn"),
}
"""The words, the terminal's style and the page's class."""
_WIDTH = 16


def heading(blame: Blame) -> str:
    return (
        f"{plural(len(blame.parts), 'part')} of {blame.suite} ({blame.variant}) on {blame.model}, "
        f"over {plural(blame.cases, 'case')}"
    )


def evidence(part: PartResult) -> str:
    """What was seen without the part, and what it costs."""
    if not part.cases:
        return "Not answered." if part.verdict == "incomplete" else "No case to ask."
    seen = f"Without it, none of {plural(part.cases, 'case')} changed"
    if part.lost or part.gained:
        seen = (
            f"Without it, {len(part.lost):,} of {plural(part.cases, 'case')} did worse and "
            f"{len(part.gained):,} better"
        )
    if part.stolen:
        seen += f"; the tool stole {plural(len(part.stolen), 'case')}"
    if part.verdict in ("helps", "harms") and part.effect and part.interval and part.p_value:
        seen += (
            f". It is worth {points(part.effect)} points on these cases "
            f"(95% interval {interval_text(part.interval)}, {p_text(part.p_value)})"
        )
    elif part.verdict == "unclear":
        seen += ", which chance could explain"
    elif part.verdict == "too_few":
        seen += (
            f", but {f'only {part.telling}' if part.telling else 'none'} could have shown a loss"
        )
    cost = f" Costs {plural(round(part.tokens), 'token')}." if part.tokens else ""
    return f"{seen}.{cost}"


def closing(blame: Blame) -> list[str]:
    counts = Counter(part.verdict for part in blame.parts)
    lines = [", ".join(f"{_VERDICTS[v][0]}: {counts[v]:,}" for v in _VERDICTS if counts[v]) + "."]
    if (tested := sum(part.p_value is not None for part in blame.parts)) > 1:
        lines.append(f"p-values are Holm-adjusted over the {tested} parts that moved enough cases.")
    if counts["no_effect"]:
        lines.append(
            "On these cases, a part with no effect seen only costs tokens. Two parts that say the "
            "same each look idle alone, so check a trimmed definition with `whichtool compare`."
        )
    if counts["too_few"] or counts["unclear"]:
        lines.append("A finding takes at least 6 cases that change. More cases settle more parts.")
    return [*lines, *blame.notices, *error_lines(blame.errors, "trial")]


def _by_tool(blame: Blame) -> list[tuple[str, list[PartResult]]]:
    return [(tool, list(parts)) for tool, parts in groupby(blame.parts, lambda part: part.tool)]


def _text(part: PartResult) -> str:
    text = " ".join(part.text.split())
    if part.kind == "sentence":
        return text
    return f"{part.parameter}: " + (f"enum [{text}]" if part.kind == "enum" else text)


def print_blame(blame: Blame) -> None:
    say(heading(blame), "bold")
    for tool, parts in _by_tool(blame):
        say(f"\n{tool}", "bold")
        for part in parts:
            word, style, _ = _VERDICTS[part.verdict]
            out().print(Text.assemble((f"  {word:<{_WIDTH}}", style), safe(_text(part))))
            detail = safe(evidence(part))
            detail.stylize("dim")
            out().print(Padding(detail, (0, 0, 0, _WIDTH + 2), expand=False))
    say("")
    for line in closing(blame):
        say(line)
    if blame.path:
        say(f"Report: {blame.path / 'report.html'}")


def render_blame(blame: Blame, run: Run) -> str:
    page = Sections(Grid.of(run))
    numbered = list(enumerate(blame.parts, 1))
    groups = {f"part-{n}": _group(blame, part, page.grid) for n, part in numbered if part.cases}
    clear = [each for each in numbered if each[1].verdict in ("harms", "helps")]
    return render(
        "blame.html.j2",
        blame=blame,
        heading=heading(blame),
        clear=sorted(clear, key=lambda each: (each[1].verdict != "harms", each[1].p_value)),
        tools=[(tool, list(own)) for tool, own in groupby(numbered, lambda each: each[1].tool)],
        groups=groups,
        explorer=explorer_json(page, groups),
        link=link,
        verdicts=_VERDICTS,
        text=_text,
        evidence=evidence,
        closing=closing(blame),
    )


def _group(blame: Blame, part: PartResult, grid: Grid) -> Group:
    """A case with an unanswered trial on either side is in no verdict."""
    kept, removed = CellKey(blame.variant, blame.model), CellKey(part.variant, blame.model)
    errored = {r.trial.case for cell in (kept, removed) for r in grid.results[cell] if not r.score}
    marks = (
        ("stolen without it", "bad", part.stolen),
        ("worse without it", "bad", part.lost),
        ("better without it", "good", part.gained),
    )
    return Group(
        f"{part.tool}: {shorten(_text(part), 60)}",
        {kept: "with it", removed: "without it"},
        {result.trial.case for result in grid.results[removed]} - errored,
        [Mark(name, tone, [CaseKey(blame.suite, id) for id in ids]) for name, tone, ids in marks],
    )
