"""`whichtool history`."""

from dataclasses import asdict
from pathlib import Path

from whichtool.command.flags import Switch


def history_command(folder: Path, /, *, out: Path | None = None, json: Switch = False) -> int:
    """Chart the runs in a folder over time, and list the failing and flaky cases.

    Parameters
    ----------
    folder
        The folder that contains the runs, such as reports.
    out
        The HTML file to write. Default: history.html in FOLDER.
    json
        Print the results as JSON.
    """
    from pydantic_core import to_jsonable_python

    from whichtool.features.history.api import history
    from whichtool.features.history.terminal import print_history
    from whichtool.output.console import print_json

    found = history(folder, out)
    if json:
        print_json(to_jsonable_python(asdict(found)))
    else:
        print_history(found, folder)
    return 0
