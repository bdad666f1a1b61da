"""Tools as a variant presents them and as a provider receives them, with their size in tokens."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from whichtool.backends.base import PreviewError
from whichtool.engine.configured_model import ConfiguredModel
from whichtool.engine.preflight import ModelVariants, configure_models, model_notices
from whichtool.loading.experiments import load_experiment, named_model
from whichtool.loading.kinds import is_tool_source
from whichtool.loading.tools import load_tools
from whichtool.loading.views import ViewBuilder
from whichtool.store.cache import Cache
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.usercode.addresses import source_label
from whichtool.usercode.live import is_live
from whichtool.util.errors import InputError, Problem, SetupError
from whichtool.util.tokens import TOKENIZER, count_tokens
from whichtool.variants.skills import ACTIVATE_SKILL, with_skill_catalogue
from whichtool.variants.strict import as_sent
from whichtool.variants.visible_tools import listed_skills, search_tool
from whichtool.wire.tools import ToolSerializer

TOOL_FIELDS = {"name", "description", "parameters"}
"""The fields of a tool that a model reads."""
# Without a model, strict tools are shown in OpenAI's form.
_ANY_MODEL = Model(model="openai/any")


@dataclass(frozen=True)
class ShownTool:
    tool: Tool
    """The tool after the variant's steps."""
    written_name: str
    """Its name before any step renamed it."""
    tokens: int
    """The tokens in `sent`, or else in the name, description and parameters, as JSON."""
    sent: Json | None = None
    """Its entry in the request to the model, in the provider's own format."""
    cuts: tuple[str, ...] = ()
    """Descriptions of what the variant truncated."""
    hidden: bool = False
    """Whether the model sees it only once it has been retrieved or found by a search."""


@dataclass(frozen=True)
class Shown:
    """One list of tools, under one variant, for one model or for none in particular."""

    suite: str
    variant: str
    tools: tuple[ShownTool, ...]
    tokenizer: str
    case_id: str | None = None
    """Set for a case that brings its own tools."""
    model: str | None = None
    shuffled: bool = False
    notices: tuple[str, ...] = ()
    """What the provider, or litellm on the way to it, changes."""
    warnings: tuple[Problem, ...] = ()
    system: str = ""
    """The system prompt. A case's own prompt replaces it."""
    instructions: str = ""
    """The text that comes with the tools. It follows the prompt in the system message."""
    params: Json = field(default_factory=dict)
    """The request parameters that the model is sent; without a model, those the variant sets."""
    strict: bool = False
    instruction_cuts: tuple[str, ...] = ()
    """Descriptions of what the variant truncated in the instructions."""
    offered_in: tuple[str, ...] = ()
    """The ids of the cases whose `offer` narrows the suite's tools to these."""

    @property
    def tokens(self) -> int:
        """The tokens in all the tools."""
        return sum(tool.tokens for tool in self.tools)


def show(source: str | Path, options: Options = DEFAULT_OPTIONS) -> list[Shown]:
    """List the tools of a source, a suite or an eval file under each variant. Nothing is sent.

    Only the models named in `options` are previewed, not those of an eval file.
    """
    experiment, serializer = _as_experiment(str(source), options), ToolSerializer()
    with closing(Cache(shared=False)) as cache:
        models = configure_models(
            experiment, lambda model: ConfiguredModel(model, cache, serializer)
        )
        return [shown for targets in models or [{}] for shown in _shown_views(experiment, targets)]


def _as_experiment(source: str, options: Options) -> Experiment:
    if not is_tool_source(source):
        experiment = load_experiment(source, options, scored=False)
        return experiment if options.models else experiment.replace(models=())
    if options.cases or options.tools:
        raise InputError(
            f"--case and --tools apply to a suite, but {source_label(source)} has only tools. "
            "Remove these flags."
        )
    toolset = load_tools([source], options)
    suite = Suite(
        name=source_label(source) if is_live(source) else Path(source).stem,
        tools=toolset.tools,
        # Views are built for the cases that use the tools, so there has to be one.
        cases=(Case(id="any", question="", expect=((),)),),
        instructions=toolset.instructions,
        origin=toolset.origin,
        rewrites=toolset.rewrites,
        tool_sources=() if is_live(source) else (source,),
        warnings=toolset.warnings,
    )
    variants = {name: name for name in options.variants or ["original"]}
    builder = ViewBuilder(options)
    views = [view for name in variants for view in builder.views(suite, name, name, Path())]
    warnings = tuple(dict.fromkeys([*suite.warnings, *builder.warnings]))
    return Experiment(
        name=suite.name,
        suites=(suite.model_copy(update={"warnings": warnings}),),
        variants=variants,
        views=tuple(views),
        models=tuple(named_model(model, options) for model in options.models),
    )


def _shown_views(experiment: Experiment, targets: ModelVariants) -> Iterator[Shown]:
    notices = [*(model_notices(experiment, targets) if targets else ())]
    suites = {suite.name: suite for suite in experiment.suites}
    for view, cases, is_offer in _views_by_offer(experiment):
        target, suite = targets.get(view.variant), suites[view.suite]
        messages = (notice.message for notice in notices if notice.variant in (None, view.variant))
        yield Shown(
            view.suite,
            view.variant,
            tuple(_shown_tools(view, target)),
            TOKENIZER,
            case_id=view.case_id,
            offered_in=tuple(case.id for case in cases) if is_offer else (),
            model=target.model.label if target else None,
            shuffled=view.shuffled,
            notices=(*_view_notes(view), *messages),
            warnings=suite.warnings,
            system=view.prompt_for(min(cases, key=lambda case: case.own_system)),
            instructions=view.instructions,
            params=target.params if target else view.merged_params({}),
            strict=view.strict,
            instruction_cuts=tuple(view.cuts.get("", {}).values()),
        )


def _views_by_offer(experiment: Experiment) -> Iterator[tuple[View, list[Case], bool]]:
    """Each list of tools that a case is shown, with its cases and whether an `offer` made it."""
    suites = {suite.name: suite for suite in experiment.suites}
    own = {(view.suite, view.variant, view.case_id) for view in experiment.views if view.case_id}
    for view in experiment.views:
        by_offer: dict[tuple[str, ...] | None, list[Case]] = {}
        for case in suites[view.suite].cases:
            has_own_view = (view.suite, view.variant, case.id) in own
            if view.case_id == (case.id if has_own_view else None):
                by_offer.setdefault(view.offer_for(case), []).append(case)
        for offer, cases in by_offer.items():
            yield (view if offer is None else view.narrowed(offer)), cases, offer is not None


def _view_notes(view: View) -> Iterator[str]:
    if view.host:
        yield f"this is an approximation of {view.host}. The host itself was not run."
    if any(tool.is_skill for tool in view.tools):
        yield f"skills are sent as one tool, {ACTIVATE_SKILL}. With -m MODEL, that tool is shown."
    if view.retrieve:
        yield (
            f"each request includes the {view.retrieve} hidden tools that rank best for its "
            "question."
        )
    if view.search:
        yield f"a trial starts with the search tool alone. Each search adds {view.search} tools."


def _shown_tools(view: View, target: ConfiguredModel | None) -> Iterator[ShownTool]:
    search_tools = (search_tool(view),) if view.search else ()
    full_view = view.model_copy(update={"tools": (*search_tools, *view.tools)})
    tools = as_sent(full_view, target.model if target else _ANY_MODEL).tools
    entries: list[Json | None] = [None] * len(tools)
    if target:
        tools = with_skill_catalogue(tools)
        try:
            entries[:] = target.backend.preview(
                target.profile, json.loads(target.serializer.text(tools))
            )
        except PreviewError as error:
            fix = "Remove -m, or select fewer tools with --only."
            raise SetupError(f"{target.model.label}: {error} {fix}") from None
    listed = {ACTIVATE_SKILL, *(s.name for s in skills)} if (skills := listed_skills(view)) else ()
    for index, (tool, sent) in enumerate(zip(tools, entries, strict=True)):
        name = view.written_name(tool.name)
        tokens = count_tokens(sent or tool.model_dump(include=TOOL_FIELDS))
        cuts = tuple(view.cuts.get(name, {}).values())
        hidden = view.hides_tools and index >= len(search_tools) and tool.name not in listed
        yield ShownTool(tool, name, tokens, sent, cuts, hidden)
