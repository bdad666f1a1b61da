"""Building an experiment from a suite or an eval file, and the options that override it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from whichtool.loading.builds import build_working_tree
from whichtool.loading.checks import check_digests, load_checks
from whichtool.loading.commits import EvalOrigin, with_resolved_path
from whichtool.loading.copies import refuse_copies
from whichtool.loading.kinds import file_kind
from whichtool.loading.suites import load_suite, suite_from
from whichtool.loading.tools import SENT_WITHOUT_STRICT, load_tools
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.loading.views import ViewBuilder, check_tool_choice
from whichtool.sources.skills import resolve_source
from whichtool.types.experiment import Experiment
from whichtool.types.files import EvalFile
from whichtool.types.settings import DEFAULT_OPTIONS, Model, ModelOptions, Options
from whichtool.types.suite import Case, Suite
from whichtool.types.view import View
from whichtool.usercode.live import is_live
from whichtool.util.document import Document, Where, read_document
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.files import resolve_from
from whichtool.util.scope import command_scope
from whichtool.util.text import literal

__all__ = ["Source", "file_kind", "ids_matching", "load_experiment", "named_model"]

Source = str | Path | Suite | Sequence[Suite]

MAX_TRIALS = 5_000_000
# An option that is also a key of eval files takes its default from there.
_SHARED_KEYS = (Options.model_fields.keys() & EvalFile.model_fields) - {"models", "variants"}


@dataclass(frozen=True)
class _Setup:
    """The eval file (an empty one for a lone suite), and the options that override it."""

    spec: EvalFile
    doc: Document | None
    given: Options
    """The options as the caller gave them."""
    options: Options
    """The same, with unset options taken from the eval file."""
    diagnostics: Diagnostics

    def from_file(self, key: str) -> bool:
        return self.doc is not None and not getattr(self.given, key, None)

    def base(self, key: str) -> Path:
        return Path(self.doc.file).parent if self.doc and self.from_file(key) else Path()

    def problem(self, where: Where, message: str = "") -> Problem:
        in_file = self.doc and self.from_file(str(where[0]))
        return self.doc.problem(where, message) if self.doc and in_file else Problem(message)


@command_scope()
def load_experiment(
    source: Source,
    options: Options = DEFAULT_OPTIONS,
    gone: Collection[str] = (),
    scored: bool = True,
    named_variants: Mapping[str, str] | None = None,
) -> Experiment:
    """Load and check everything that a run needs, reporting all problems together.

    `gone` names tools that a baseline had, which cases may still expect although they no longer
    exist. The user's checks are loaded only if the experiment will be `scored`.
    `named_variants` gives the steps of further variants that the options may name.
    """
    diagnostics = Diagnostics()
    if isinstance(source, str | Path):
        doc = read_document(source)
        setup = _setup(doc if file_kind(doc) == "eval" else None, options, diagnostics)
        build_working_tree(setup.spec, Path(doc.file), setup.options)
        suites = _suites(doc, setup, gone)
    else:
        setup = _setup(None, options, diagnostics)
        suites = _given_suites(source, options)
    _check_names(suites, setup)
    if not diagnostics.errors:
        suites = _filtered(_only_held_out(suites) if options.held_out == "only" else suites, setup)
    variants, views = _variants(suites, setup, named_variants or {})
    models = _models(setup)
    spec = setup.spec
    python = setup.options.python
    check = load_checks(spec.checks, setup.doc, suites, diagnostics, python) if scored else None
    diagnostics.raise_errors()
    check_tool_choice(views, models)
    if scored:
        refuse_copies(suites, views)

    suites = _with_warnings(suites, diagnostics.warnings, views)
    experiment = Experiment(
        name=spec.name or (Path(setup.doc.file).stem if setup.doc else suites[0].name),
        suites=tuple(suites),
        variants=variants,
        views=tuple(views),
        models=tuple(models),
        repeats=setup.options.repeats or 1,
        repair=setup.options.repair or 0,
        seed=setup.options.seed or 0,
        floors=spec.floors | ({} if options.min_pass is None else {"passed": options.min_pass}),
        fail_on_forbidden=spec.fail_on_forbidden,
        checks=spec.checks,
        check_digests=check_digests(spec.checks, setup.doc, python),
        check=check,
    )
    trials = len(experiment.cases) * len(variants) * max(len(models), 1) * experiment.repeats
    if trials > MAX_TRIALS:
        raise InputError(
            f"this run would have {trials:,} trials, and the limit is {MAX_TRIALS:,}. Use fewer "
            "cases, variants, models or repeats."
        )
    return experiment


def _given_suites(source: Suite | Sequence[Suite], options: Options) -> list[Suite]:
    suites = list(source) if isinstance(source, Sequence) else [source]
    changes_tools = options.tools or options.only or options.exclude
    if changes_tools or not suites or not all(isinstance(suite, Suite) for suite in suites):
        raise InputError(
            "pass a file's path, or one or more `Suite` objects. The options `tools`, `only` and "
            "`exclude` do not apply to a `Suite`, so pass those to `load_suite`."
        )
    if options.held_out != "exclude" and any(s.has_held_out and not s.held_out for s in suites):
        raise InputError(
            "this `Suite` was loaded without its held-out cases. Pass the suite's path instead."
        )
    return suites


def _only_held_out(suites: list[Suite]) -> list[Suite]:
    if not any(suite.held_out for suite in suites):
        raise InputError(
            "no suite has held-out cases. Before you edit the tools, create some with `whichtool "
            "split SUITE --held-out FILE`."
        )
    return [
        suite.model_copy(update={"cases": tuple(case for case in suite.cases if case.held_out)})
        for suite in suites
    ]


def _with_warnings(suites: list[Suite], general: list[Problem], views: list[View]) -> list[Suite]:
    """Attach the warnings that belong to no suite to the first one, so that each is shown once."""
    outdated = [SENT_WITHOUT_STRICT] if any(view.strict for view in views) else []
    updated = []
    for index, suite in enumerate(suites):
        warnings = [*(general if index == 0 else ()), *suite.warnings]
        kept = tuple(warning for warning in warnings if warning not in outdated)
        updated.append(suite.model_copy(update={"warnings": kept}))
    return updated


def _setup(doc: Document | None, options: Options, diagnostics: Diagnostics) -> _Setup:
    spec = EvalFile.model_construct(suites=[])
    if doc:
        parsed = parse_model(
            EvalFile, file_body(diagnostics.add(doc), "suites"), doc, [], diagnostics
        )
        spec = parsed or spec
    unset = (key for key in _SHARED_KEYS if getattr(options, key) in (None, (), []))
    merged = {key: getattr(spec, key) for key in unset if key in spec.model_fields_set}
    merged.pop("concurrency", None)  # a model's own setting takes precedence
    if doc and "/" in (python := merged.get("python") or "").replace("\\", "/"):
        # Not resolved, because a virtual environment's interpreter is a link.
        merged["python"] = Path(doc.file).parent / Path(python).expanduser()
    return _Setup(spec, doc, options, options.model_copy(update=merged), diagnostics)


def _suites(doc: Document, setup: _Setup, gone: Collection[str]) -> list[Suite]:
    options, diagnostics, base = setup.options, setup.diagnostics, setup.base("tools")
    tools = None
    if options.tools:
        with diagnostics.collecting(at=setup.problem(["tools"])):
            tools = load_tools(options.tools, options, base)
        if tools is None:
            diagnostics.raise_errors()
        elif setup.from_file("tools"):
            tools = replace(tools, origin=replace(tools.origin, from_eval_file=True))
    suites = []
    if setup.doc is None:
        with diagnostics.collecting():
            suites.append(suite_from(doc, tools, options, gone))
    for index, path in enumerate(setup.spec.suites):
        with diagnostics.collecting(at=doc.problem(["suites", index], "")):
            suites.append(
                load_suite(resolve_from(Path(doc.file).parent, path), tools, options, gone)
            )
    if tools and not any(map(is_live, options.tools)):
        sources = tuple(resolve_source(base, source) for source in options.tools)
        suites = [suite.model_copy(update={"tool_sources": sources}) for suite in suites]
    return suites


def _check_names(suites: list[Suite], setup: _Setup) -> None:
    names = [suite.name for suite in suites]
    for index, name in enumerate(names):
        if name in names[:index]:
            message = f"two suites are named {literal(name)}. Remove one, or set `name:` in it."
            setup.diagnostics.errors.append(setup.problem(["suites", index], message))


def ids_matching(pattern: str, ids: Collection[str]) -> list[str]:
    """The ids that match a glob pattern. An exact id wins, even if it holds `*` or `[`."""
    return (
        [pattern]
        if pattern in ids
        else [case_id for case_id in ids if fnmatchcase(case_id, pattern)]
    )


def _check_tags(cases: list[Case], setup: _Setup) -> None:
    known = dict.fromkeys(tag for case in cases for tag in case.tags)
    for index, tag in enumerate(setup.options.tags):
        if tag not in known:
            message = f"no case has the tag {literal(tag)}. {did_you_mean(tag, known)}"
            setup.diagnostics.errors.append(setup.problem(["tags", index], message))


def _selected_ids(cases: list[Case], setup: _Setup) -> set[str]:
    known, ids = dict.fromkeys(case.id for case in cases), set[str]()
    for index, pattern in enumerate(setup.options.cases):
        ids.update(matches := ids_matching(pattern, known))
        if not matches:
            message = f"no case has the id {literal(pattern)}. {did_you_mean(pattern, known)}"
            setup.diagnostics.errors.append(setup.problem(["cases", index], message))
    return ids


def _filtered(suites: list[Suite], setup: _Setup) -> list[Suite]:
    """The suites with only the cases that `tags` and `cases` select."""
    cases = [case for suite in suites for case in suite.cases]
    _check_tags(cases, setup)
    tags, ids = set(setup.options.tags), _selected_ids(cases, setup)
    kept = []
    for suite in suites:
        chosen = tuple(
            case
            for case in suite.cases
            if (not tags or tags.intersection(case.tags)) and (not ids or case.id in ids)
        )
        if chosen:
            kept.append(suite.model_copy(update={"cases": chosen}))
    if not kept and not setup.diagnostics.errors:
        message = (
            "none of the cases selected by id has one of the selected tags "
            f"({', '.join(sorted(tags))})."
        )
        setup.diagnostics.errors.append(Problem(f"{message} Change --case or --tag."))
    return kept or suites


def _variants(
    suites: list[Suite], setup: _Setup, named: Mapping[str, str]
) -> tuple[dict[str, str], list[View]]:
    in_file = setup.spec.variants if setup.doc else {}
    names = dict.fromkeys(setup.given.variants or setup.spec.variants)
    variants = {name: named.get(name) or in_file.get(name, name) for name in names}
    origin = EvalOrigin(Path(setup.doc.file), setup.spec, setup.given) if setup.doc else None
    builder, views = ViewBuilder(setup.options, setup.base("distractors"), origin), []
    for name, steps in variants.items():
        base, at = Path(), None
        if setup.doc and name in in_file and name not in named:
            listed = setup.doc.part(["variants"]).data
            key = listed.index(name) if isinstance(listed, list) and name in listed else name
            base, at = Path(setup.doc.file).parent, setup.doc.problem(["variants", key], "")
        for suite in suites:
            with setup.diagnostics.collecting(at):
                views += builder.views(suite, name, steps, base)
    setup.diagnostics.warnings += dict.fromkeys(builder.warnings)
    return variants, views


def named_model(model: str | Model, options: ModelOptions, known: Sequence[Model] = ()) -> Model:
    """Resolve a model given with -m: look it up in `known`, then apply the endpoint options."""
    if isinstance(model, Model):
        return model
    if not model.strip():
        raise InputError("a model's name is empty. Name one, such as -m local/granite-350m.")
    chosen = next((candidate for candidate in known if candidate.label == model), None) or Model(
        model=model.strip()
    )
    if options.api_base:
        # The key that the file names belongs to the file's endpoint.
        chosen = chosen.model_copy(update={"api_base": options.api_base, "api_key_env": None})
    if options.api_key_env:
        chosen = chosen.model_copy(update={"api_key_env": options.api_key_env})
    return chosen


def _models(setup: _Setup) -> list[Model]:
    spec, given = setup.spec, setup.given
    in_file = [
        with_resolved_path(model, Path(setup.doc.file).parent) for model in spec.models if setup.doc
    ]
    models = [named_model(model, given, in_file) for model in given.models] or in_file
    labels = [model.label for model in models]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            message = f"two models are named {literal(label)}. Remove one, or give it a `name`."
            setup.diagnostics.errors.append(setup.problem(["models", index], message))
    return [
        model.model_copy(
            update={
                "concurrency": model.concurrency or spec.concurrency,
                "python": setup.options.python if model.model.startswith("python:") else None,
            }
        )
        for model in models
    ]
