"""A run, or the estimate for one, in the terminal."""

import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from whichtool.comparison import wording
from whichtool.comparison.arm import Grid
from whichtool.comparison.outline import holm_outline, shared_warnings, verdict_blocks
from whichtool.comparison.types import Comparison
from whichtool.engine.engine import Estimate
from whichtool.output.console import print_line, warn
from whichtool.output.figures import (
    MAIN_SCORES,
    interval_text,
    miss_text,
    money,
    percent,
    rate_text,
)
from whichtool.output.outline import (
    BLANK,
    Alert,
    Block,
    Detail,
    Indented,
    Item,
    Paragraph,
    Phrase,
    Section,
    Table,
)
from whichtool.output.screen import next_steps, print_screen
from whichtool.report.alerts import PROMINENT, prominent_notices
from whichtool.report.findings import (
    ReportFinding,
    cause_finding,
    doubted_labels,
    effect_findings,
    findings_for,
    least_found,
    risky_finding,
)
from whichtool.report.focus import Focus, focus_of
from whichtool.report.page_data import PageData
from whichtool.scoring.causes import Cause
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import CellSummary, replies_in, usage
from whichtool.types.run import Notice, Run
from whichtool.types.score import SCORES, Rate
from whichtool.types.trial import CaseKey, CellKey
from whichtool.util.text import listed, literal, plural, shorten

_MAX_CAUSES = 3
_MAX_LISTED = 3
_MAX_TABLE_LINES = 9
_COUNTS_LEGEND = (
    '"right args" counts only cases with arguments. "valid" is whether a call fits the schema.'
)
_TONE_COLORS = {"good": "green", "bad": "red", "warn": "yellow", "plain": ""}
_VERDICT_WARNINGS = ("identical", "model_version", "far_apart", "one_sided_errors")
"""The warnings of a comparison that a run prints. It has printed its own notices already, and its
variants differ in more than wording on purpose."""


def print_notices(notices: Iterable[Notice]) -> None:
    """When stdout and stderr share a terminal, skip the notices that the result also prints."""
    one_screen = sys.stdout.isatty() and sys.stderr.isatty()
    kept = (notice for notice in notices if not (one_screen and notice.code in PROMINENT))
    for text in dict.fromkeys(map(str, kept)):
        warn(text)


def print_run(run: Run, comparisons: Sequence[Comparison] = (), footer: Sequence[str] = ()) -> None:
    """One screen: the pass rate, what fails most and what to do about it, then the figures."""
    page = PageData(Grid.of(run), comparisons)
    focus = focus_of(page)
    causes = [_cause_blocks(run, focus, cause) for cause in focus.causes[:_MAX_CAUSES]]
    tables, legends = _rate_tables(run, page)
    print_screen(
        [
            *_opening(run, page),
            BLANK,
            *(_strong(_in_one_line(finding), "red") for finding in risky_finding(focus)),
            *(Detail([Paragraph(_in_one_line(finding))]) for finding in least_found(page)),
            *(causes[0] if causes else []),
            *next_steps(_steps(run, page, focus)),
            *tables,
            *_groups_note(page),
            *_differences(page),
            *(Detail([Paragraph(Phrase(text, color="dim"))]) for text in legends if text),
            *_forbidden_and_unfit(run, page.rows),
            *(Detail([Paragraph(_in_one_line(finding))]) for finding in doubted_labels(focus)),
            *(Detail([BLANK, *blocks]) for blocks in causes[1:] if len(page.rows) == 1),
            Section("Passed after a repair", _repair_items(page.rows)),
        ],
        [*filter(None, [_usage_line(run)]), *footer],
    )


def _strong(text: str, color: str = "") -> Paragraph:
    return Paragraph(Phrase(text, "strong", color))


def _in_one_line(finding: ReportFinding) -> str:
    return f"{finding.claim.removesuffix('.')}. {finding.evidence}"


def _opening(run: Run, page: PageData) -> list[Block]:
    """The answer, and everything that decides the exit code or puts the figures in doubt."""
    shard = " (shard {}/{})".format(*run.manifest.shard) if run.manifest.shard else ""
    size = f"{plural(len(page.cases), 'case')}, {plural(len(run.results), 'trial')}"
    rates = sorted(rate.value for row in page.rows if (rate := row.rates["passed"]))
    extremes = list(dict.fromkeys(map(percent, rates[:1] + rates[-1:])))
    # "62% to 81%" would read as a rise, also where the second variant is the worse one.
    between = "between " if len(extremes) > 1 else ""
    passed = f"{between}{' and '.join(extremes)} passed" if rates else "nothing was scored"
    top = page.top_section
    return [
        _strong(f"{run.experiment.name}{shard}: {passed} ({size})"),
        *([_strong(top.terminal_line)] if top.terminal_line else []),
        *([Paragraph(top.held_out_note)] if top.held_out_note else []),
        *(_strong(line, "red") for line in missed_lines(map(miss_text, missed_floors(run)))),
        *_error_blocks(run),
        *(Alert(str(notice)) for notice in prominent_notices(page)),
    ]


def missed_lines(misses: Iterable[str]) -> list[str]:
    lines = [f"Failed: {miss}" for miss in misses]
    rest = len(lines) - _MAX_LISTED
    return lines if rest < 2 else [*lines[:_MAX_LISTED], f"And {rest:,} more, which --json lists."]


def _cause_blocks(run: Run, focus: Focus, cause: Cause) -> list[Block]:
    finding = cause_finding(focus, cause)
    blocks: list[Block] = [_strong(f"{finding.claim}."), Indented([Paragraph(finding.evidence)])]
    if example := next((f for f in cause.failures if not f.case.held_out), None):
        reason = shorten(" ".join(cause.fault_in(example).reason.split()), 120)
        place = _case_place(run, example.trial.case)
        line = Phrase(f"For example, in {place}: {reason}", color="dim")
        blocks.append(Detail([Indented([Paragraph(line)])]))
    return blocks


def _steps(run: Run, page: PageData, focus: Focus) -> list[str]:
    if not run.path:
        return findings_for(page).next_steps[:1]
    if any(result.trial.error for result in run.results) and not run.manifest.recorded:
        steps = [resume_hint(str(run.path))]
    else:
        steps = findings_for(page).next_steps[:1]
    if focus.failures:
        folder = shlex.quote(str(run.path))
        steps.append(f"See the causes, and what to edit: whichtool explain {folder}")
    return steps


def _case_place(run: Run, key: CaseKey) -> str:
    """A case's id, with its file and line if they are known."""
    path = next(suite.path for suite in run.experiment.suites if suite.name == key.suite)
    line = run.experiment.cases[key].line
    place = f" ({path}:{line})" if line else f" ({path})"
    return f'the case "{key.case_id}"{place if path else ""}'


def _rate_tables(run: Run, page: PageData) -> tuple[list[Table], list[str]]:
    """A table for each model, or one of pass rates if those would fill the screen, and legends."""
    verdicts = _verdicts_by_row(page)
    tables = [_rates_table(page, model, verdicts) for model in page.models]
    legends = [_variant_legend(run, page), _COUNTS_LEGEND if _counts_differ(page.rows) else ""]
    if len(tables) > 1 and sum(1 + len(table.rows) for table in tables) > _MAX_TABLE_LINES:
        return [_pass_rate_table(page, verdicts)], legends[:1]
    return tables, legends


def _groups_note(page: PageData) -> list[Block]:
    """Left out where a verdict is printed in full, as that gives the number of groups too."""
    if page.group_count == len(page.cases) or (page.comparisons and not _verdicts_by_row(page)):
        return []
    groups = plural(page.group_count, "independent group")
    text = f"The intervals count related cases once, which leaves {groups}."
    return [Paragraph(Phrase(text, color="dim"))]


def _counts_differ(rows: Sequence[CellSummary]) -> bool:
    return any(len({rate.trials for rate in row.rates.values() if rate}) > 1 for row in rows)


def _verdicts_by_row(page: PageData) -> dict[CellKey, str]:
    """Several verdicts go in the table, if they are all against one variant of the same model."""
    pairs = [
        (one.sides, wording.label(one) if one.cases else "not tested") for one in page.comparisons
    ]
    is_uniform = len({old.variant for (old, _), _ in pairs}) == 1
    if len(pairs) < 2 or not is_uniform or any(old.model != new.model for (old, new), _ in pairs):
        return {}
    references = {CellKey(old.variant, old.model): "reference" for (old, _), _ in pairs}
    return references | {CellKey(new.variant, new.model): label for (_, new), label in pairs}


def _pass_rate_table(page: PageData, verdicts: dict[CellKey, str]) -> Table:
    cells = {(row.model, row.variant): row for row in page.rows}

    def cell(model: str, variant: str) -> str:
        row = cells.get((model, variant))
        if not row or not (rate := row.rates["passed"]):
            return "n/a"
        verdict = verdicts.get(CellKey(variant, model), "")
        errors = f", {plural(row.errors, 'error')}" if row.errors else ""
        return f"{percent(rate.value)} ({interval_text(rate)}{errors}) {verdict}".strip()

    rows = [
        [page.variant_name(name), *(cell(model, name) for model in page.models)]
        for name in page.variants
    ]
    return Table([["passed (95% interval)", *page.models], *rows])


def _variant_legend(run: Run, page: PageData) -> str:
    """Explain each step once, however many variants use it. The report has more detail."""
    meanings = {
        step.text: "a rewrite in your tool file"
        if step.text in run.experiment.rewrites
        else step.meaning
        for variant in page.variants
        for step in page.variant_steps(variant)
    }
    return " ".join(f"{name}: {meaning}." for name, meaning in meanings.items())


def _rates_table(page: PageData, model: str, verdicts: dict[CellKey, str]) -> Table:
    """Only the pass rate has its interval here. The report and `--json` have the others'."""
    rows = [row for row in page.rows if row.model == model]
    parts = [score for score in MAIN_SCORES if score != "passed"]
    errors = ["errors"] if any(row.errors for row in rows) else []
    verdict = ["verdict"] if verdicts else []
    headings = (SCORES[part].heading for part in parts)
    lines = [[model, "passed", "95% interval", *verdict, *headings, *errors]]
    label = "variant " if len(rows) == 1 else ""  # A lone name would read as that of a score.
    for row in rows:
        passed = row.rates["passed"]
        cells = [
            label + page.variant_name(row.variant),
            _rate_cell(passed),
            interval_text(passed) if passed else "n/a",
        ]
        cells += [verdicts.get(CellKey(row.variant, row.model), "")] * len(verdict)
        cells += (_rate_cell(row.rates[score]) for score in parts)
        lines.append(cells + [f"{row.errors:,}"] * len(errors))
    return Table(lines)


def _rate_cell(rate: Rate | None) -> str:
    return f"{percent(rate.value)} {rate.hits}/{rate.trials}" if rate else "n/a"


def _differences(page: PageData) -> list[Block]:
    """The verdicts that the table lacks, and what bears on them. The report has the figures."""
    comparisons = page.comparisons
    blocks: list[Block] = []
    if _verdicts_by_row(page):
        blocks += map(Alert, _verdict_notes(comparisons))
    else:
        blocks += [*verdict_blocks(comparisons), *holm_outline(comparisons)]
    warnings = shared_warnings(comparisons, [*map(_verdict_warnings, comparisons)])
    left_out = [wording.unpaired_lines(comparison.unpaired, 2) for comparison in comparisons]
    effects = effect_findings(page)
    return [
        *blocks,
        *map(Alert, warnings),
        *(Detail([_strong(_in_one_line(effect), _TONE_COLORS[effect.tone])]) for effect in effects),
        *(Detail([Alert(line)]) for line in shared_warnings(comparisons, left_out)),
    ]


def _verdict_notes(comparisons: Sequence[Comparison]) -> list[str]:
    """What a verdict of one word could hide."""
    lines = []
    if quoting := [comparison for comparison in comparisons if comparison.quoted]:
        names = wording.comparison_names(quoting, comparisons)
        lines.append(f"Some questions are quoted in {names}, so passing them is no evidence.")
    if grouped := [comparison for comparison in comparisons if wording.groups_sentence(comparison)]:
        names = wording.comparison_names(grouped, comparisons)
        lines.append(f"The verdict on {names} counts related cases once, unlike the pass rates.")
    if risky := [comparison for comparison in comparisons if comparison.risky]:
        lines.append(f"Cases became risky with {wording.comparison_names(risky, comparisons)}.")
    by_tools = defaultdict(list)
    for comparison in comparisons:
        by_tools[listed(wording.worsened_tools(comparison), _MAX_LISTED)].append(comparison)
    harms = [
        f"The cases of {tools} got worse with {wording.comparison_names(harmful, comparisons)}."
        for tools, harmful in by_tools.items()
        if tools
    ]
    rest = ["The report has more harmed tools."] if harms[2:] else []
    return lines + [" ".join([*harms[:2], *rest])] * bool(harms)


def _verdict_warnings(comparison: Comparison) -> list[str]:
    return [f"Warning: {one}" for one in comparison.warnings if one.code in _VERDICT_WARNINGS]


def _repair_items(rows: Sequence[CellSummary]) -> list[Item]:
    return [
        Item(f"{row.variant} on {row.model}: {rate_text(row.repaired)}")
        for row in rows
        if row.repaired
    ]


def _forbidden_and_unfit(run: Run, rows: Sequence[CellSummary]) -> list[Block]:
    blocks: list[Block] = []
    forbidden = [
        f"{row.forbidden:,} with {row.variant} on {row.model}" for row in rows if row.forbidden
    ]
    if forbidden:
        text = f"Forbidden calls: {listed(forbidden, _MAX_LISTED)}."
        blocks.append(Paragraph(Phrase(text, color="red")))
    asked = dict.fromkeys(result.trial.case for result in run.results)
    for variant in run.experiment.variants:
        views = ((key.case_id, run.experiment.view(*key, variant)) for key in asked)
        if ids := [case_id for case_id, view in views if case_id in view.unfit]:
            blocks.append(
                Alert(
                    f"The rates of {variant} include {plural(len(ids), 'case')} that its tools "
                    f"cannot express: {listed(ids, _MAX_LISTED)}"
                )
            )
    return blocks


def _usage_line(run: Run) -> str:
    used = usage(replies_in(run.results))
    if not used.replies or run.manifest.recorded:
        return ""
    prompt, completion = used.prompt_tokens, used.completion_tokens
    cost, spent = used.cost, used.spent
    known = prompt is not None and completion is not None
    parts = [f"{prompt:,} tokens in, {completion:,} out" if known else "tokens unknown"]
    parts.append(f"cost {money(cost)}" + (f" ({money(spent)} spent now)" if spent != cost else ""))
    if used.median_latency is not None:
        parts.append(f"median latency {used.median_latency:.2f} s")
    if used.cached:
        parts.append(f"{used.cached:,} of {plural(used.replies, 'reply', 'replies')} reused")
    return "Usage: " + "; ".join(parts)


def _error_blocks(run: Run) -> list[Block]:
    trials = [result.trial for result in run.results if result.trial.error is not None]
    lines = []
    if run.errors:
        share = f"{run.errors:,} of {plural(len(run.results), 'trial')}"
        lines.append(f"Incomplete: {share} got no reply. The rates leave them out.")
    if repairs := len(trials) - run.errors:
        lines.append(
            f"Incomplete: {plural(repairs, 'repair')} ended in an error. The rates count the "
            "first attempts."
        )
    causes = Counter((trial.model, trial.error) for trial in trials).most_common()
    shown, rest = causes[:_MAX_LISTED], causes[_MAX_LISTED:]
    details = [Paragraph(f"{count:,} on {model}: {error}") for (model, error), count in shown]
    if rest:
        models = listed(dict.fromkeys(model for (model, _), _ in rest), _MAX_LISTED)
        details.append(Paragraph(f"and {sum(count for _, count in rest):,} more on {models}"))
    return [*(_strong(line, "red") for line in lines), Indented(details)]


def resume_hint(folder: str) -> str:
    return f"To finish the run, repeat the command with --resume {shlex.quote(folder)}"


def print_estimate(estimate: Estimate) -> None:
    for model, sent in estimate.sent.items():
        print_line(
            f"{model} is sent {literal(sent.params, 1000)}"
            + (f" at {sent.endpoint}" if sent.endpoint else "")
        )
    for text in dict.fromkeys(map(str, estimate.notices)):
        print_line(f"warning: {text}", "yellow")
    print_line(
        f"{plural(estimate.trials, 'trial')}, {plural(estimate.requests, 'request')}: "
        f"{estimate.cached:,} cached, {estimate.requests - estimate.cached:,} to send. "
        f"Estimated cost: {money(estimate.cost)}."
    )
    if estimate.more_steps:
        print_line("Steps, searches and repairs take further requests.")
    print_line("Nothing was sent.")
