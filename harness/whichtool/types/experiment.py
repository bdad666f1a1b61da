"""Everything that decides which trials there are and what each one asks."""

from collections.abc import Iterator
from functools import cached_property

from pydantic import Field

from whichtool.text import digest
from whichtool.types.base import Frozen
from whichtool.types.settings import Model, ScoreName
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, View
from whichtool.types.trial import TrialKey


class Experiment(Frozen):
    """Build a changed one with `replace`: `model_copy` would keep the cached indexes."""

    name: str
    suites: tuple[Suite, ...]
    variants: dict[str, str]
    """Name to steps, in order. The first is what the others are compared with."""
    views: tuple[View, ...]
    models: tuple[Model, ...]
    repeats: int = 1
    repair: int = 0
    seed: int = 0
    floors: dict[ScoreName, float] = Field(default_factory=dict)
    fail_on_forbidden: bool = False

    def replace(self, **changes: object) -> "Experiment":
        fields = {name: getattr(self, name) for name in Experiment.model_fields}
        return Experiment.model_validate(fields | changes)

    @cached_property
    def cases(self) -> dict[tuple[str, str], Case]:
        """By suite and id."""
        return {(suite.name, case.id): case for suite in self.suites for case in suite.cases}

    @cached_property
    def _views(self) -> dict[tuple[str, str, str | None], View]:
        return {(view.suite, view.variant, view.case_id): view for view in self.views}

    def view(self, suite: str, case_id: str, variant: str) -> View:
        return self._views.get((suite, variant, case_id)) or self._views[suite, variant, None]

    def written(self, suite: str, case_id: str) -> tuple[Tool, ...]:
        """A case's tools as written."""
        owner = next(each for each in self.suites if each.name == suite)
        return owner.tools_for(self.cases[suite, case_id])

    def shown(self, key: TrialKey) -> tuple[Tool, ...]:
        """The tools of one trial, in the order sent.

        A shuffle sorts by a hash, so stored runs need not list each order, and two shuffled
        variants show a case the same order, which keeps their comparison paired.
        """
        view = self.view(key.suite, key.case_id, key.variant)
        if not view.shuffled:
            return view.tools
        draw = [self.seed, key.suite, key.case_id, key.repeat]
        return tuple(sorted(view.tools, key=lambda t: digest([*draw, view.written_name(t.name)])))

    def trial_keys(self) -> Iterator[TrialKey]:
        """Every trial. Those that share tools are adjacent, which prompt caches reward."""
        for model in self.models:
            for variant in self.variants:
                for suite, case_id in self.cases:
                    for repeat in range(self.repeats):
                        yield TrialKey(suite, case_id, variant, model.label, repeat)
