"""A baseline: how each case did on a good day, and the set-up that it did so under."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from whichtool.comparison.case_identity import identity
from whichtool.comparison.diff_text import PROMPT_PARTS, marked
from whichtool.comparison.text_diff import prompt_changes, prompt_of, setting_changes
from whichtool.comparison.types import Prompt, Span
from whichtool.scoring.rates import group_results, model_versions
from whichtool.types.base import Frozen, Json
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run, Sent
from whichtool.types.suite import Suite
from whichtool.types.tool import Tool, tools_digest
from whichtool.util.text import digest, listed, plural


class ToolPrint(Frozen):
    """Hashes that tell which part of a tool was edited."""

    description: str
    parameters: str


class Prompts(Frozen):
    """What one variant sends as the system message."""

    usual: Prompt = Prompt()
    by_case: dict[str, Prompt] = Field(default_factory=dict)
    """For the cases that are sent something else."""

    def of(self, case_id: str) -> Prompt:
        return self.by_case.get(case_id, self.usual)


class SuiteSetup(Frozen):
    tools: dict[str, ToolPrint]
    """As written, in order."""
    shown: dict[str, dict[str, ToolPrint]] = Field(default_factory=dict)
    """By variant, the tools that it shows, if they are not the tools as written."""
    cases: dict[str, str]
    """By id, the case's fingerprint. In version 1 that covers its system prompt too."""
    own_tools: dict[str, str] = Field(default_factory=dict)
    """A hash for each case that brings its own tools."""
    prompts: dict[str, Prompts] = Field(default_factory=dict)
    """By variant, for those that send any."""


class ModelSetup(Frozen):
    model: str
    endpoint: str | None = None
    params: Json = Field(default_factory=dict)
    versions: tuple[str, ...] = ()
    """What the provider called the model in its replies."""


class Setup(Frozen):
    """Enough of a run to say later what has changed since."""

    models: dict[str, ModelSetup]
    variants: dict[str, str]
    repair: int = 0
    seed: int = 0
    suites: dict[str, SuiteSetup]


class Change(Frozen):
    """One difference between two set-ups."""

    kind: Literal["tools", "prompt", "cases", "settings", "model_version"]
    what: str = ""
    """Such as `description`, `added` or `value`."""
    message: str = ""
    suite: str | None = None
    names: tuple[str, ...] = ()
    """All the tools, cases or settings concerned. The message may name only the first few."""
    model: str | None = None
    """Set when it concerns one model only."""
    variant: str | None = None
    """Set when it concerns one variant only."""
    before: str | None = None
    after: str | None = None
    spans: tuple[Span, ...] = ()
    """The word diff of a prompt."""


def setup_of(run: Run) -> Setup:
    experiment, results = run.experiment, group_results(run.results, lambda trial: trial.model)
    models = {}
    for model in experiment.models:
        sent = run.manifest.sent.get(model.label, Sent())
        models[model.label] = ModelSetup(
            model=model.model,
            endpoint=sent.endpoint,
            params=sent.params,
            versions=model_versions(results.get(model.label, ())),
        )
    return Setup(
        models=models,
        variants=experiment.variants,
        repair=experiment.repair,
        seed=experiment.seed,
        suites={suite.name: _suite_setup(suite, experiment) for suite in experiment.suites},
    )


def _suite_setup(suite: Suite, experiment: Experiment) -> SuiteSetup:
    written = {tool.name: _print(tool) for tool in suite.tools}
    shown = {
        view.variant: {view.written_name(tool.name): _print(tool) for tool in view.tools}
        for view in experiment.views
        if view.suite == suite.name and view.case_id is None
    }
    cases = sorted(suite.cases, key=lambda case: case.id)
    prompts = {}
    for variant in experiment.variants:
        sent = {c.id: prompt_of(experiment.view(suite.name, c.id, variant), c) for c in cases}
        for usual, _ in Counter(sent.values()).most_common(1):
            others = {case_id: prompt for case_id, prompt in sent.items() if prompt != usual}
            prompts[variant] = Prompts(usual=usual, by_case=others)
    return SuiteSetup(
        tools=written,
        shown={name: seen for name, seen in shown.items() if [*seen.items()] != [*written.items()]},
        cases={case.id: identity(experiment, case) for case in cases},
        own_tools={
            case.id: tools_digest(case.tools)[:12] for case in cases if case.tools is not None
        },
        prompts={variant: each for variant, each in prompts.items() if each != Prompts()},
    )


def _print(tool: Tool) -> ToolPrint:
    return ToolPrint(
        description=digest(tool.description)[:12], parameters=digest(tool.parameters)[:12]
    )


def changes(then: Setup, now: Setup, filtered: bool = False) -> list[Change]:
    """With `filtered`, a case that `now` lacks was not selected, rather than removed."""
    return [
        *_tool_changes(then, now),
        *_prompt_changes(then, now),
        *_version_changes(then, now),
        *_setting_changes(then, now),
        *_case_changes(then, now, filtered),
    ]


def _shared(then: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    return [name for name in now if name in then]


def _only(here: Mapping[str, object], there: Mapping[str, object]) -> list[str]:
    return [name for name in here if name not in there]


def _edits(then: dict[str, ToolPrint], now: dict[str, ToolPrint]) -> dict[str, list[str]]:
    """By kind of edit, the tools that had it."""
    both = _shared(then, now)
    moved = zip(both, _shared(now, then), strict=True)
    return {
        "description": [n for n in both if then[n].description != now[n].description],
        "parameters": [n for n in both if then[n].parameters != now[n].parameters],
        "added": _only(now, then),
        "removed": _only(then, now),
        "order": [name for name, was in moved if name != was],
    }


def _tool_changes(then: Setup, now: Setup) -> Iterator[Change]:
    for suite in _shared(then.suites, now.suites):
        old, new = then.suites[suite], now.suites[suite]
        written = _edits(old.tools, new.tools)
        found: dict[tuple[str, str | None], list[str]]
        found = {(what, None): names for what, names in written.items()}
        for variant in _shared(then.variants, now.variants):
            shown = _edits(old.shown.get(variant, old.tools), new.shown.get(variant, new.tools))
            for what, names in shown.items():
                found[what, variant] = [name for name in names if name not in written[what]]
        both = _shared(old.cases, new.cases)
        found["own", None] = [c for c in both if old.own_tools.get(c) != new.own_tools.get(c)]
        for (what, where), names in found.items():
            if names:
                yield Change(kind="tools", what=what, suite=suite, names=(*names,), variant=where)


def _prompt_changes(then: Setup, now: Setup) -> Iterator[Change]:
    """An edit that every variant shows is listed once."""
    variants = _shared(then.variants, now.variants)
    for suite in _shared(then.suites, now.suites):
        old, new = then.suites[suite], now.suites[suite]
        same = [case for case, mark in new.cases.items() if old.cases.get(case) == mark]
        edits = defaultdict(list)
        for variant in variants:
            was, sent = (side.prompts.get(variant, Prompts()) for side in (old, new))
            for edit in prompt_changes((case, was.of(case), sent.of(case)) for case in same):
                edits[edit].append(variant)
        for edit, where in edits.items():
            change = Change(
                kind="prompt", what=edit.part, suite=suite, names=edit.cases, spans=edit.spans
            )
            narrowed = [change.model_copy(update={"variant": variant}) for variant in where]
            yield from [change] if where == variants else narrowed


def _version_changes(then: Setup, now: Setup) -> Iterator[Change]:
    for label in _shared(then.models, now.models):
        old, new = then.models[label].versions, now.models[label].versions
        if old and new and old != new:
            yield Change(kind="model_version", model=label, before=listed(old), after=listed(new))


def _setting_changes(then: Setup, now: Setup) -> Iterator[Change]:
    def values(
        old: Mapping[str, object], new: Mapping[str, object], **where: Any
    ) -> Iterator[Change]:
        for key, was, value in setting_changes(old, new):
            yield Change(
                kind="settings", what="value", names=(key,), before=was, after=value, **where
            )

    for here, there, what in ((now, then, "added"), (then, now, "removed")):
        for name in _only(here.models, there.models):
            yield Change(kind="settings", what=what, model=name)
        for name in _only(here.variants, there.variants):
            yield Change(kind="settings", what=what, variant=name)
    for name in _shared(then.variants, now.variants):
        yield from values({name: then.variants[name]}, {name: now.variants[name]}, variant=name)
    for label in _shared(then.models, now.models):
        models = then.models[label], now.models[label]
        flat = ({"model": m.model, "endpoint": m.endpoint, **m.params} for m in models)
        yield from values(*flat, model=label)
    yield from values(*({"repair": s.repair, "seed": s.seed} for s in (then, now)))


def _case_changes(then: Setup, now: Setup, filtered: bool) -> Iterator[Change]:
    for suite in {**now.suites, **then.suites}:
        old, new = (s.suites[suite].cases if suite in s.suites else {} for s in (then, now))
        groups = {
            "added": _only(new, old),
            "edited": [case for case in _shared(old, new) if old[case] != new[case]],
            "unselected" if filtered else "removed": _only(old, new),
        }
        for what, ids in groups.items():
            if ids:
                yield Change(kind="cases", what=what, suite=suite, names=tuple(ids))


LABELS = {
    "tools": "Tools",
    "prompt": "Prompt",
    "model_version": "Model version",
    "settings": "Settings",
    "cases": "Cases",
}
_FORMS = {
    ("tools", "description"): "{where}description changed: {listed}",
    ("tools", "parameters"): "{where}parameters changed: {listed}",
    ("tools", "added"): "{where}tool added: {listed}",
    ("tools", "removed"): "{where}tool removed: {listed}",
    ("tools", "order"): "{where}order changed: {listed}",
    ("tools", "own"): "{where}own tools changed for: {listed}",
    **{
        ("prompt", part): f"{{where}}{name} changed for {{cases}}: {{diff}}"
        for part, name in PROMPT_PARTS.items()
    },
    ("model_version", ""): "{model}: the provider reports {after}; it was {before}",
    ("settings", "added"): "{subject} is new",
    ("settings", "removed"): "{subject} was not run",
    ("settings", "value"): "{where}{listed} is {after}; it was {before}",
    ("cases", "added"): "{where}{cases} added: {listed}",
    ("cases", "edited"): "{where}{cases} edited: {listed}",
    ("cases", "removed"): "{where}{cases} removed: {listed}",
    ("cases", "unselected"): "{where}{cases} not selected: {listed}",
}


def with_message(change: Change) -> Change:
    model, variant = change.model, change.variant
    if change.suite is not None:
        where = f"{change.suite}, variant {variant}: " if variant else f"{change.suite}: "
    else:
        where = f"{model}: " if model else "variant " if variant else ""
    message = _FORMS[change.kind, change.what].format(
        **dict(change),
        where=where,
        subject=f"model {model}" if model else f"variant {variant}",
        listed=listed(change.names),
        cases=plural(len(change.names), "case"),
        diff=marked(change.spans),
    )
    return change.model_copy(update={"message": message})
