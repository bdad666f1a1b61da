"""The command `whichtool split`."""

from pathlib import Path
from typing import TYPE_CHECKING

from whichtool.command.flags import Switch
from whichtool.util.text import listed, plural

if TYPE_CHECKING:
    from whichtool.features.split.api import Split


def split_command(
    suite: Path,
    /,
    *,
    held_out: Path,
    share: float = 0.5,
    seed: int = 0,
    renew: Path | None = None,
    json: Switch = False,
) -> int:
    """Move some of a suite's cases into a held-out file, to test edits on unseen cases.

    Parameters
    ----------
    suite
        The suite to split. It keeps the remaining cases.
    held_out
        The file to move the held-out cases into.
    share
        The fraction of each tool's cases to hold out, between 0 and 1.
    seed
        The random seed for choosing the cases.
    renew
        Hold out the new cases in this suite file instead, and move the earlier held-out cases
        back into SUITE.
    json
        Print the results as JSON.
    """
    from dataclasses import asdict

    from whichtool.features.split.api import split
    from whichtool.output.console import print_json, print_line

    result = split(suite, held_out, share=share, seed=seed, renew=renew)
    if json:
        print_json({"version": 1} | asdict(result))
        return 0
    for line in _summary(result, renew):
        print_line(line)
    return 0


def _summary(result: "Split", renew: Path | None) -> list[str]:
    from whichtool.output.figures import cases_text

    delete = f"delete {renew}, which still has the new held-out cases. Then " if renew else ""
    working = plural(result.working_cases, "case")
    return [
        f"Held out {cases_text(result.held_out_cases, result.held_out_groups)} in "
        f"{result.held_out}. {result.suite} keeps {working} to work on.",
        f"Next: {delete}commit {listed(result.files, 4)}.",
        f"Whoever edits the tools must not open {result.held_out}.",
        "To test an edit: whichtool compare EVAL_FILE --before git:HEAD --held-out",
        *(f"warning: {warning}" for warning in result.warnings),
    ]
