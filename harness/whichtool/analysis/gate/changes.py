"""What a run was set up with, and what differs between two set-ups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from whichtool.text import digest, listed, literal, plural
from whichtool.types.baseline import Change, ModelSetup, Setup, SuiteSetup, ToolPrint
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run, Sent
from whichtool.types.suite import Suite
from whichtool.types.tool import Tool, tools_digest


def setup_of(run: Run) -> Setup:
    experiment = run.experiment
    versions: dict[str, set[str]] = defaultdict(set)
    for trial in (result.trial for result in run.results):
        versions[trial.model].update(r.model_version for r in trial.replies if r.model_version)
    models = {}
    for model in experiment.models:
        sent = run.manifest.sent.get(model.label, Sent())
        models[model.label] = ModelSetup(
            model=model.model,
            endpoint=sent.endpoint,
            params=sent.params,
            versions=tuple(sorted(versions[model.label])),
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
    return SuiteSetup(
        tools=written,
        shown={name: seen for name, seen in shown.items() if [*seen.items()] != [*written.items()]},
        cases={case.id: case.fingerprint() for case in cases},
        own_tools={
            case.id: tools_digest(case.tools)[:12] for case in cases if case.tools is not None
        },
    )


def _print(tool: Tool) -> ToolPrint:
    return ToolPrint(
        description=digest(tool.description)[:12], parameters=digest(tool.parameters)[:12]
    )


def changes(then: Setup, now: Setup, filtered: bool = False) -> list[Change]:
    """With `filtered`, a case that `now` lacks was not selected, rather than removed."""
    return [
        *_tool_changes(then, now),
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
        "description changed": [n for n in both if then[n].description != now[n].description],
        "parameters changed": [n for n in both if then[n].parameters != now[n].parameters],
        "tool added": _only(now, then),
        "tool removed": _only(then, now),
        "order changed": [name for name, was in moved if name != was],
    }


def _tool_changes(then: Setup, now: Setup) -> Iterator[Change]:
    for suite in _shared(then.suites, now.suites):
        old, new = then.suites[suite], now.suites[suite]
        written = _edits(old.tools, new.tools)
        for edit, names in written.items():
            if names:
                yield Change(
                    kind="tools", message=f"{suite}: {edit}: {listed(names)}", names=tuple(names)
                )
        for variant in _shared(then.variants, now.variants):
            shown = _edits(old.shown.get(variant, old.tools), new.shown.get(variant, new.tools))
            for edit, names in shown.items():
                if untold := [name for name in names if name not in written[edit]]:
                    message = f"{suite}, variant {variant}: {edit}: {listed(untold)}"
                    yield Change(
                        kind="tools", message=message, names=tuple(untold), variant=variant
                    )
        both = _shared(old.cases, new.cases)
        if own := [case for case in both if old.own_tools.get(case) != new.own_tools.get(case)]:
            yield Change(
                kind="tools",
                message=f"{suite}: own tools changed for: {listed(own)}",
                names=tuple(own),
            )


def _version_changes(then: Setup, now: Setup) -> Iterator[Change]:
    for label in _shared(then.models, now.models):
        old, new = then.models[label].versions, now.models[label].versions
        if old and new and old != new:
            message = f"{label}: the provider reports {listed(new)}; it was {listed(old)}"
            yield Change(kind="model_version", message=message, model=label)


def _setting_changes(then: Setup, now: Setup) -> Iterator[Change]:
    def differences(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
        for key in {**old, **new}:
            if (was := old.get(key)) != (value := new.get(key)):
                before, after = ("unset" if v is None else literal(v) for v in (was, value))
                yield f"{key} is {after}; it was {before}"

    for here, there, what in ((now, then, "is new"), (then, now, "was not run")):
        for name in _only(here.models, there.models):
            yield Change(kind="settings", message=f"model {name} {what}", model=name)
        for name in _only(here.variants, there.variants):
            yield Change(kind="settings", message=f"variant {name} {what}", variant=name)
    for name in _shared(then.variants, now.variants):
        for text in differences({name: then.variants[name]}, {name: now.variants[name]}):
            yield Change(kind="settings", message=f"variant {text}", variant=name)
    for label in _shared(then.models, now.models):
        models = then.models[label], now.models[label]
        flat = ({"model": m.model, "endpoint": m.endpoint, **m.params} for m in models)
        for text in differences(*flat):
            yield Change(kind="settings", message=f"{label}: {text}", model=label)
    for text in differences(*({"repair": s.repair, "seed": s.seed} for s in (then, now))):
        yield Change(kind="settings", message=text)


def _case_changes(then: Setup, now: Setup, filtered: bool) -> Iterator[Change]:
    for suite in {**now.suites, **then.suites}:
        old, new = (s.suites[suite].cases if suite in s.suites else {} for s in (then, now))
        groups = {
            "added": _only(new, old),
            "edited": [case for case in _shared(old, new) if old[case] != new[case]],
            "not selected" if filtered else "removed": _only(old, new),
        }
        for what, ids in groups.items():
            if ids:
                message = f"{suite}: {plural(len(ids), 'case')} {what}: {listed(ids)}"
                yield Change(kind="cases", message=message, names=tuple(ids))
