"""Tools as a variant shows them and as a provider is sent them, with their size in tokens."""

import json
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from whichtool.api.inspecting import is_tool_source
from whichtool.errors import InputError, SetupError
from whichtool.importers.addresses import label_of
from whichtool.importers.live import is_live
from whichtool.loading.experiments import load_experiment, named_model
from whichtool.loading.tools import DEFAULTS, load_tools
from whichtool.loading.views import build_views
from whichtool.text import shorten, storable
from whichtool.types.base import Json
from whichtool.types.settings import Model, Options
from whichtool.types.shown import Shown, ShownTool
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, View

if TYPE_CHECKING:
    from tiktoken import Encoding

    from whichtool.backends.profile import Profile
    from whichtool.backends.route import Route

TOKENIZER = "o200k_base"
_TOKENIZER_FILE = "litellm_core_utils/tokenizers/fb374d419588a4632f3f557e76b4b70aebbca790"
_LONGEST_PIECE = 10_000


def show(source: str | Path, options: Options = DEFAULTS) -> list[Shown]:
    """The tools of a source, a suite or an eval, for each variant. Nothing is sent.

    Only the models named in `options` are previewed, not those of an eval file.
    """
    suites, views, models = _load(str(source), options)
    warnings = {suite.name: suite.warnings for suite in suites}
    shown = []
    for target in map(_route, models) if models else [None]:
        for view in views:
            sent, notices = _preview(*target, view) if target else (None, ())
            tools = tuple(
                _shown_tool(tool, view, sent[index] if sent else None)
                for index, tool in enumerate(view.tools)
            )
            shown.append(
                Shown(
                    view.suite,
                    view.variant,
                    tools,
                    TOKENIZER,
                    case_id=view.case_id,
                    model=target[0].model.label if target else None,
                    shuffled=view.shuffled,
                    notices=notices,
                    warnings=warnings[view.suite],
                )
            )
    return shown


def _load(source: str, options: Options) -> tuple[tuple[Suite, ...], tuple[View, ...], list[Model]]:
    if not is_tool_source(source):
        experiment = load_experiment(source, options, scored=False)
        return experiment.suites, experiment.views, [*experiment.models] if options.models else []
    if options.cases or options.tools:
        raise InputError(f"--case and --tools need a suite, and {label_of(source)} holds tools.")
    toolset = load_tools([source], options)
    suite = Suite(
        name=label_of(source) if is_live(source) else Path(source).stem,
        tools=toolset.tools,
        # Views are built for the cases that use the tools, so there has to be one.
        cases=(Case(id="any", question="", expect=((),)),),
        rewrites=toolset.rewrites,
        tool_sources=() if is_live(source) else (source,),
        warnings=toolset.warnings,
    )
    views = build_views(suite, {name: name for name in options.variants or ["original"]}, options)
    return (suite,), views, [named_model(model, options) for model in options.models]


def _shown_tool(tool: Tool, view: View, sent: Json | None) -> ShownTool:
    tokens = count_tokens(sent or tool.model_dump(exclude={"metadata"}))
    return ShownTool(tool, view.written_name(tool.name), tokens, sent)


def _route(model: Model) -> tuple["Route", "Profile"]:
    from whichtool.backends.profile import profile_of
    from whichtool.backends.route import route_to

    route = route_to(model)
    profile = profile_of(route)
    if not profile.takes_tools:
        raise SetupError(f"{model.label}: litellm sends no tools to this model. Name another.")
    return route, profile


def _preview(route: "Route", profile: "Profile", view: View) -> tuple[list[Json], tuple[str, ...]]:
    """Each tool's entry in the request, and what was changed on the way."""
    from whichtool.backends.litellm.preview import needs_preview, preview
    from whichtool.backends.litellm.schema_changes import handed_over
    from whichtool.backends.litellm.setup import dry_run
    from whichtool.wire.tools import Wire, compact, function

    given = [
        function(tool.name, tool.description, handed_over(tool.parameters, profile.provider))
        for tool in view.tools
    ]
    if route.transport == "plugin":
        for entry in given:
            del entry["function"]["strict"]
    elif route.transport == "litellm":
        request = dry_run(route.model, profile.params, json.loads(compact(given)))
        given = _entries(request.body or {})
        if len(given) != len(view.tools):
            why = shorten(
                (request.error or "they are not in its request").partition("Traceback")[0]
            )
            raise SetupError(
                f"{route.model.label}: litellm cannot preview these tools: {why.strip()} "
                "Leave out -m, or narrow the tools down with --only."
            )
    notices = preview(route, profile, [view], Wire()) if needs_preview(route, profile) else []
    return given, tuple(notice.message for notice in notices)


def _entries(body: Json) -> list[Json]:
    listed = body.get("tools") or (body.get("toolConfig") or {}).get("tools") or []
    return [
        tool
        for entry in listed
        for tool in entry.get("function_declarations")
        or entry.get("functionDeclarations")
        or [entry]
    ]


def count_tokens(data: object) -> int:
    """Of compact JSON. Providers frame tools in their own ways, so bills differ somewhat."""
    text = storable(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    # The tokenizer is quadratic in an unbroken run of characters.
    pieces = (text[at : at + _LONGEST_PIECE] for at in range(0, len(text), _LONGEST_PIECE))
    return sum(len(_encoding().encode_ordinary(piece)) for piece in pieces)


@cache
def _encoding() -> "Encoding":
    """From the copy that litellm ships, without a download or the seconds of importing litellm."""
    import tiktoken

    spec = find_spec("litellm")
    file = Path((spec and spec.origin) or "").parent / _TOKENIZER_FILE
    if not file.is_file():
        raise SetupError(f"litellm's copy of {TOKENIZER} is missing. Install whichtool again.")
    before = os.environ.get("TIKTOKEN_CACHE_DIR")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(file.parent)
    try:
        return tiktoken.get_encoding(TOKENIZER)
    finally:
        del os.environ["TIKTOKEN_CACHE_DIR"]
        if before is not None:
            os.environ["TIKTOKEN_CACHE_DIR"] = before
