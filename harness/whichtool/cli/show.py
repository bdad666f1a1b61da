"""`whichtool show`."""

from whichtool.api.showing import show
from whichtool.cli.flags import SourceFlags, offering
from whichtool.report.shared.console import print_json
from whichtool.report.tools import print_shown, shown_json


@offering("variants", "models", "api_base", "cases", "tools", "distractors", "seed")
class ShowFlags(SourceFlags):
    pass


def command(source: str, /, *, flags: ShowFlags = ShowFlags()) -> int:
    """Print tools as a model will read them, with token counts. Nothing is sent.

    With --model, they are printed as that model's provider is sent them.

    Parameters
    ----------
    source
        A file of tools, a suite, an eval file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.
    """
    shown = show(source, flags.options())
    if flags.json:
        print_json(shown_json(shown))
    else:
        print_shown(shown)
    return 0
