"""Turning a folder of runs into one page of trends."""

from pathlib import Path

from whichtool.comparison.gate_result import read_gate
from whichtool.comparison.setup import with_message
from whichtool.engine.results import open_run
from whichtool.features.authoring.blame import stored as blames
from whichtool.features.cases.review.session import ReviewSession
from whichtool.features.history.nights import Night, night_of
from whichtool.features.history.page import TITLE, render_history
from whichtool.features.history.trends import History, trends
from whichtool.store.runs import read_manifest
from whichtool.types.run import Run
from whichtool.util.errors import InputError, Problem, WhichtoolError
from whichtool.util.reading import read_text
from whichtool.util.writing import check_writable, write_file


def history(folder: Path | str, out: Path | str | None = None) -> History:
    """Chart the runs directly inside `folder`, in `out` or else its `history.html`."""
    folder = Path(folder)
    page = Path(out) if out else folder / "history.html"
    entries = _entries(folder)
    check_writable(page)
    if page.is_file() and (text := read_text(page)).strip() and TITLE not in text:
        message = "exists and is not a history page, so it is left alone. Give another --out."
        raise InputError(Problem(message, str(page)))
    nights: list[Night] = []
    skipped: dict[str, str] = {}
    for entry in entries:
        if entry.resolve() == page.resolve():
            continue
        found = _night(entry)
        if isinstance(found, Night):
            nights.append(found)
        else:
            skipped[entry.name] = found
    if not nights:
        reasons = [Problem(why, str(folder / name)) for name, why in skipped.items()][:10]
        message = "holds no run. Name the folder that runs are written to, such as reports."
        raise InputError(Problem(message, str(folder)), *reasons)

    def ids_today(run: str, suite: str) -> set[str]:
        without_trials = Run(read_manifest(folder / run), (), folder / run)
        return ReviewSession(without_trials).ids_today(suite)

    result = History(trends(nights, with_message, ids_today), skipped, str(page))
    write_file(page, render_history(result, folder), overwrite=True)
    return result


def _entries(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        message = "no such folder. Name the one that runs are written to, such as reports."
    except OSError as error:
        message = f"cannot be read: {error.strerror}."
    else:
        if folder / "run.json" not in entries:
            return entries
        message = "is one run. Name the folder that holds it and the others."
    raise InputError(Problem(message, str(folder)))


def _night(entry: Path) -> Night | str:
    """The run in `entry`, or why it cannot be used."""
    try:
        if not (entry / "run.json").is_file():
            return "not a run."
        if (entry / blames.FILE_NAME).is_file():
            return "the trials of `blame`, not a run."
        run = open_run(entry)
        if (shard := run.manifest.shard) and shard[1] > 1:
            return f"only part {shard[0]} of {shard[1]}. Join the parts with `whichtool merge`."
        return night_of(run, entry.name, read_gate(entry))
    except (WhichtoolError, OSError, ValueError) as error:
        return str(error).partition("\n")[0]
