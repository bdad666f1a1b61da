"""From a suite or an eval file, and the options, to the experiment that they describe."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from whichtool.loading.checks import check_digests, load_checks
from whichtool.loading.kinds import file_kind
from whichtool.loading.shape import Diagnostics, file_body, fit
from whichtool.loading.suites import load_suite, suite_from
from whichtool.loading.tools import SENT_WITHOUT_STRICT, load_tools
from whichtool.loading.views import ViewBuilder, check_tool_choice
from whichtool.types.experiment import Experiment
from whichtool.types.files import EvalFile
from whichtool.types.settings import DEFAULT_OPTIONS, Endpoint, Model, Options
from whichtool.types.suite import Suite
from whichtool.types.view import View
from whichtool.usercode.live import is_live, place_and_name
from whichtool.util.document import Document, Where, read_document
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.reading import resolve_from
from whichtool.util.text import literal

__all__ = ["Source", "file_kind", "ids_matching", "load_experiment", "named_model"]

Source = str | Path | Suite | Sequence[Suite]

MAX_TRIALS = 5_000_000
# An option that is also a key of eval files takes its default from there.
_SHARED_KEYS = (Options.model_fields.keys() & EvalFile.model_fields) - {"models", "variants"}


@dataclass(frozen=True)
class _Setup:
    """An eval file, real or empty, with the options laid over it."""

    spec: EvalFile
    doc: Document | None
    given: Options
    options: Options
    found: Diagnostics

    def from_file(self, key: str) -> bool:
        return self.doc is not None and not getattr(self.given, key, None)

    def base(self, key: str) -> Path:
        return Path(self.doc.file).parent if self.doc and self.from_file(key) else Path()

    def problem(self, where: Where, message: str = "") -> Problem:
        in_file = self.doc and self.from_file(str(where[0]))
        return self.doc.problem(where, message) if self.doc and in_file else Problem(message)


def load_experiment(
    source: Source,
    options: Options = DEFAULT_OPTIONS,
    gone: Collection[str] = (),
    scored: bool = True,
) -> Experiment:
    """`gone` are tools that a baseline had: a case may expect one that is no longer there.

    Unless the experiment will be `scored`, the user's checks are not loaded.
    """
    found = Diagnostics()
    doc = read_document(source) if isinstance(source, str | Path) else None
    setup = _setup(doc if doc and file_kind(doc) == "eval" else None, options, found)
    if doc:
        suites = _suites(doc, setup, gone)
    else:
        given = source if isinstance(source, Sequence) else [source]
        suites = [each for each in given if isinstance(each, Suite)]
        if options.tools or options.only or options.exclude or not 0 < len(suites) == len(given):
            raise InputError("Give a file or loaded suites. Pass other tools to `load_suite`.")
    _check_names(suites, setup)
    suites = _filtered(suites, setup) if not found.errors else suites
    variants, views = _variants(suites, setup)
    models = _models(setup)
    check = load_checks(setup.spec.checks, setup.doc, suites, found) if scored else None
    found.raise_errors()
    check_tool_choice(views, models)

    spec = setup.spec
    for index, suite in enumerate(suites):
        warnings = [*(found.warnings if index == 0 else ()), *suite.warnings]
        if any(view.strict for view in views):
            warnings = [each for each in warnings if each != SENT_WITHOUT_STRICT]
        suites[index] = suite.model_copy(update={"warnings": tuple(warnings)})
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
        check_digests=check_digests(spec.checks, setup.doc),
        check=check,
    )
    trials = len(experiment.cases) * len(variants) * max(len(models), 1) * experiment.repeats
    if trials > MAX_TRIALS:
        raise InputError(
            f"{trials:,} trials are more than the limit of {MAX_TRIALS:,}. Ask for fewer."
        )
    return experiment


def _setup(doc: Document | None, options: Options, found: Diagnostics) -> _Setup:
    spec = EvalFile.model_construct(suites=[])
    if doc:
        fitted = fit(EvalFile, file_body(found.add(doc), "suites"), doc, [], found)
        spec = fitted or spec
    unset = (key for key in _SHARED_KEYS if getattr(options, key) in (None, (), []))
    merged = {key: getattr(spec, key) for key in unset if key in spec.model_fields_set}
    merged.pop("concurrency", None)  # a model's own comes before the file's
    return _Setup(spec, doc, options, options.model_copy(update=merged), found)


def _suites(doc: Document, setup: _Setup, gone: Collection[str]) -> list[Suite]:
    options, found, base = setup.options, setup.found, setup.base("tools")
    tools = None
    if options.tools:
        with found.collecting(at=setup.problem(["tools"])):
            tools = load_tools(options.tools, options, base)
        if tools is None:
            found.raise_errors()
        elif setup.from_file("tools"):
            tools = replace(tools, origin=replace(tools.origin, named_in=doc.file))
    suites = []
    if setup.doc is None:
        with found.collecting():
            suites.append(suite_from(doc, tools, options, gone))
    for index, path in enumerate(setup.spec.suites):
        with found.collecting(at=doc.problem(["suites", index], "")):
            suites.append(
                load_suite(resolve_from(Path(doc.file).parent, path), tools, options, gone)
            )
    if tools and not any(map(is_live, options.tools)):
        sources = tuple(str(resolve_from(base, source)) for source in options.tools)
        suites = [suite.model_copy(update={"tool_sources": sources}) for suite in suites]
    return suites


def _check_names(suites: list[Suite], setup: _Setup) -> None:
    names = [suite.name for suite in suites]
    for index, name in enumerate(names):
        if name in names[:index]:
            message = f"two suites are named {literal(name)}. Remove one, or set `name:` in it."
            setup.found.errors.append(setup.problem(["suites", index], message))


def ids_matching(pattern: str, ids: Collection[str]) -> list[str]:
    """An id that holds `*` or `[` names that case alone."""
    return [pattern] if pattern in ids else [each for each in ids if fnmatchcase(each, pattern)]


def _filtered(suites: list[Suite], setup: _Setup) -> list[Suite]:
    tags, cases = set(setup.options.tags), [case for suite in suites for case in suite.cases]
    known_tags = dict.fromkeys(tag for case in cases for tag in case.tags)
    for index, tag in enumerate(setup.options.tags):
        if tag not in known_tags:
            message = f"no case has the tag {literal(tag)}. {did_you_mean(tag, known_tags)}"
            setup.found.errors.append(setup.problem(["tags", index], message))
    known, ids = dict.fromkeys(case.id for case in cases), set[str]()
    for index, pattern in enumerate(setup.options.cases):
        ids.update(found := ids_matching(pattern, known))
        if not found:
            message = f"no case has the id {literal(pattern)}. {did_you_mean(pattern, known)}"
            setup.found.errors.append(setup.problem(["cases", index], message))
    kept = []
    for suite in suites:
        chosen = tuple(
            case
            for case in suite.cases
            if (not tags or tags.intersection(case.tags)) and (not ids or case.id in ids)
        )
        if chosen:
            kept.append(suite.model_copy(update={"cases": chosen}))
    if not kept and not setup.found.errors:
        message = (
            f"no case has both one of the ids and one of the tags ({', '.join(sorted(tags))})."
        )
        setup.found.errors.append(Problem(f"{message} Change a filter."))
    return kept or suites


def _variants(suites: list[Suite], setup: _Setup) -> tuple[dict[str, str], list[View]]:
    in_file = setup.spec.variants if setup.doc else {}
    names = dict.fromkeys(setup.given.variants or setup.spec.variants)
    variants = {name: in_file.get(name, name) for name in names}
    builder, views = ViewBuilder(setup.options, setup.base("distractors")), []
    for name, steps in variants.items():
        base, at = Path(), None
        if setup.doc and name in in_file:
            listed = setup.doc.part(["variants"]).data
            key = listed.index(name) if isinstance(listed, list) and name in listed else name
            base, at = Path(setup.doc.file).parent, setup.doc.problem(["variants", key], "")
        for suite in suites:
            with setup.found.collecting(at):
                views += builder.views(suite, name, steps, base)
    setup.found.warnings += dict.fromkeys(builder.warnings)
    return variants, views


def named_model(model: str | Model, options: Endpoint, known: Sequence[Model] = ()) -> Model:
    """A model from the command line: one of `known` by its name, at the endpoint given there."""
    if isinstance(model, Model):
        return model
    if not model.strip():
        raise InputError("a model's name is empty. Name one, such as -m local/granite-350m.")
    found = next((each for each in known if each.label == model), None) or Model(
        model=model.strip()
    )
    if options.api_base:
        # The key that the file names belongs to the file's endpoint.
        found = found.model_copy(update={"api_base": options.api_base, "api_key_env": None})
    if options.api_key_env:
        found = found.model_copy(update={"api_key_env": options.api_key_env})
    return found


def _placed(model: Model, base: Path) -> Model:
    """The file of a `python:FILE.py:NAME` model is relative to the eval file that names it."""
    file, name = place_and_name(model.model)
    if not (model.model.startswith("python:") and file.endswith(".py")):
        return model
    placed = f"python:{resolve_from(base, file)}:{name}"
    return model.model_copy(update={"model": placed, "name": model.label})


def _models(setup: _Setup) -> list[Model]:
    spec, given = setup.spec, setup.given
    in_file = [_placed(model, Path(setup.doc.file).parent) for model in spec.models if setup.doc]
    models = [named_model(model, given, in_file) for model in given.models] or in_file
    labels = [model.label for model in models]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            message = f"two models are named {literal(label)}. Remove one, or give it a `name`."
            setup.found.errors.append(setup.problem(["models", index], message))
    return [m.model_copy(update={"concurrency": m.concurrency or spec.concurrency}) for m in models]
