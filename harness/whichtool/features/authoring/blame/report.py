"""The result of `blame` for each part of the tool definitions, in the terminal and as a page."""

from collections.abc import Iterable
from itertools import groupby

from whichtool.comparison.arm import Grid
from whichtool.features.authoring.blame import wording
from whichtool.features.authoring.blame.stored import BLAME_FILE, read_blame
from whichtool.features.authoring.blame.types import Blame, PartResult, PartVerdict
from whichtool.features.authoring.writer import error_lines
from whichtool.output.outline import Alert, Block, Item, Paragraph, Phrase, Section
from whichtool.output.screen import next_steps, print_screen
from whichtool.report.explorer import explorer_json
from whichtool.report.extensions import CustomReport
from whichtool.report.links import CaseMark, TrialGroup, link
from whichtool.report.page_data import PageData
from whichtool.report.templating import render_template
from whichtool.types.run import Run
from whichtool.types.trial import CaseKey, CellKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import plural, shorten

_COLORS: dict[PartVerdict, str] = {"harms": "red", "helps": "green"}
_CSS_CLASSES: dict[PartVerdict, str] = {
    "harms": "bad",
    "helps": "good",
    "unclear": "warn",
    "no_effect": "idle",
    "too_few": "muted",
    "incomplete": "warn",
}


def print_blame(blame: Blame) -> None:
    blocks: list[Block] = [
        Paragraph([Phrase(wording.answer(blame), "strong"), Phrase(f" {wording.totals(blame)}")]),
        Paragraph(wording.scope(blame)),
    ]
    if blame.errors:
        trials = plural(sum(blame.errors.values()), "trial")
        cause = " ".join(max(blame.errors, key=blame.errors.__getitem__).split())
        blocks.append(
            Alert(f"{trials} got no answer. The most common cause: {shorten(cause, 130)}")
        )
    parts = sorted(blame.parts, key=wording.importance)
    blocks += [
        *next_steps(wording.advice(blame)[:2]),
        Section("Parts, the most important first", list(map(_part_item, parts))),
        Section("Warnings", list(map(Item, blame.notices))),
    ]
    print_screen(blocks, [f"Report: {blame.path / 'report.html'}"] if blame.path else [])


def _part_item(part: PartResult) -> Item:
    label = Phrase(wording.LABELS[part.verdict].upper(), "strong", _COLORS.get(part.verdict, ""))
    text = Phrase(f" {part.tool}: {wording.part_text(part)}")
    outcome = Phrase(wording.part_outcome(part) + wording.part_cost(part), color="dim")
    return Item([label, text], [Item(outcome)])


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
        clear=sorted(clear, key=lambda pair: wording.importance(pair[1])),
        tools=[(tool, list(parts)) for tool, parts in groupby(numbered, lambda pair: pair[1].tool)],
        groups=groups,
        explorer=explorer_json(page, groups),
        link=link,
        wording=wording,
        css_classes=_CSS_CLASSES,
        warnings=[*error_lines(blame.errors, "trial"), *blame.notices],
    )


def _part_trials(blame: Blame, part: PartResult, grid: Grid) -> TrialGroup:
    """A case with an unanswered trial on either side is left out, as it is from the verdict."""
    kept, removed = CellKey(blame.variant, blame.model), CellKey(part.variant, blame.model)
    results = (*grid.results[kept], *grid.results[removed])
    errored = {result.trial.case for result in results if not result.score}

    def mark(name: str, tone: str, case_ids: Iterable[str]) -> CaseMark:
        return CaseMark(name, tone, [CaseKey(blame.suite, case_id) for case_id in case_ids])

    return TrialGroup(
        f"{part.tool}: {wording.part_text(part)}",
        sides={kept: "with it", removed: "without it"},
        cases={result.trial.case for result in grid.results[removed]} - errored,
        marks=[
            mark("called by mistake without it", "bad", part.stolen),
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
