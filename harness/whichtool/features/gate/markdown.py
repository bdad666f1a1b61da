"""The gate's findings as Markdown for a CI page, short enough for a pull-request comment."""

from whichtool.comparison.gate_result import Gate
from whichtool.features.gate import wording as words
from whichtool.output.markdown import code, escape, table
from whichtool.util.text import listed, shorten

MOST_CASES = 20


def gate_markdown(gate: Gate) -> str:
    blocks = [
        f"## whichtool gate: {escape(gate.name)}",
        f"**{escape(words.headline(gate))}**",
        "\n".join(f"- {escape(line)}" for line in words.suspect_lines(gate)),
        table([[escape(cell) for cell in row] for row in words.cell_rows(gate)]),
    ]

    def section(heading: str, items: list[str]) -> None:
        if items:
            blocks.extend([f"### {escape(heading)}", "\n".join(f"- {item}" for item in items)])

    section("Missed", [escape(text) for text in gate.missed])
    for heading, pairs in words.failing(gate).items():
        items = [
            f"**{escape(words.case_name(gate, cell, case))}**"
            + "".join(
                f"\n  - {label}: {code(shorten(text, 350))}"
                for label, text in words.then_and_now(gate, case)
            )
            for cell, case in pairs[:MOST_CASES]
        ]
        if rest := pairs[MOST_CASES:]:
            items.append(f"and {len(rest):,} more, in `gate.json`")
        section(heading, items)
    section("Errors", [code(shorten(text, 500)) for text in words.error_causes(gate)])
    section(words.changes_heading(gate), [escape(line) for line in words.change_lines(gate)])
    notes = [f"{what}: {listed(map(code, names))}" for what, names in words.asides(gate).items()]
    section("Notes", [*notes, *map(escape, gate.notices)])
    blocks.append(escape(words.cost_sentence(gate)))
    return "\n\n".join(filter(None, blocks)) + "\n"
