"""Everything that decides which trials there are and what each one asks."""

from collections.abc import Iterator
from functools import cached_property

from pydantic import Field

from whichtool.types.base import Frozen
from whichtool.types.score import ScoreName
from whichtool.types.settings import Model
from whichtool.types.setup import SetupCommand
from whichtool.types.suite import Case, Check, Suite
from whichtool.types.tool import Tool, tools_digest
from whichtool.types.trial import CaseInCell, CaseKey, TrialKey
from whichtool.types.view import View
from whichtool.util.text import digest


class ModelAtCommit(Model):
    """A `python:` model whose code is taken from a commit."""

    commit: str
    setup: SetupCommand | None = Field(default=None, exclude=True)


class Experiment(Frozen):
    """Suites x variants x models.

    Use `replace` to make a changed copy, because `model_copy` would keep the cached indexes.
    """

    name: str
    suites: tuple[Suite, ...]
    variants: dict[str, str]
    """The steps of each variant, by name. The others are compared with the first variant."""
    views: tuple[View, ...]
    models: tuple[Model, ...]
    repeats: int = 1
    repair: int = 0
    seed: int = 0
    floors: dict[ScoreName, float] = Field(default_factory=dict)
    fail_on_forbidden: bool = False
    checks: dict[str, str] = Field(default_factory=dict)
    """The source of each check, for the record. Opening a stored run never runs a check."""
    check_digests: dict[str, str] = Field(default_factory=dict)
    """A hash of each check's file, used to notice later that the check was edited."""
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

    @cached_property
    def _narrowed_views(self) -> dict[tuple[str, str, tuple[str, ...]], View]:
        return {}

    def view(self, suite: str, case_id: str, variant: str) -> View:
        """What the case is shown. The view for an `offer` is derived here, and is never stored."""
        view = self._views.get((suite, variant, case_id)) or self._views[suite, variant, None]
        case = self.cases.get(CaseKey(suite, case_id))
        if case is None or (offer := view.offer_for(case)) is None:
            return view
        if (key := (suite, variant, offer)) not in self._narrowed_views:
            self._narrowed_views.setdefault(key, view.narrowed(offer))
        return self._narrowed_views[key]

    @cached_property
    def rewrites(self) -> set[str]:
        return {name for view in self.views for name in view.rewrites}

    def view_for(self, key: TrialKey | CaseInCell) -> View:
        return self.view(key.suite, key.case_id, key.variant)

    @cached_property
    def _view_digests(self) -> dict[int, str]:
        return {}

    def _view_digest(self, view: View) -> str:
        if id(view) not in self._view_digests:
            self._view_digests[id(view)] = digest(
                [
                    tools_digest(view.tools),
                    [view.shuffled, view.strict, view.retrieve, view.search, view.lists_names],
                    sorted(view.request_params.items()),
                ]
            )
        return self._view_digests[id(view)]

    def fingerprint(self, key: CaseKey, variant: str) -> str:
        """A hash of the case's first request, which is the same in any suite or run.

        Cases with equal fingerprints share their replies, so a statistical test that counted
        each of them would count one outcome twice.
        """
        case, view = self.cases[key], self.view(*key, variant)
        history = [message.model_dump() for message in case.history]
        messages = [view.system_for(case), history, case.question]
        return digest([self._view_digest(view), messages])

    @cached_property
    def _models_by_variant(self) -> dict[tuple[str, str], Model]:
        def under(model: Model, view: View) -> Model:
            if view.commit and model.model.startswith("python:"):
                function = view.python_models.get(model.label, model.model)
                changes = {"model": function, "name": model.label, "commit": view.commit}
                model = ModelAtCommit.model_validate(dict(model) | changes | {"setup": view.setup})
            params = view.merged_params(model.params)
            return model if params == model.params else model.model_copy(update={"params": params})

        views = {view.variant: view for view in self.views}
        return {
            (model.label, name): under(model, view)
            for model in self.models
            for name, view in views.items()
        }

    def model_for_variant(self, label: str, variant: str) -> Model:
        """The model, with the variant's request parameters and, for a function, its commit."""
        return self._models_by_variant[label, variant]

    def written_tools(self, suite: str, case_id: str) -> tuple[Tool, ...]:
        """The case's tools as the user wrote them, before any variant changes them."""
        owner = next(candidate for candidate in self.suites if candidate.name == suite)
        return owner.tools_for(self.cases[CaseKey(suite, case_id)])

    def shown_tools(self, key: TrialKey, view: View | None = None) -> tuple[Tool, ...]:
        """The tools of one trial's view, in the order sent.

        A shuffle sorts by a hash, so stored runs need not list each order, and two shuffled
        variants show a case the same order, which keeps their comparison paired.
        """
        view = view or self.view_for(key)
        if not view.shuffled:
            return view.tools
        seed = [self.seed, key.suite, key.case_id, key.repeat]
        return tuple(
            sorted(view.tools, key=lambda tool: digest([*seed, view.written_name(tool.name)]))
        )

    def trial_keys(self) -> Iterator[TrialKey]:
        """Every trial, with those that share tools adjacent so that prompt caches are hit."""
        for model in self.models:
            for variant in self.variants:
                for suite, case_id in self.cases:
                    for repeat in range(self.repeats):
                        yield TrialKey(suite, case_id, variant, model.label, repeat)
