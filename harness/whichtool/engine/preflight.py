"""Checking every model under every variant before a run, and reporting what it will be sent."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple

from whichtool.backends.preview import Preview
from whichtool.backends.validation import param_faults
from whichtool.engine.configured_model import ConfiguredModel
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, SentParams
from whichtool.types.settings import Model
from whichtool.types.view import View
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed
from whichtool.variants.provider_rules import OPENAI_MAX_TOOLS, provider_of
from whichtool.variants.skills import with_skill_catalogue

ModelVariants = dict[str | None, ConfiguredModel]
"""One model under each variant's parameters, and under the key None with its own alone."""


class _Requests(NamedTuple):
    """What distinguishes one variant's requests for a suite from another variant's."""

    tools_digest: str
    system_prompts: list[str]
    params: Json
    strict: bool | None = None
    """None once the tools are in the provider's form, where it is part of their digest."""


class _VariantRequests(NamedTuple):
    variant: str
    suite: str
    as_written: _Requests
    as_received: _Requests
    """After litellm has translated them for the provider."""


def configure_models(
    experiment: Experiment, configure: Callable[[Model], ConfiguredModel]
) -> list[ModelVariants]:
    """Raises `InputError` with every fault in the models' settings and the `param:` steps."""
    params_by_variant = {view.variant: view.request_params for view in experiment.views}
    problems: list[Problem | str] = [
        f'variant "{variant}": {fault}'
        for variant, params in params_by_variant.items()
        for fault in param_faults(params, "param:")
    ]
    variant_names = [] if problems else experiment.variants
    offers_tools = any(view.tools for view in experiment.views)
    models: list[ModelVariants] = []
    for model in experiment.models:
        models.append({})
        for variant in (None, *variant_names):
            try:
                configured = configure(
                    experiment.model_for_variant(model.label, variant) if variant else model
                )
                configured.check(offers_tools, variant)
                models[-1][variant] = configured
            except InputError as error:
                problems += error.problems
                if variant is None:  # Every variant would repeat the model's own fault.
                    break
    if problems:
        raise InputError(*problems)
    return models


def sent_settings(variants: ModelVariants) -> SentParams:
    """The manifest's record of the parameters and the endpoint in use for one model."""
    base = variants[None]
    return SentParams(
        params=base.params,
        endpoint=base.profile.endpoint,
        variants={
            name: configured.params
            for name, configured in variants.items()
            if name and configured.params != base.params
        },
        in_process=base.backend.in_process,
    )


def fallback_notices(variants: ModelVariants) -> Iterator[Notice]:
    base = variants[None]
    for code, text in base.fallbacks.current.notes():
        yield Notice(code=code, message=text, model=base.model.label)


def model_notices(experiment: Experiment, variants: ModelVariants) -> Iterator[Notice]:
    """Notices about one model, and about what changes in its requests on the way to it."""
    label, profile = variants[None].model.label, variants[None].profile
    for code, text in profile.notes:
        yield Notice(code=code, message=text, model=label)
    if (retires := profile.retires) and retires <= date.today().isoformat():
        message = f"litellm lists this model as retired since {retires}. Choose a current one."
        yield Notice(code="retired", message=message, model=label)

    views_by_variant: dict[str, list[View]] = defaultdict(list)
    for view in experiment.views:
        views_by_variant[view.variant].append(view)
    requests: list[_VariantRequests] = []
    for variant, views in views_by_variant.items():
        configured = variants[variant]
        preview = configured.preview(views)
        count_notes = _tool_count_notes(experiment, variant, configured.model)
        for code, text in (*configured.profile.notes, *preview.notes, *count_notes):
            if (code, text) not in profile.notes:
                about = None if code == "no_preview" else variant
                yield Notice(code=code, message=text, model=label, variant=about)
        if len(views_by_variant) > 1 and preview.digests:
            requests += _variant_requests(experiment, views[0], configured, preview)
    yield from _identical_variant_notices(requests, label)


def _tool_count_notes(
    experiment: Experiment, variant: str, model: Model
) -> Iterator[tuple[str, str]]:
    """The count is that of the largest request, which a case's `offer` may narrow."""
    if provider_of(model) != "OpenAI":
        return
    views = {id(view): view for key in experiment.cases if (view := experiment.view(*key, variant))}
    counts = (len(with_skill_catalogue(v.tools)) for v in views.values() if not v.hides_tools)
    if (count := max(counts, default=0)) > OPENAI_MAX_TOOLS:
        yield (
            "schema_refused",
            f"requests will probably fail: {count:,} tools are offered, and OpenAI has rejected "
            f"requests with more than {OPENAI_MAX_TOOLS}. Leave some out with --exclude.",
        )


def _variant_requests(
    experiment: Experiment, view: View, configured: ConfiguredModel, preview: Preview
) -> Iterator[_VariantRequests]:
    for suite in experiment.suites:
        prompts = [
            experiment.view(suite.name, case.id, view.variant).system_for(case)
            for case in suite.cases
        ]
        written_digest, received_digest = preview.digests[suite.name]
        yield _VariantRequests(
            view.variant,
            suite.name,
            as_written=_Requests(written_digest, prompts, view.request_params, view.strict),
            as_received=_Requests(received_digest, prompts, configured.params),
        )


def _identical_variant_notices(requests: list[_VariantRequests], label: str) -> Iterator[Notice]:
    """Report the variants that differ as written, but reach the provider as the same requests."""
    suites_by_pair: dict[tuple[str, str], list[str]] = defaultdict(list)
    for later in requests:
        first = next(
            other
            for other in requests
            if other.suite == later.suite and other.as_received == later.as_received
        )
        if first.as_written != later.as_written:
            suites_by_pair[first.variant, later.variant].append(later.suite)
    has_several_suites = len({entry.suite for entry in requests}) > 1
    for (twin, variant), suites in suites_by_pair.items():
        where = f" in {listed(suites, 2)}" if has_several_suites else ""
        message = (
            f'the variants "{twin}" and "{variant}" reach this model as identical requests{where}, '
            "so any difference between them is noise."
        )
        yield Notice(code="identical_variants", message=message, model=label, variant=variant)
