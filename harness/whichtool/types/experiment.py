"""Everything that decides which trials there are and what each one asks."""

from collections.abc import Iterator
from functools import cached_property

from pydantic import Field

from whichtool.types.base import Frozen
from whichtool.types.score import ScoreName
from whichtool.types.settings import Model
from whichtool.types.suite import Case, Check, Suite
from whichtool.types.tool import Tool, tools_digest
from whichtool.types.trial import CaseInCell, CaseKey, TrialKey
from whichtool.types.view import View
from whichtool.util.text import digest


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
    checks: dict[str, str] = Field(default_factory=dict)
    """Where each check came from. Only a record: a stored run never runs them."""
    check_digests: dict[str, str] = Field(default_factory=dict)
    """A hash of each check's file, which tells later that it may judge differently."""
    check: Check | None = Field(default=None, exclude=True, repr=False)

    def replace(self, **changes: object) -> "Experiment":
        fields = {name: getattr(self, name) for name in Experiment.model_fields}
        return Experiment.model_validate(fields | changes)

    @cached_property
    def cases(self) -> dict[CaseKey, Case]:
        return {CaseKey(suite.name, case.id): case for suite in self.suites for case in suite.cases}

    @cached_property
    def _views(self) -> dict[tuple[str, str, str | None], View]:
        return {(view.suite, view.variant, view.case_id): view for view in self.views}

    def view(self, suite: str, case_id: str, variant: str) -> View:
        return self._views.get((suite, variant, case_id)) or self._views[suite, variant, None]

    @cached_property
    def rewrites(self) -> set[str]:
        return {name for view in self.views for name in view.rewrites}

    def view_for(self, key: TrialKey | CaseInCell) -> View:
        return self.view(key.suite, key.case_id, key.variant)

    @cached_property
    def _view_digests(self) -> dict[int, str]:
        return {
            id(v): digest(
                [
                    tools_digest(v.tools),
                    [v.shuffled, v.strict, v.retrieve, v.search, v.lists_names],
                    sorted(v.request_params.items()),
                ]
            )
            for v in self.views
        }

    def fingerprint(self, key: CaseKey, variant: str) -> str:
        """Equal when a model is asked the same, whichever case, suite or run it comes from.

        Such cases share their replies, so a test that counted both would count one outcome twice.
        """
        case, view = self.cases[key], self.view(*key, variant)
        history = [message.model_dump() for message in case.history]
        asked = [view.system_for(case), history, case.question]
        return digest([self._view_digests[id(view)], asked])

    @cached_property
    def _models_under(self) -> dict[tuple[str, str], Model]:
        def under(model: Model, view: View) -> Model:
            params = view.params_over(model.params)
            return model if params == model.params else model.model_copy(update={"params": params})

        views = {view.variant: view for view in self.views}
        return {(m.label, name): under(m, v) for m in self.models for name, v in views.items()}

    def model_under(self, label: str, variant: str) -> Model:
        """The model, with the variant's request parameters over its own."""
        return self._models_under[label, variant]

    def written(self, suite: str, case_id: str) -> tuple[Tool, ...]:
        """A case's tools as written."""
        owner = next(each for each in self.suites if each.name == suite)
        return owner.tools_for(self.cases[CaseKey(suite, case_id)])

    def shown(self, key: TrialKey, view: View | None = None) -> tuple[Tool, ...]:
        """The tools of one trial's view, in the order sent.

        A shuffle sorts by a hash, so stored runs need not list each order, and two shuffled
        variants show a case the same order, which keeps their comparison paired.
        """
        view = view or self.view_for(key)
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
