"""The gate's findings, and a new baseline, on the terminal."""

from pathlib import Path

from rich.table import Table

from whichtool.comparison.gate_result import Gate
from whichtool.features.gate import wording as words
from whichtool.features.gate.baseline_file import Baseline
from whichtool.output.console import out, safe, say, warn
from whichtool.output.figures import percent
from whichtool.util.text import listed, plural, shorten

MOST_DETAILED = 20
_STYLES = {"passed": "bold green", "failed": "bold red", "incomplete": "bold yellow"}


def print_gate(gate: Gate) -> None:
    if gate.suspects:
        say(words.SUSPECTS, "bold")
        for line in words.suspect_lines(gate):
            say(f"  {line}", "red")
        say()
    _print_table(words.cell_rows(gate))
    for heading, pairs in words.failing(gate).items():
        say(f"\n{heading}", "bold")
        for cell, case in pairs[:MOST_DETAILED]:
            say(f"  {words.case_name(gate, cell, case)}", "red")
            for label, text in words.then_and_now(gate, case):
                say(f"    {label + ':':<7}{shorten(' '.join(text.splitlines()), 400)}")
        if rest := pairs[MOST_DETAILED:]:
            say(f"  and {', '.join(words.case_name(gate, *pair) for pair in rest)}")
    sections = {
        "Missed": list(gate.missed),
        "Errors": words.error_causes(gate),
        words.changes_heading(gate): words.change_lines(gate),
        "Notes": [f"{what}: {listed(names)}" for what, names in words.asides(gate).items()],
    }
    for heading, lines in sections.items():
        if lines:
            say(f"\n{heading}", "bold")
        for line in lines:
            say(f"  {line}")
    say(f"\n{words.cost_sentence(gate)}")
    if gate.run:
        say(f"Report: {Path(gate.run) / 'report.html'}")
    say(words.headline(gate), _STYLES[gate.verdict])


def print_baseline(baseline: Baseline, path: Path) -> None:
    rows = [["Model", "Variant", "Cases", "Pass rate", "Always pass", "Sometimes", "Never"]]
    for model, variants in baseline.results.items():
        for variant, suites in variants.items():
            passes = [outcome.passed for cases in suites.values() for outcome in cases.values()]
            always, never = passes.count(baseline.repeats), passes.count(0)
            counts = (f"{count:,}" for count in (always, len(passes) - always - never, never))
            share = percent(sum(passes) / (len(passes) * baseline.repeats))
            rows.append([model, variant, f"{len(passes):,}", share, *counts])
            if never == len(passes):
                warn(f"No case passes for {variant} on {model}, so the gate cannot fail there.")
    _print_table(rows)
    say(f"\nSaved {path}, from {plural(baseline.repeats, 'repeat')}. Commit it.")


def _print_table(rows: list[list[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(rows[0]):
        table.add_column(heading, justify="left" if index < 2 else "right", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(safe, row))
    out().print(table)
