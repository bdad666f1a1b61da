"""Turning a folder of runs into one page of trends."""

from pathlib import Path

from whichtool.comparison.gate_result import read_gate
from whichtool.engine.results import open_run
from whichtool.features.history.page import TITLE_END, render_history
from whichtool.features.history.trends import History, RunDigest, digest_run, find_trends
from whichtool.loading.stored_suites import current_case_ids
from whichtool.report.extensions import custom_report_for
from whichtool.store.runs import read_manifest
from whichtool.util.errors import InputError, Problem, WhichtoolError
from whichtool.util.files import check_writable, read_text, write_file


def history(folder: Path | str, out: Path | str | None = None) -> History:
    """Chart the runs directly inside `folder`, in `out` or else its `history.html`."""
    folder = Path(folder)
    page = Path(out) if out else folder / "history.html"
    entries = _list_entries(folder)
    _check_replaceable(page)
    runs: list[RunDigest] = []
    skipped: dict[str, str] = {}
    for entry in entries:
        if entry.resolve() == page.resolve():
            continue
        found = _digest_or_reason(entry)
        if isinstance(found, RunDigest):
            runs.append(found)
        else:
            skipped[entry.name] = found
    if not runs:
        reasons = [Problem(reason, str(folder / name)) for name, reason in skipped.items()]
        message = "contains no run. Name the folder that runs are written to, such as reports."
        raise InputError(Problem(message, str(folder)), *reasons[:10])

    def current_ids(run_name: str, suite_name: str) -> set[str]:
        suites = read_manifest(folder / run_name).experiment.suites
        stored = next(suite for suite in suites if suite.name == suite_name)
        return current_case_ids(stored, folder / run_name)

    result = History(find_trends(runs, current_ids), skipped, str(page))
    write_file(page, render_history(result, folder), overwrite=True)
    return result


def _check_replaceable(page: Path) -> None:
    check_writable(page)
    if page.is_file() and (text := read_text(page)).strip() and TITLE_END not in text:
        message = "exists and is not a history page, so it is left alone. Give another --out."
        raise InputError(Problem(message, str(page)))


def _list_entries(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        message = "no such folder. Name the one that runs are written to, such as reports."
    except OSError as error:
        message = f"cannot be read: {error.strerror}."
    else:
        if folder / "run.json" not in entries:
            return entries
        message = "is one run. Name its parent folder, which contains all the runs."
    raise InputError(Problem(message, str(folder)))


def _digest_or_reason(entry: Path) -> RunDigest | str:
    """A digest of the run in `entry`, or the reason why it cannot be used."""
    try:
        if not (entry / "run.json").is_file():
            return "not a run."
        if custom := custom_report_for(entry):
            return f"the trials of `{custom.command}`, not a run."
        run = open_run(entry)
        if (shard := run.manifest.shard) and shard[1] > 1:
            return f"only part {shard[0]} of {shard[1]}. Join the parts with `whichtool merge`."
        if (gate := read_gate(entry)) and gate.not_asked:
            return f"a gate against {gate.before}, which asked only some of the cases."
        return digest_run(run, entry.name, gate)
    except (WhichtoolError, OSError, ValueError) as error:
        return str(error).partition("\n")[0]
