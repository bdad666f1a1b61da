"""Counting the final tests of `improve` on the same cases, so that trying again cannot buy a win.

`improve` changes no file of the user's, so it counts in the cache folder. Cases are known by their
content, so neither another seed nor a renamed or slightly edited suite starts the count again.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from whichtool.store.cache import cache_folder
from whichtool.types.base import Frozen
from whichtool.types.run import Run
from whichtool.types.suite import Case
from whichtool.types.tool import tools_digest
from whichtool.util.errors import InputError
from whichtool.util.files import check_writable, write_file
from whichtool.util.text import digest


class _Try(Frozen):
    version: Literal[1] = 1
    number: int
    cases: frozenset[str]
    """A hash of each working and held-out case's question."""


class TryCounter:
    def __init__(self, cases: Iterable[Case]) -> None:
        self._folder = cache_folder() / "improve-tries"
        self._cases = frozenset(
            digest([case.last_user_message, sorted(case.expected_tools())])[:12] for case in cases
        )

    def check_writable(self) -> None:
        try:
            check_writable(self._folder / "next.json", overwrite=True)
        except InputError as error:
            advice = (
                "improve records there how often it has tested these cases. Set WHICHTOOL_CACHE "
                "to a writable folder."
            )
            raise InputError(*error.problems, advice) from None

    def next_number(self) -> int:
        return 1 + max((earlier.number for earlier in self._earlier().values()), default=0)

    def record(self, run: Run) -> int:
        """Return the number of this try. The same test with the same result is no new one."""
        wordings = [tools_digest(view.tools) for view in run.experiment.views]
        scores = [(r.trial.case_id, r.score and r.score.passed) for r in run.results]
        path = self._folder / f"{digest([sorted(self._cases), wordings, scores])[:24]}.json"
        if same := self._earlier().get(path):
            return same.number
        new = _Try(number=self.next_number(), cases=self._cases)
        write_file(path, new.model_dump_json(), overwrite=True)
        return new.number

    def _earlier(self) -> dict[Path, _Try]:
        """The tries that have at least half of the smaller set of cases in common with this one."""
        found = {}
        for path in self._folder.glob("*.json"):
            with suppress(ValidationError):
                earlier = _Try.model_validate_json(path.read_bytes())
                common = len(earlier.cases & self._cases)
                if 2 * common >= min(len(earlier.cases), len(self._cases)):
                    found[path] = earlier
        return found
