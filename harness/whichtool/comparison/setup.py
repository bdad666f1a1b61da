"""The setup of a run (its tools, prompts, cases and settings), and what changed between two.

A baseline stores a `Setup`, so its field names are a stored format. The gate and `history` both
list the changes between two setups.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from whichtool.comparison.case_identity import case_identity
from whichtool.comparison.text_diff import prompt_changes, prompt_of, setting_changes
from whichtool.comparison.types import Prompt, Span
from whichtool.comparison.wording import PROMPT_PARTS, marked_diff
from whichtool.scoring.rates import group_results, model_versions
from whichtool.types.base import Frozen, Json
from whichtool.types.experiment import Experiment
from whichtool.types.run import Endpoint, Run, SentParams
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, tools_digest
from whichtool.util.text import digest, listed, plural


class ToolHashes(Frozen):
    """Hashes that tell which part of a tool was edited."""

    description: str
    parameters: str


class Prompts(Frozen):
    """What one variant sends as the system message."""

    usual: Prompt = Prompt()
    by_case: dict[str, Prompt] = Field(default_factory=dict)
    """The prompts of the cases that are not sent the usual one."""

    def for_case(self, case_id: str) -> Prompt:
        return self.by_case.get(case_id, self.usual)


class SuiteSetup(Frozen):
    tools: dict[str, ToolHashes]
    """The tools as the suite defines them, in order."""
    shown: dict[str, dict[str, ToolHashes]] = Field(default_factory=dict)
    """By variant, the tools that it shows, if they are not the tools as written."""
    cases: dict[str, str]
    """By id, the case's fingerprint. In version 1 that covers its system prompt too."""
    own_tools: dict[str, str] = Field(default_factory=dict)
    """A hash for each case that brings its own tools, or offers only some of the suite's."""
    prompts: dict[str, Prompts] = Field(default_factory=dict)
    """The prompts of each variant that sends any."""


class ModelSetup(Frozen):
    model: str
    endpoint: Endpoint | None = None
    params: Json = Field(default_factory=dict)
    versions: tuple[str, ...] = ()
    """What the provider called the model in its replies."""
    machine: str | None = None
    """For an in-process model, the kind of machine that it ran on."""


class Setup(Frozen):
    """The facts about a run that are needed to tell later what has changed."""

    models: dict[str, ModelSetup]
    variants: dict[str, str]
    repair: int = 0
    seed: int = 0
    suites: dict[str, SuiteSetup]


class Change(Frozen):
    """One difference between two setups."""

    kind: Literal["tools", "prompt", "cases", "settings", "model_version"]
    what: str = ""
    """The kind of edit, such as `description`, `added` or `value`."""
    message: str = ""
    suite: str | None = None
    names: tuple[str, ...] = ()
    """All the tools, cases or settings concerned. The message may name only the first few."""
    model: str | None = None
    """Set when the change concerns one model only."""
    variant: str | None = None
    """Set when the change concerns one variant only."""
    before: str | None = None
    after: str | None = None
    spans: tuple[Span, ...] = ()
    """The word diff of a prompt."""


def setup_of(run: Run, machine: str | None = None) -> Setup:
    experiment, results = run.experiment, group_results(run.results, lambda trial: trial.model)
    models = {}
    for model in experiment.models:
        sent = run.manifest.sent.get(model.label, SentParams())
        models[model.label] = ModelSetup(
            model=model.model,
            endpoint=sent.endpoint,
            params=sent.params,
            versions=model_versions(results.get(model.label, ())),
            machine=machine if sent.in_process else None,
        )
    return Setup(
        models=models,
        variants=experiment.variants,
        repair=experiment.repair,
        seed=experiment.seed,
        suites={suite.name: _suite_setup(suite, experiment) for suite in experiment.suites},
    )


def _suite_setup(suite: Suite, experiment: Experiment) -> SuiteSetup:
    written = {tool.name: tool_hashes(tool) for tool in suite.tools}
    shown = {
        view.variant: {view.written_name(tool.name): tool_hashes(tool) for tool in view.tools}
        for view in experiment.views
        if view.suite == suite.name and view.case_id is None
    }
    cases = sorted(suite.cases, key=lambda case: case.id)
    prompts = {
        variant: _prompts_sent(experiment, suite.name, cases, variant)
        for variant in experiment.variants
    }
    return SuiteSetup(
        tools=written,
        # Lists are compared in place of dicts, because the order of the tools counts.
        shown={
            variant: tools
            for variant, tools in shown.items()
            if list(tools.items()) != list(written.items())
        },
        cases={case.id: case_identity(experiment, case) for case in cases},
        own_tools={
            case.id: (digest(case.offer) if case.tools is None else tools_digest(case.tools))[:12]
            for case in cases
            if case.tools is not None or case.offer is not None
        },
        prompts={variant: sent for variant, sent in prompts.items() if sent != Prompts()},
    )


def _prompts_sent(experiment: Experiment, suite: str, cases: list[Case], variant: str) -> Prompts:
    sent = {case.id: prompt_of(experiment.view(suite, case.id, variant), case) for case in cases}
    if not sent:
        return Prompts()
    [(usual, _)] = Counter(sent.values()).most_common(1)
    others = {case_id: prompt for case_id, prompt in sent.items() if prompt != usual}
    return Prompts(usual=usual, by_case=others)


def tool_hashes(tool: Tool) -> ToolHashes:
    return ToolHashes(
        description=digest(tool.description)[:12], parameters=digest(tool.parameters)[:12]
    )


def setup_changes(then: Setup, now: Setup, filtered: bool = False) -> list[Change]:
    """List the changes. With `filtered`, a case that `now` lacks is unselected, not removed."""
    return [
        *_tool_changes(then, now),
        *_prompt_changes(then, now),
        *_version_changes(then, now),
        *_setting_changes(then, now),
        *_case_changes(then, now, filtered),
    ]


def _names_in_both(then: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    return [name for name in now if name in then]


def _names_only_in(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    return [name for name in first if name not in second]


def _tool_edits(then: dict[str, ToolHashes], now: dict[str, ToolHashes]) -> dict[str, list[str]]:
    """Map each kind of edit to the names of the tools that had it."""
    both = _names_in_both(then, now)
    positions = zip(both, _names_in_both(now, then), strict=True)
    return {
        "description": [name for name in both if then[name].description != now[name].description],
        "parameters": [name for name in both if then[name].parameters != now[name].parameters],
        "added": _names_only_in(now, then),
        "removed": _names_only_in(then, now),
        "order": [name for name, old_name in positions if name != old_name],
    }


def _tool_changes(then: Setup, now: Setup) -> Iterator[Change]:
    """An edit is listed under a variant only if the tools as written do not have it."""
    for suite in _names_in_both(then.suites, now.suites):
        old, new = then.suites[suite], now.suites[suite]
        written = _tool_edits(old.tools, new.tools)
        edits: dict[tuple[str, str | None], list[str]]
        edits = {(what, None): names for what, names in written.items()}
        for variant in _names_in_both(then.variants, now.variants):
            old_shown, new_shown = (side.shown.get(variant, side.tools) for side in (old, new))
            for what, names in _tool_edits(old_shown, new_shown).items():
                edits[what, variant] = [name for name in names if name not in written[what]]
        edits["own", None] = [
            case_id
            for case_id in _names_in_both(old.cases, new.cases)
            if old.own_tools.get(case_id) != new.own_tools.get(case_id)
        ]
        for (what, where), names in edits.items():
            if names:
                yield Change(kind="tools", what=what, suite=suite, names=(*names,), variant=where)


def _prompt_changes(then: Setup, now: Setup) -> Iterator[Change]:
    """An edit that every variant has is listed once, without a variant."""
    variants = _names_in_both(then.variants, now.variants)
    for suite in _names_in_both(then.suites, now.suites):
        old, new = then.suites[suite], now.suites[suite]
        unedited = [case for case in new.cases if old.cases.get(case) == new.cases[case]]
        variants_by_edit = defaultdict(list)
        for variant in variants:
            before, after = (side.prompts.get(variant, Prompts()) for side in (old, new))
            prompts = ((case, before.for_case(case), after.for_case(case)) for case in unedited)
            for edit in prompt_changes(prompts):
                variants_by_edit[edit].append(variant)
        for edit, affected in variants_by_edit.items():
            change = Change(
                kind="prompt", what=edit.part, suite=suite, names=edit.cases, spans=edit.spans
            )
            if affected == variants:
                yield change
            else:
                yield from (change.model_copy(update={"variant": name}) for name in affected)


def _version_changes(then: Setup, now: Setup) -> Iterator[Change]:
    for label in _names_in_both(then.models, now.models):
        old, new = then.models[label].versions, now.models[label].versions
        if old and new and old != new:
            yield Change(kind="model_version", model=label, before=listed(old), after=listed(new))


def _setting_changes(then: Setup, now: Setup) -> Iterator[Change]:
    def value_changes(
        old: Mapping[str, object], new: Mapping[str, object], **where: Any
    ) -> Iterator[Change]:
        for key, was, value in setting_changes(old, new):
            yield Change(
                kind="settings", what="value", names=(key,), before=was, after=value, **where
            )

    for first, second, what in ((now, then, "added"), (then, now, "removed")):
        for name in _names_only_in(first.models, second.models):
            yield Change(kind="settings", what=what, model=name)
        for name in _names_only_in(first.variants, second.variants):
            yield Change(kind="settings", what=what, variant=name)
    for name in _names_in_both(then.variants, now.variants):
        yield from value_changes(
            {name: then.variants[name]}, {name: now.variants[name]}, variant=name
        )
    for label in _names_in_both(then.models, now.models):
        models = then.models[label], now.models[label]
        settings = (
            {"model": model.model, "endpoint": model.endpoint, **model.params} for model in models
        )
        yield from value_changes(*settings, model=label)
        old, new = (model.machine for model in models)
        if new and old != new:
            before = old or "not recorded"
            yield Change(kind="settings", what="machine", model=label, before=before, after=new)
    yield from value_changes(*({"repair": side.repair, "seed": side.seed} for side in (then, now)))


def _case_changes(then: Setup, now: Setup, filtered: bool) -> Iterator[Change]:
    for suite in {**now.suites, **then.suites}:
        old, new = (
            side.suites[suite].cases if suite in side.suites else {} for side in (then, now)
        )
        groups = {
            "added": _names_only_in(new, old),
            "edited": [case for case in _names_in_both(old, new) if old[case] != new[case]],
            "unselected" if filtered else "removed": _names_only_in(old, new),
        }
        for what, ids in groups.items():
            if ids:
                yield Change(kind="cases", what=what, suite=suite, names=tuple(ids))


CHANGE_LABELS = {
    "tools": "Tools",
    "prompt": "Prompt",
    "model_version": "Model version",
    "settings": "Settings",
    "cases": "Cases",
}
_MESSAGE_TEMPLATES = {
    ("tools", "description"): "The description changed for {listed}{where}",
    ("tools", "parameters"): "The parameters changed for {listed}{where}",
    ("tools", "added"): "Added {tools}{where}: {listed}",
    ("tools", "removed"): "Removed {tools}{where}: {listed}",
    ("tools", "renamed"): "The tool {before} was renamed to {after}{where}",
    ("tools", "order"): "The order of the tools changed{where}: {listed}",
    ("tools", "own"): "The tools offered to {cases} changed{where}: {listed}",
    **{
        ("prompt", part): f"The {name} changed for {{cases}}{{where}}: {{diff}}"
        for part, name in PROMPT_PARTS.items()
    },
    ("model_version", ""): "The version of {model} changed from {before} to {after}",
    ("settings", "machine"): "The machine that runs {model} is {after}; it was {before}",
    ("settings", "added"): "The {subject} is new",
    ("settings", "removed"): "The {subject} was not run",
    ("settings", "value"): "{setting} is {after}; it was {before}",
    ("cases", "added"): "Added {cases}{where}: {listed}",
    ("cases", "edited"): "Edited {cases}{where}: {listed}",
    ("cases", "removed"): "Removed {cases}{where}: {listed}",
    ("cases", "unselected"): "Did not select {cases}{where}: {listed}",
}


def with_message(change: Change) -> Change:
    """Return the change with its `message` filled in."""
    model, variant, names = change.model, change.variant, listed(change.names)
    setting = f"The {names} of {model}" if model else f"The setting {names}"
    message = _MESSAGE_TEMPLATES[change.kind, change.what].format(
        **dict(change),
        where=f" in the suite {change.suite}" + (f", variant {variant}" if variant else ""),
        subject=f"model {model}" if model else f"variant {variant}",
        setting=f"The variant {variant}" if variant else setting,
        listed=names,
        cases=plural(len(change.names), "case"),
        tools=plural(len(change.names), "tool"),
        diff=marked_diff(change.spans),
    )
    return change.model_copy(update={"message": message})
