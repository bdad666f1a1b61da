"""What `blame` and `improve` work on: one suite, one model and one starting wording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from whichtool.engine.trial import first_request
from whichtool.scoring.groups import case_groups
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey, Request
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.util.text import plural

MIN_CHANGED_CASES = 6
"""With fewer changed cases than this, a two-sided sign-flip test cannot reach 5%."""


@dataclass(frozen=True)
class StartingPoint:
    experiment: Experiment
    suite: Suite
    model: Model
    view: View
    """The starting wording."""
    cases: list[Case]
    """The suite's cases that can be used."""
    notices: list[str]
    """Why the other cases were left out."""

    @property
    def tools(self) -> dict[str, Tool]:
        """The tools as the starting variant shows them, by written name, without distractors."""
        distractors = {tool.name for tool in self.view.distractors}
        named = ((self.view.written_name(tool.name), tool) for tool in self.view.tools)
        return {name: tool for name, tool in named if name not in distractors}

    @cached_property
    def groups(self) -> dict[str, str]:
        """Maps a case's id to its group of related cases, which a test counts once."""
        return {key.case_id: group for key, group in case_groups(self.experiment).items()}

    def distinct_groups(self, cases: Iterable[Case]) -> list[str]:
        return list(dict.fromkeys(self.groups[case.id] for case in cases))

    def view_with(self, variant: str, changed: Iterable[Tool]) -> View:
        """The starting view with some tools replaced. Names, order and validation stay."""
        new = {tool.name: tool for tool in changed}
        tools = tuple(new.get(tool.name, tool) for tool in self.view.tools)
        return self.view.model_copy(update={"variant": variant, "tools": tools})

    def experiment_for(self, views: Sequence[View], cases: Sequence[Case]) -> Experiment:
        """The experiment that asks `cases` under each of `views`."""
        steps = self.experiment.variants
        return self.experiment.replace(
            suites=(self.suite.model_copy(update={"cases": tuple(cases)}),),
            variants={view.variant: steps.get(view.variant, view.variant) for view in views},
            views=tuple(views),
            floors={},
            fail_on_forbidden=False,
            # A repair never changes `passed`, so it would only cost requests.
            repair=0,
        )

    def first_requests(self) -> list[Request]:
        """The starting wording's requests, used to find a missing API key before any is sent."""
        experiment = self.experiment_for([self.view], self.cases)
        return [first_request(experiment, key) for key in experiment.trial_keys()]

    def max_requests(self, cases: Iterable[Case]) -> int:
        """The most requests that `cases` take under one wording. A trial may take several."""
        return self.experiment.repeats * sum(
            case.max_replies(bool(self.view.search)) for case in cases
        )


def starting_point(experiment: Experiment, command: str) -> StartingPoint:
    """If an eval file has several variants, the first is the starting wording."""
    problems = []
    if len(experiment.suites) != 1:
        problems.append(
            f"{command} works on one suite at a time. Pass a suite file instead of the eval file."
        )
    if len(experiment.models) != 1:
        problems.append(f"{command} works on one model at a time. Choose one with -m.")
    if problems:
        raise InputError(*problems)
    suite, variant = experiment.suites[0], next(iter(experiment.variants))
    shared = [case for case in suite.cases if case.tools is None]
    if not shared:
        raise InputError(
            f"every case of {suite.name} defines its own tools, and {command} needs tools that "
            "the cases share. Move them to the suite's `tools`."
        )
    # This view has all the tools, even if the cases each offer only some of them.
    view = next(v for v in experiment.views if v.variant == variant and v.case_id is None)
    fit = [case for case in shared if case.id not in view.unfit]
    cases = _without_copies(fit, experiment, variant)
    if not cases:
        raise InputError(
            f'no case of {suite.name} expects a call that the tools of the variant "{variant}" '
            "allow. Choose another variant with -v."
        )
    left_out = {
        "with tools of their own": len(suite.cases) - len(shared),
        f'whose expectation does not fit "{variant}"': len(shared) - len(fit),
        "with the same question and expectation as another case": len(fit) - len(cases),
    }
    notices = [
        f"Left out: {plural(count, 'case')} {why}." for why, count in left_out.items() if count
    ]
    return StartingPoint(experiment, suite, experiment.models[0], view, cases, notices)


def _without_copies(cases: Sequence[Case], experiment: Experiment, variant: str) -> list[Case]:
    """An exact copy of a case gets the same replies and the same score, so it adds no evidence."""
    first: dict[tuple[str, str], Case] = {}
    for case in cases:
        request = experiment.fingerprint(CaseKey(experiment.suites[0].name, case.id), variant)
        first.setdefault((request, case.model_copy(update={"id": ""}).fingerprint()), case)
    return list(first.values())
