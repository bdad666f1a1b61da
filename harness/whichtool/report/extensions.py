"""How a feature changes the report of a run, without this package importing the feature.

Some commands leave a result file in the run's folder. `features/__init__.py` registers the name
of each such file here, with a `module:name` reference that is imported only for a folder that has
the file. So `whichtool report` rebuilds the same page as the command that made the folder.

Every command imports this module at startup, so it imports only the standard library.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whichtool.report.links import TrialGroup
    from whichtool.types.run import Run
    from whichtool.types.score import Result
    from whichtool.types.trial import CaseKey

TOP_SECTIONS: dict[str, str] = {}
"""By result file, a reference to a function that takes the `Run` and returns a `TopSection`."""
CUSTOM_REPORTS: dict[str, str] = {}
"""By result file, a reference to a `CustomReport`."""


@dataclass(frozen=True)
class TopSection:
    """What a feature puts at the top of a run's ordinary report. The default adds nothing."""

    template: str | None = None
    """The template's path in the package, such as `features/NAME/templates/NAME.html.j2`."""
    context: Mapping[str, object] = field(default_factory=dict)
    """The values that the template needs besides those of the page."""
    title: str = ""
    """The start of the page's title."""
    terminal_line: str = ""
    replaces_findings: bool = False
    groups: Mapping[str, "TrialGroup"] = field(default_factory=dict)
    confirmations: Sequence["Result"] = ()
    """Further trials, which the case explorer lists and no figure counts."""
    passed_before: Collection["CaseKey"] = ()
    """The cases that are known to have passed before this run."""
    held_out_note: str = ""
    """What happened to the held-out cases, which the run's own figures leave out."""


@dataclass(frozen=True)
class CustomReport:
    """A feature's replacement for the whole report, for trials that are not an ordinary run.

    The variants of such a folder are not compared with each other.
    """

    command: str
    """The command that writes such folders."""
    render_page: Callable[["Run"], str]
    print_result: Callable[["Run"], int]
    """Prints the result and returns the exit code."""


def top_section_for(run: "Run | None") -> TopSection:
    """`run` is None for a diff, which has no run of its own."""
    if run is None or not (reference := _find(TOP_SECTIONS, run.path)):
        return TopSection()
    build: Callable[[Run], TopSection] = resolve_name(reference)
    return build(run)


def custom_report_for(folder: Path | None) -> CustomReport | None:
    reference = _find(CUSTOM_REPORTS, folder)
    return resolve_name(reference) if reference else None


def _find(references: Mapping[str, str], folder: Path | None) -> str | None:
    for file_name, reference in references.items():
        if folder and (folder / file_name).is_file():
            return reference
    return None
