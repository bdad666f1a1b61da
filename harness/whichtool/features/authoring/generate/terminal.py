"""What `generate` made, in the terminal."""

from whichtool.features.authoring.types import Drafted
from whichtool.features.authoring.writer_log import writer_lines
from whichtool.output.console import say
from whichtool.util.text import plural


def print_drafted(drafted: Drafted) -> None:
    if drafted.path is None:
        say("No usable case was drafted, so no file was written.", "bold red")
    else:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in drafted.cases.items())
        made = plural(sum(drafted.cases.values()), "case")
        say(f"Wrote {made} of {drafted.planned:,} planned to {drafted.path}: {kinds}.", "bold")
    for line in writer_lines(drafted.writer):
        say(line)
    if drafted.uncovered:
        say(f"No case covers {plural(len(drafted.uncovered), 'tool')}:", "yellow")
        for tool, why in drafted.uncovered.items():
            say(f"  {tool}: {why}")
    if drafted.writer.errors:
        say("Incomplete. Run it again with a new --out: cached answers are free.", "yellow")
    if drafted.path is not None:
        say("The cases are model-labelled. Read them before you rely on them.")
