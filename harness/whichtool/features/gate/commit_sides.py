"""Loading the two sides of `gate --before git:REF`, and finding what differs between them.

Both sides have today's cases, and the same names for their variants and models, so a trial has one
key on both. The side before has the commit's tools, prompts and models. The commit's own cases are
read only to tell which cases were added, edited or removed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from whichtool.command.plan import RunPlan, plan_run
from whichtool.comparison.arm import may_answer_differently
from whichtool.comparison.case_identity import case_identity
from whichtool.comparison.gate_result import CaseEdit
from whichtool.comparison.setup import Change
from whichtool.comparison.text_diff import prompt_changes, prompt_of, setting_changes, tool_changes
from whichtool.comparison.types import ToolChange
from whichtool.features.gate.coverage import current_case_ids
from whichtool.features.gate.tool_checks import ToolsThen, tools_gone_from_suites
from whichtool.features.gate.verdict import Reference
from whichtool.loading.commits import is_in_commit, parse_eval
from whichtool.loading.experiments import Source, file_kind, ids_matching
from whichtool.loading.git import read_at_commit, resolve_commit, working_tree_root
from whichtool.loading.held_out import with_held_out_cases
from whichtool.loading.renames import find_renames, renamed_case
from whichtool.loading.suites import suite_from
from whichtool.scoring.matchers import nested_values
from whichtool.types.experiment import Experiment
from whichtool.types.files import EvalFile
from whichtool.types.settings import Model, Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, Toolset
from whichtool.types.trial import CaseInCell, CaseKey, TrialKey
from whichtool.types.view import View
from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError
from whichtool.util.files import resolve_from
from whichtool.util.text import literal


@dataclass(frozen=True)
class CommitSides:
    before: Experiment
    after: Experiment
    reached: Collection[CaseInCell]
    """The cases that the two sides may answer differently."""
    compared: Collection[CaseInCell]
    """Those of them that the commit's tools can express. They are asked on both sides."""
    edits: Mapping[CaseKey, CaseEdit]
    to_ask: Collection[CaseKey]
    """The cases that today's side is asked."""
    reference: Reference

    def trials_before(self) -> list[TrialKey]:
        return [key for key in self.after.trial_keys() if key.case_in_cell in self.compared]


@dataclass(frozen=True)
class _Files:
    """The user's files: the eval file today and at the commit, and the commit's suites."""

    folder: Path
    spec: EvalFile | None
    spec_then: EvalFile | None
    suites_then: dict[Path, Document]
    read_then: Callable[[Path], Document]


def load_sides(source: Source, before: str, options: Options) -> CommitSides:
    ref = before.removeprefix("git:").strip()
    if not before.startswith("git:") or not ref:
        raise InputError(
            f"--before takes a commit, such as git:main, not {literal(before)}. To judge one "
            "variant against another, use `whichtool compare`."
        )
    files = _read_files(source, ref)
    names = options.variants or (files.spec.variants if files.spec else ["original"])
    variants = {name: _variant_at_commit(name, ref, files) for name in names}
    both = _plan_both_sides(source, variants, options, files).experiment
    after = _side(both, {name: name for name in variants}, both.models)
    models_then = both.models if options.models else _models_at_commit(both.models, files)
    then = _side(both, variants, models_then)
    keys = dict.fromkeys(key.case_in_cell for key in after.trial_keys())
    reached = {key for key in keys if _is_reached(then, after, key)}
    compared = {key for key in reached if key.case_id not in then.view_for(key).unfit}
    cases_then = _cases_at_commit(then, files, options)
    edits = _case_edits(after, cases_then)
    to_ask = {key.case for key in reached} | edits.keys()
    if to_ask and (after.floors or after.fail_on_forbidden):  # they apply to all the cases
        to_ask = set(after.cases)
    view_pairs = _view_pairs(then, after, reached)
    reference = Reference(
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        commit=resolve_commit(files.folder, ref) or resolve_commit(Path(), ref),
        repeats=after.repeats,
        tools=_tool_names(view for view in then.views if variants[view.variant] != view.variant),
        renamed=_renamed_tools(view_pairs),
        changes=[
            *_order_changes(view_pairs),
            *_prompt_changes(then, after, compared),
            *_setting_changes(then, after, variants),
            *_case_changes(edits, cases_then.keys() - after.cases.keys()),
        ],
        expected={key: case.expected_tools() for key, case in cases_then.items()},
        before=f"git:{ref}",
        tool_changes=_tool_changes(view_pairs),
        not_asked=len(after.cases) - len(to_ask),
        whole=after,
    )
    return CommitSides(then, after, reached, compared, edits, to_ask, reference)


def _read_files(source: Source, ref: str) -> _Files:
    spec = spec_then = None
    if isinstance(source, str | Path):
        paths, folder = [Path(source)], Path(source).parent
        if file_kind(doc := read_document(source)) == "eval":
            spec = parse_eval(doc)
            if is_in_commit(ref, Path(source)):
                spec_then = parse_eval(read_at_commit(ref, Path(source)))
            names = (*spec.suites, *(spec_then.suites if spec_then else ()))
            paths = [resolve_from(folder, name) for name in names]
    else:
        suites = [source] if isinstance(source, Suite) else source
        paths = [Path(suite.path) for suite in suites if suite.path]
        folder = paths[0].parent if paths else Path()
    docs = {path.resolve(): read_at_commit(ref, path) for path in paths if is_in_commit(ref, path)}
    return _Files(folder, spec, spec_then, docs, partial(read_at_commit, ref))


def _variant_at_commit(name: str, ref: str, files: _Files) -> str:
    """A variant that is newer than the commit, or is itself a commit, is its own side before."""
    today = files.spec.variants if files.spec else {}
    steps = today.get(name, name)
    if steps.startswith("git:"):
        return name
    if files.spec_then and name in files.spec_then.variants:
        steps = name
    elif files.spec_then and name in today and steps != "original":
        return name
    return f"git:{ref}" if steps == "original" else f"git:{ref}+{steps}"


def _plan_both_sides(
    source: Source, variants: Mapping[str, str], options: Options, files: _Files
) -> RunPlan:
    """A case may expect a tool that was removed since. That is a regression, not bad input.

    The commit's tools are known only after loading, so a second try accepts any name that the
    commit's suites hold, and then checks that the missing tools did exist.
    """
    names = tuple(dict.fromkeys([*variants, *variants.values()]))
    options = options.model_copy(update={"variants": names})
    try:
        return plan_run(source, options)
    except InputError:
        with suppress(InputError):
            docs = files.suites_then.values()
            plan = plan_run(source, options, {n for doc in docs for n in _strings_in(doc, files)})
            existed = {n for names in _tool_names(plan.experiment.views).values() for n in names}
            if all(map(existed.issuperset, tools_gone_from_suites(plan.experiment).values())):
                return plan
        raise


def _strings_in(doc: Document, files: _Files) -> set[str]:
    """The keys and string values of a suite at the commit, which include its tools' names."""
    values = list(nested_values(with_held_out_cases(doc, files.read_then).data))
    keys = (key for value in values if isinstance(value, dict) for key in value)
    return {text for text in (*values, *keys) if isinstance(text, str) and text}


def _side(both: Experiment, variants: Mapping[str, str], models: Sequence[Model]) -> Experiment:
    """The experiment in which each key of `variants` shows what its value shows in `both`."""
    views = (
        view.model_copy(update={"variant": name})
        for name, source in variants.items()
        for view in both.views
        if view.variant == source
    )
    steps = {name: both.variants[source] for name, source in variants.items()}
    return both.replace(variants=steps, views=tuple(views), models=tuple(models))


def _models_at_commit(models: Sequence[Model], files: _Files) -> list[Model]:
    """Models are matched by name. If one model has replaced one other, those two are matched."""
    earlier = {model.label: model for model in files.spec_then.models} if files.spec_then else {}
    labels = {model.label for model in models}
    added, removed = labels - earlier.keys(), earlier.keys() - labels
    if len(added) == len(removed) == 1:
        earlier[added.pop()] = earlier[removed.pop()]

    def at_commit(model: Model) -> Model:
        old = earlier.get(model.label, model)
        if old.model == model.model or "python:" in (old.model[:7], model.model[:7]):
            # Today's endpoint and key are kept, and the views take a function from the commit.
            return model.model_copy(update={"params": old.params})
        return old.model_copy(update={"name": model.label})

    return [at_commit(model) for model in models]


def _is_reached(before: Experiment, after: Experiment, key: CaseInCell) -> bool:
    """Like `arm.is_reached`, but before any request, so a hidden tool counts even if not found.

    A `python:` model is always asked, even under a variant that the commit lacks, because floors
    must see a change in its code.
    """
    old, new = (side.model_for_variant(key.model, key.variant) for side in (before, after))
    requests = {side.fingerprint(key.case, key.variant) for side in (before, after)}
    return new.model.startswith("python:") or may_answer_differently(old, new) or len(requests) > 1


def _tool_names(views: Iterable[View]) -> ToolsThen:
    names: dict[tuple[str, str], set[str]] = defaultdict(set)
    for view in views:
        names[view.suite, view.variant].update(tool.name for tool in view.version or ())
    return names


def _cases_at_commit(before: Experiment, files: _Files, options: Options) -> dict[CaseKey, Case]:
    """The cases that this command would have selected at the commit, under their ids of today."""
    today = {Path(suite.path).resolve(): suite for suite in before.suites if suite.path}
    spec = files.spec_then or files.spec
    tags = {*(options.tags or (spec.tags if spec else ()))}
    patterns = options.cases or (spec.cases if spec else ())
    cases = {}
    for path, doc in files.suites_then.items():
        suite = today.get(path)
        views = [view for view in before.views if view.commit and view.case_id is None]
        tools = next((v.version for v in views if not suite or v.suite == suite.name), None)
        toolset = Toolset(tools or (), {}, {}, named=bool(options.tools or (spec and spec.tools)))
        with suppress(InputError):  # The cases of a suite that was invalid then are all new.
            reading = Options(held_out=options.held_out)
            old = suite_from(doc, toolset, reading, _strings_in(doc, files), files.read_then).cases
            old = _with_todays_tool_names(old, tools or (), suite.cases if suite else ())
            identities = {case.id: case_identity(before, case) for case in old}
            ids = current_case_ids(before, suite, identities) if suite else {}
            chosen = {name for pattern in patterns for name in ids_matching(pattern, identities)}
            for case in old:
                if (not tags or tags & {*case.tags}) and (not patterns or case.id in chosen):
                    key = CaseKey(suite.name if suite else path.stem, ids.get(case.id, case.id))
                    cases[key] = case.model_copy(update={"id": key.case_id})
    return cases


def _with_todays_tool_names(
    old: Sequence[Case], tools: Sequence[Tool], today: Sequence[Case]
) -> tuple[Case, ...]:
    """`tools` are the commit's, among which a renamed tool already has its name of today."""
    named_then = {name for case in old for name in case.expected_tools()}
    by_id = {case.id: case for case in today}
    same_cases = [
        (case.expected_tools(), by_id[case.id].expected_tools()) for case in old if case.id in by_id
    ]
    renames = find_renames((Tool(name=name) for name in named_then), tools, same_cases)
    return tuple(renamed_case(case, renames) for case in old)


def _case_edits(after: Experiment, cases_then: Mapping[CaseKey, Case]) -> dict[CaseKey, CaseEdit]:
    """A suite that is kept outside git has no earlier version, and so no edits."""
    in_git = {s.name for s in after.suites if s.path and working_tree_root([Path(s.path).parent])}
    return {
        key: "edited" if key in cases_then else "new"
        for key, case in after.cases.items()
        if key.suite in in_git
        and (key not in cases_then or cases_then[key].fingerprint() != case.fingerprint())
    }


def _view_pairs(
    before: Experiment, after: Experiment, reached: Collection[CaseInCell]
) -> list[tuple[View, View]]:
    """The distinct pairs of views that reached cases are shown, and each suite's whole pair."""
    keys = (key for key in after.trial_keys() if key.case_in_cell in reached)
    shared = {(view.suite, view.variant): view for view in before.views if view.case_id is None}
    pairs = [(before.view_for(key), after.view_for(key)) for key in keys] + [
        (shared[view.suite, view.variant], view)
        for view in after.views
        if view.case_id is None and (view.suite, view.variant) in shared
    ]
    return list({(id(old), id(new)): (old, new) for old, new in pairs}.values())


def _renamed_tools(view_pairs: Sequence[tuple[View, View]]) -> list[str]:
    """The tools that the commit's side shows under a name that today's side no longer has."""
    return [
        written
        for old, new in view_pairs
        for shown, written in old.names.items()
        if all(tool.name != shown for tool in new.tools)
    ]


def _tool_changes(view_pairs: Sequence[tuple[View, View]]) -> list[ToolChange]:
    return list(dict.fromkeys(change for pair in view_pairs for change in tool_changes(*pair)))


def _order_changes(view_pairs: Sequence[tuple[View, View]]) -> Iterator[Change]:
    moved: dict[str, dict[str, None]] = defaultdict(dict)
    for pair in view_pairs:
        old, new = ([view.written_name(tool.name) for tool in view.tools] for view in pair)
        kept = zip((n for n in old if n in new), (n for n in new if n in old), strict=True)
        moved[pair[1].suite] |= dict.fromkeys(now for was, now in kept if was != now)
    for suite, names in moved.items():
        if names:
            yield Change(kind="tools", what="order", suite=suite, names=tuple(names))


def _prompt_changes(
    before: Experiment, after: Experiment, compared: Collection[CaseInCell]
) -> Iterator[Change]:
    for suite in after.suites:
        sent = dict.fromkeys(
            (case.id, prompt_of(before.view_for(key), case), prompt_of(after.view_for(key), case))
            for key in sorted(compared)
            if key.suite == suite.name and (case := after.cases[key.case])
        )
        for edit in prompt_changes(sent):
            names = tuple(dict.fromkeys(edit.cases))
            yield Change(
                kind="prompt", what=edit.part, suite=suite.name, names=names, spans=edit.spans
            )


def _setting_changes(
    before: Experiment, after: Experiment, variants: Mapping[str, str]
) -> Iterator[Change]:
    for name, at_commit in variants.items():
        if name == at_commit and not after.variants[name].startswith("git:"):
            yield Change(kind="settings", what="added", variant=name)
    for label in (model.label for model in after.models):
        differences: dict[tuple[str, str, str], None] = {}
        for variant in variants:
            models = (side.model_for_variant(label, variant) for side in (before, after))
            settings = ({"model": model.model, **model.params} for model in models)
            differences |= dict.fromkeys(setting_changes(*settings))
        for key, was, now in differences:
            yield Change(
                kind="settings", what="value", names=(key,), before=was, after=now, model=label
            )


def _case_changes(
    edits: Mapping[CaseKey, CaseEdit], removed: Collection[CaseKey]
) -> Iterator[Change]:
    ids: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, edit in edits.items():
        ids[key.suite, "added" if edit == "new" else edit].append(key.case_id)
    for key in sorted(removed):
        ids[key.suite, "removed"].append(key.case_id)
    for (suite, what), names in ids.items():
        yield Change(kind="cases", what=what, suite=suite, names=tuple(names))
