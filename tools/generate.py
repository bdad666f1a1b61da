"""Write the files that are derived from others: `python tools/generate.py`.

They are the JSON Schemas for editors, the command reference, and the default pool of distractors,
which has to be inside the package. A test fails when one is out of date.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cyclopts.help import HelpEntry
from rich.console import Console

from whichtool.cli import COMMANDS, build_app
from whichtool.loading.tools import load_tools
from whichtool.pytest_plugin import FLAGS, INI_SETTINGS
from whichtool.types.files import EvalFile, SuiteFile, ToolFile

ROOT = Path(__file__).resolve().parent.parent
# A change to this list changes what `distractors:N` shows, in users' baselines too.
POOL = ("home", "office", "shop", "support", "travel")

Row = tuple[str, str]
REFERENCE_INTRODUCTION = """\
# Commands

This page lists every command and flag, the [exit codes](#exit-codes) and the flags of the
[pytest plugin](#pytest-plugin). `whichtool COMMAND --help` prints the same text for one command.
Flags that several commands take are described once, under [shared flags](#shared-flags).

<!-- Written by tools/generate.py. Edit the help text in the code, then run that script. -->
"""
EXIT_CODES = {
    0: "Success. For `compare` and `diff`, this includes the verdict `unclear`.",
    1: "A check failed: a regression, the verdict `worse`, a case that became risky, a rate below "
    "its minimum, a lint error, or a failure of `--margin`, `--fail-on-harm` or "
    "`fail_on_forbidden`. If some trials have no reply, the code is still 1 when the others "
    "confirm the failure.",
    2: "The input or the setup is invalid. This is checked before any money is spent.",
    3: "The run is incomplete because of provider errors, the budget or a full disk.",
    70: "A bug in whichtool.",
    130: "The command was interrupted.",
    141: "The program that was reading the output, such as `head`, closed the pipe.",
}


def derived() -> dict[Path, object]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    files: dict[Path, object] = {
        ROOT / "schemas" / f"{name}.schema.json": dialect | model.model_json_schema()
        for name, model in (("tools", ToolFile), ("suite", SuiteFile), ("eval", EvalFile))
    }
    pool = load_tools([str(ROOT / f"tool_defs/{name}.yaml") for name in POOL]).tools
    files[ROOT / "harness/whichtool/variants/pool.json"] = [
        tool.model_dump(exclude={"metadata"}) for tool in pool
    ]
    return files


def command_reference() -> str:
    """The text of docs/commands.md, made from what `--help` prints."""
    helps = {name: _command_help(name) for group in COMMANDS.values() for name in group}
    uses = Counter(row for _, rows in helps.values() for row in rows)
    shared = [row for row in helps["run"][1] if uses[row] > 1 and row[0].startswith("`-")]
    sections = [REFERENCE_INTRODUCTION]
    for title, commands in COMMANDS.items():
        table: list[Row] = []
        for name in commands:
            description, rows = helps[name]
            positional = [label.strip("`") for label, _ in rows if not label.startswith("`-")]
            usage = " ".join(["whichtool", name, *positional])
            table.append((f"**{usage}**", f"{description} {_shared_flags_taken(rows, shared)}"))
            table += (row for row in rows if row not in shared)
        sections.append(_section(title, "Command and its arguments", table))
    sections.append(_section("Shared flags", "Flag", shared))
    codes = [(str(code), meaning) for code, meaning in EXIT_CODES.items()]
    sections.append(_section("Exit codes", "Code", codes))
    sections.append(_section("pytest plugin", "Flag or setting", _pytest_rows()))
    return "\n".join(sections)


def _command_help(name: str) -> tuple[str, list[Row]]:
    """A command's description, and a row for each of its arguments and flags."""
    entries: list[HelpEntry] = []
    app = build_app(name)
    app.help_formatter = lambda console, options, panel: entries.extend(panel.entries)
    app.help_print([name], console=Console(file=io.StringIO()))
    description = re.split(r"Parameters\s+---", app[name].help)[0]
    return _markdown(description), [_entry_row(entry) for entry in entries]


def _entry_row(entry: HelpEntry) -> Row:
    console = Console(file=io.StringIO(), width=10_000, color_system=None)
    with console.capture() as captured:
        console.print(entry.description)
    text = captured.get()
    if entry.choices:
        text += f" One of: {', '.join(entry.choices)}."
    if entry.default is not None:
        text += f" Default: {'the current folder' if entry.default == '.' else entry.default}."
    if entry.required:
        text += " Required."
    label = ", ".join(entry.display_labels_with_metavar).removesuffix("...")
    return f"`{label}`", _markdown(text)


def _pytest_rows() -> list[Row]:
    rows = [("--whichtool", "Run each case in whichtool_suites as a test.")]
    for name, flag in FLAGS.items():
        rows.append((f"--whichtool-{name} {flag.get('metavar', '')}".strip(), flag["help"]))
    for name, text in INI_SETTINGS.items():
        rows.append((name, f"A setting in pytest's configuration file. {text}"))
    return [(f"`{label}`", _markdown(text)) for label, text in rows]


def _shared_flags_taken(rows: list[Row], shared: list[Row]) -> str:
    """List the shared flags that a command takes, or those that it lacks if they are fewer."""
    taken = [_flag_name(row) for row in shared if row in rows]
    every_flag = {_flag_name(row) for row in rows}  # a command may describe one in its own way
    lacking = [name for name in map(_flag_name, shared) if name not in every_flag]
    if not lacking:
        return "Shared flags: all."
    lead, names = ("all except ", lacking) if len(lacking) < len(taken) else ("", taken)
    return f"Shared flags: {lead}{', '.join(f'`{name}`' for name in names)}."


def _flag_name(row: Row) -> str:
    return re.split(r"[ ,]", row[0].strip("`"))[0]


def _markdown(help_text: str) -> str:
    """Put help on one line, and mark flags, sources, patterns and identifiers as code."""
    code = r"`[^`]*`|--[a-z-]+|'\S*\*'|\*|\$\w+|\b[a-z-]+:[A-Za-z](?:[\w.:]*\w)?|\b\w+_[\w.]*\w/?"
    return re.sub(code, lambda found: f"`{found[0].strip('`')}`", " ".join(help_text.split()))


def _section(title: str, first_column: str, rows: Iterable[Row]) -> str:
    lines = [f"## {title}", "", f"| {first_column} | Description |", "|---|---|"]
    return "\n".join([*lines, *(f"| {label} | {text} |" for label, text in rows), ""])


if __name__ == "__main__":
    for path, content in derived().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    (ROOT / "docs/commands.md").write_text(command_reference(), encoding="utf-8")
