"""Everything that the report's sections show, computed from a run or the sides of a diff."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from whichtool.comparison.arm import Arm
from whichtool.comparison.grid import Grid
from whichtool.comparison.types import Comparison
from whichtool.report.sections import failures
from whichtool.report.sections.catalogue import Series, growth
from whichtool.report.sections.confusion import Confusion, confusions
from whichtool.report.sections.factorial import Factorial, factorials
from whichtool.report.sections.finding import Findability, findability
from whichtool.report.sections.position import Orders, Position, positions
from whichtool.report.sections.repair import Recovery, recoveries
from whichtool.scoring.rates import Cell, Usage, cells, errors_in, replies_in, usage
from whichtool.types.run import Notice, Run
from whichtool.types.score import Failure, Result
from whichtool.types.trial import CellKey
from whichtool.util.text import literal, shorten
from whichtool.variants.parse import Step, parse_variant

FAILURES: dict[Failure, str] = {
    "no_call": "no tool was called where one was needed",
    "unwanted_call": "a tool was called where none was needed",
    "wrong_tool": "another tool was called",
    "unknown_tool": "the tool called was not offered",
    "missing_call": "one of several calls was left out",
    "extra_call": "there was a call too many",
    "malformed_call": "the call could not be read",
    "missing_argument": "an argument was left out",
    "unknown_argument": "the tool has no such argument",
    "wrong_key": "the right value was under another key",
    "wrong_type": "a value was of the wrong type",
    "not_in_enum": "a value was not among those allowed",
    "bad_format": "a value broke its format or bounds",
    "wrong_value": "a value was not the one expected",
    "truncated": "the reply was cut off",
    "refused": "the model refused",
    "empty_reply": "the reply was empty",
    "forbidden_call": "a forbidden tool was called",
    "max_steps": "the model ran out of steps",
    "not_found": "the expected tool was never shown",
}


@dataclass(frozen=True)
class Scope:
    """The mistakes of one variant on one model, or of the whole run."""

    variant: str | None
    model: str | None
    failed: int
    errors: int
    confusions: list[Confusion]
    codes: dict[Failure, failures.Tally]
    arguments: dict[tuple[str, str, str], failures.Tally]
    tags: list[failures.TagRate]


class Sections:
    """Each part is computed when it is first asked for, since the terminal needs only a few."""

    def __init__(self, grid: Grid, comparisons: Sequence[Comparison] = ()) -> None:
        self.grid, self.comparisons, self.cases = grid, comparisons, grid.cases
        self.runs: list[Run] = list({id(arm.run): arm.run for arm in grid.arms.values()}.values())
        self.orders = {id(run.experiment): Orders(run.experiment) for run in self.runs}
        self.variants = {
            cell.variant: arm.run.experiment.variants[arm.variant]
            for cell, arm in grid.arms.items()
        }
        self.models = list(dict.fromkeys(cell.model for cell in grid.arms))
        self.results = [result for results in grid.results.values() for result in results]
        self.run_notices = grid.run.manifest.notices if grid.run else ()

    @cached_property
    def rows(self) -> list[Cell]:
        return cells(self.grid.results)

    @cached_property
    def suites(self) -> dict[str, list[Cell]]:
        """The rows of each suite alone, if there are several."""
        names = dict.fromkeys(key.suite for key in self.cases)
        return {name: self._rows_of(name) for name in names} if len(names) > 1 else {}

    @cached_property
    def scopes(self) -> list[Scope]:
        whole = self._scope(None, None, self.results)
        groups = self.grid.results.items() if len(self.rows) > 1 else ()
        return [whole, *(self._scope(*cell, results) for cell, results in groups)]

    @cached_property
    def flips(self) -> list[failures.Flip]:
        return failures.flips(self.results)

    @cached_property
    def flip_counts(self) -> Counter[tuple[str, str]]:
        return Counter((flip.variant, flip.model) for flip in self.flips)

    @cached_property
    def total(self) -> Usage:
        return usage(replies_in(self.results))

    # The next five speak of a run's design, so a diff leaves them to each run's own report.

    @cached_property
    def factorials(self) -> list[Factorial]:
        return factorials(run) if (run := self.grid.run) else []

    @cached_property
    def growth(self) -> list[Series]:
        return growth(run) if (run := self.grid.run) else []

    @cached_property
    def positions(self) -> list[Position]:
        return positions(run, self.orders[id(run.experiment)]) if (run := self.grid.run) else []

    @cached_property
    def recoveries(self) -> list[Recovery]:
        return recoveries(run) if (run := self.grid.run) else []

    @cached_property
    def findability(self) -> list[Findability]:
        return findability(run) if (run := self.grid.run) else []

    def sides(self, comparison: Comparison) -> tuple[CellKey, CellKey]:
        """Before and after, under the names that this page uses."""
        if self.grid.run:
            before, after = (CellKey(side.variant, side.model) for side in comparison.sides)
            return before, after
        model = comparison.model
        return CellKey(comparison.before, model), CellKey(comparison.after, model)

    def _arm(self, variant: str) -> Arm:
        return next(arm for cell, arm in self.grid.arms.items() if cell.variant == variant)

    def steps(self, variant: str) -> tuple[Step, ...]:
        rewrites = self._arm(variant).run.experiment.rewrites
        return parse_variant(self.variants[variant], rewrites).steps

    def meaning(self, variant: str) -> str:
        """What a variant shows the model, in a few words."""
        arm = self._arm(variant)
        phrases = [
            f"the tool file's rewrite named {step.text}{_sample_of(arm)}"
            if step.text in arm.run.experiment.rewrites
            else step.meaning
            for step in self.steps(variant)
        ]
        return ", and ".join(phrases) or "the tools as written"

    def name(self, row: Cell | Scope | Position | Recovery | Findability | failures.Flip) -> str:
        """A variant and model, without the part that the whole page shares."""
        if len(self.models) == 1:
            return f"{row.variant}"
        return f"{row.model}" if len(self.variants) == 1 else f"{row.variant} on {row.model}"

    def is_approximate(self, variant: str) -> bool:
        return any(step.name == "host" for step in self.steps(variant))

    def notices(self, model: str | None, variant: str | None) -> list[Notice]:
        """Those to show at a row, a model's heading or the table's head. Each has one place.

        A notice about something that the run does not have goes to the table's head.
        """
        found = []
        for notice in self.run_notices:
            its_model = notice.model if notice.model in self.models else None
            its_variant = notice.variant if notice.variant in self.variants else None
            if its_variant == variant and (its_model == model or (variant and not its_model)):
                found.append(notice)
        return found

    def unfit(self, variant: str) -> int:
        """How many cases expect something that this variant's version of the tools lacks."""
        if not (run := self.grid.run):
            return 0
        return sum(key.case_id in run.experiment.view(*key, variant).unfit for key in self.cases)

    def _rows_of(self, suite: str) -> list[Cell]:
        groups = self.grid.results.items()
        return cells({cell: [r for r in own if r.trial.suite == suite] for cell, own in groups})

    def _scope(self, variant: str | None, model: str | None, results: Sequence[Result]) -> Scope:
        return Scope(
            variant=variant,
            model=model,
            failed=sum(not result.score.passed for result in results if result.score),
            errors=errors_in(results),
            confusions=confusions(self.cases, results),
            codes=failures.by_code(results),
            arguments=failures.by_argument(results),
            tags=failures.by_tag(self.cases, results),
        )


def _sample_of(arm: Arm) -> str:
    """The first description that differs from the one written, since a name says little."""
    experiment = arm.run.experiment
    key = next(iter(experiment.cases))
    view, written = (
        arm.view(key),
        {tool.name: tool.description for tool in experiment.written(*key)},
    )
    for tool in view.tools:
        name = view.written_name(tool.name)
        if written.get(name, tool.description) != tool.description:
            return f" ({name} reads {literal(shorten(tool.description, 50))})"
    return ""
