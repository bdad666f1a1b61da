"""The flags that `generate`, `blame` and `improve` share."""

from typing import TYPE_CHECKING

from whichtool.cli.flags import AskingFlags, offering
from whichtool.types.settings import Selection

if TYPE_CHECKING:
    from whichtool.types.authoring import Workload


@offering("variants", "seed")
class WriterFlags(AskingFlags):
    pass


@offering("models", "variants", "repeats", "distractors", "seed", Selection)
class WordingFlags(AskingFlags):
    pass


def show_workload(workload: "Workload", as_json: bool) -> int:
    from whichtool.report.shared.console import print_json, say

    if as_json:
        print_json(workload.model_dump(mode="json"))
        return 0
    say(workload.summary)
    for notice in workload.notices:
        say(f"warning: {notice}", "yellow")
    say("Nothing was sent.")
    return 0
