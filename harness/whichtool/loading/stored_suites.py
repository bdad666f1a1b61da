"""Finding and loading the file that a stored run's suite came from, as that file is today.

In every function here, `stored` is the suite as the run recorded it.
"""

from pathlib import Path

from whichtool.loading.suites import suite_from
from whichtool.types.suite import Suite
from whichtool.types.tool import Toolset
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError
from whichtool.util.files import read_text, relative_path


def find_suite_file(stored: Suite, run_folder: Path | None) -> Path:
    """The most likely path of the suite's file. The file may no longer exist.

    A run records the path as the user typed it, which is usually relative to one of the folders
    above the run's own. The current folder is tried last.
    """
    if stored.path is None:
        raise InputError(
            "the run's cases were not loaded from a file, so there is no file to edit. Save them "
            "as a suite file, and run that."
        )
    typed = Path(stored.path)
    folders = run_folder.resolve().parents if run_folder else ()
    for path in (folder / typed for folder in folders):
        if not path.is_file():
            continue
        if typed.is_file() and path.samefile(typed):
            break
        if not (typed.is_file() and _is_other_suite(stored, path)):
            return relative_path(path)
    return typed


def load_current_suite(stored: Suite, text: str, path: Path) -> Suite:
    """Load `text` as the suite file at `path`, with the run's tools if it cannot load without."""
    document = parse_document(text, str(path))
    try:
        return suite_from(document)
    except InputError:  # the run may have taken its tools from --tools or an eval file
        return suite_from(document, Toolset(stored.tools, {}, {}))


def current_case_ids(stored: Suite, run_folder: Path | None) -> set[str]:
    """The ids of the cases in the suite's file, or none if it cannot be found or loaded."""
    try:
        return _case_ids(stored, find_suite_file(stored, run_folder))
    except InputError:
        return set()


def _case_ids(stored: Suite, path: Path) -> set[str]:
    return {case.id for case in load_current_suite(stored, read_text(path), path).cases}


def _is_other_suite(stored: Suite, path: Path) -> bool:
    try:
        return _case_ids(stored, path).isdisjoint(case.id for case in stored.cases)
    except InputError:  # it may be the right file, with a mistake in it
        return False
