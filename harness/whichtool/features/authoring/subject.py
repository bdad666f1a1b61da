"""What `blame` and `improve` work on: one suite, one model and one starting wording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from whichtool.comparison.case_identity import opening
from whichtool.engine.execute import first_request
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey, Request
from whichtool.types.view import View
from whichtool.util.errors import InputError, did_you_mean
from whichtool.util.text import plural


@dataclass(frozen=True)
class Subject:
    experiment: Experiment
    suite: Suite
    model: Model
    view: View
    cases: list[Case]
    notices: list[str]

    @property
    def tools(self) -> dict[str, Tool]:
        """As shown at the start, by the suite's names, without distractors."""
        added = {tool.name for tool in self.view.distractors}
        named = ((self.view.written_name(tool.name), tool) for tool in self.view.tools)
        return {name: tool for name, tool in named if name not in added}

    @cached_property
    def openings(self) -> dict[str, str]:
        """By case. The branches of a task share theirs, and with it their first reply."""
        suite, variant = self.suite.name, self.view.variant
        return {c.id: opening(self.experiment, CaseKey(suite, c.id), variant) for c in self.cases}

    def distinct(self, cases: Iterable[Case]) -> list[str]:
        """Their openings, each once: a test counts the cases that share one as one."""
        return list(dict.fromkeys(self.openings[case.id] for case in cases))

    def shown_with(self, variant: str, changed: Iterable[Tool]) -> View:
        """The starting view with some tools replaced. Names, order and validity stay."""
        new = {tool.name: tool for tool in changed}
        tools = tuple(new.get(tool.name, tool) for tool in self.view.tools)
        return self.view.model_copy(update={"variant": variant, "tools": tools})

    def trying(self, views: Sequence[View], cases: Sequence[Case]) -> Experiment:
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

    def opening_requests(self) -> list[Request]:
        """Those of the starting wording, for finding a missing key before any is sent."""
        experiment = self.trying([self.view], self.cases)
        return [first_request(experiment, key) for key in experiment.trial_keys()]

    def most_requests(self, cases: Iterable[Case]) -> int:
        """For one wording. A trial may take several."""
        return self.experiment.repeats * sum(
            case.most_replies(bool(self.view.search)) for case in cases
        )


def subject_of(experiment: Experiment, command: str) -> Subject:
    """Of several variants in an eval file, the first is the starting wording."""
    problems = []
    if len(experiment.suites) != 1:
        problems.append(f"{command} works on one suite at a time. Name the suite's own file.")
    if len(experiment.models) != 1:
        problems.append(f"{command} works on one model at a time. Name it with -m.")
    if problems:
        raise InputError(*problems)
    suite, variant = experiment.suites[0], next(iter(experiment.variants))
    shared = [case for case in suite.cases if case.tools is None]
    if not shared:
        raise InputError(
            f"every case of {suite.name} brings its own tools, and {command} needs tools that "
            "the cases share. Move them to the suite's `tools`."
        )
    view = experiment.view(suite.name, shared[0].id, variant)
    fit = [case for case in shared if case.id not in view.unfit]
    # A copy gets the same replies and the same score, so it adds nothing.
    first: dict[tuple[str, str], Case] = {}
    for case in fit:
        request = experiment.fingerprint(CaseKey(suite.name, case.id), variant)
        first.setdefault((request, case.model_copy(update={"id": ""}).fingerprint()), case)
    cases = list(first.values())
    if not cases:
        raise InputError(f'no case of {suite.name} fits the tools of "{variant}". Try another.')
    left_out = {
        "with tools of their own": len(suite.cases) - len(shared),
        f'whose expectation does not fit "{variant}"': len(shared) - len(fit),
        "asking and expecting the same as another": len(fit) - len(cases),
    }
    notices = [f"Left out: {plural(n, 'case')} {why}." for why, n in left_out.items() if n]
    return Subject(experiment, suite, experiment.models[0], view, cases, notices)


def chosen_tools(wanted: Sequence[str], known: Sequence[str]) -> list[str]:
    """The tools that `--tool` names; all of them without it."""
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(*(f'--tool: no tool "{n}". {did_you_mean(n, known)}' for n in unknown))
    return [name for name in known if not wanted or name in wanted]
