"""Checking every model under every variant, and saying what it will really be sent."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date

from whichtool.backends.checks import param_faults
from whichtool.engine.configured_model import ConfiguredModel
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Sent
from whichtool.types.settings import Model
from whichtool.types.view import View
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed

Targets = dict[str | None, ConfiguredModel]
"""One model under each variant, and under None with its own parameters alone."""


def checked_targets(
    experiment: Experiment, target_of: Callable[[Model], ConfiguredModel]
) -> list[Targets]:
    """Raises `InputError` with the faults in every model's settings and `param:` step."""
    steps = {view.variant: view.request_params for view in experiment.views}
    problems: list[Problem | str] = [
        f'variant "{variant}": {fault}'
        for variant, params in steps.items()
        for fault in param_faults(params, "param:")
    ]
    variants = [] if problems else experiment.variants
    offers_tools = any(view.tools for view in experiment.views)
    found: list[Targets] = []
    for model in experiment.models:
        found.append({})
        for variant in (None, *variants):
            try:
                target = target_of(
                    experiment.model_under(model.label, variant) if variant else model
                )
                target.check(offers_tools, variant)
                found[-1][variant] = target
            except InputError as error:
                problems += error.problems
                if variant is None:
                    break
    if problems:
        raise InputError(*problems)
    return found


def sent_to(targets: Targets) -> Sent:
    own = targets[None]
    return Sent(
        params=own.params,
        endpoint=own.profile.endpoint,
        variants={name: t.params for name, t in targets.items() if name and t.params != own.params},
        in_process=own.backend.in_process,
    )


def conceded(targets: Targets) -> Iterator[Notice]:
    own = targets[None]
    for code, text in own.ledger.granted.notes():
        yield Notice(code=code, message=text, model=own.model.label)


def notices_of(experiment: Experiment, targets: Targets) -> Iterator[Notice]:
    label, general = targets[None].model.label, targets[None].profile.notes
    yield from (Notice(code=code, message=text, model=label) for code, text in general)
    if (retires := targets[None].profile.retires) and retires <= date.today().isoformat():
        message = f"litellm lists this model as retired since {retires}. Choose a current one."
        yield Notice(code="retired", message=message, model=label)
    views: dict[str, list[View]] = defaultdict(list)
    for view in experiment.views:
        views[view.variant].append(view)
    # By variant and suite, the requests as written and as they arrive.
    requests: dict[tuple[str, str], tuple[object, object]] = {}
    for variant, own in views.items():
        target = targets[variant]
        found = target.preview(own)
        for code, text in (*target.profile.notes, *found.notes):
            if (code, text) not in general:
                about = None if code == "no_preview" else variant
                yield Notice(code=code, message=text, model=label, variant=about)
        for suite in experiment.suites if len(views) > 1 and found.digests else ():
            prompts = [
                experiment.view(suite.name, c.id, variant).system_for(c) for c in suite.cases
            ]
            written, sent = found.digests[suite.name]
            requests[variant, suite.name] = (
                (written, own[0].strict, prompts, own[0].request_params),
                (sent, prompts, target.params),
            )
    yield from _made_identical(requests, label)


def _made_identical(
    requests: dict[tuple[str, str], tuple[object, object]], label: str
) -> Iterator[Notice]:
    """Variants that were identical as written are not the provider's doing."""
    suites: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (variant, suite), (written, sent) in requests.items():
        twin = next(v for (v, s), other in requests.items() if s == suite and other[1] == sent)
        if requests[twin, suite][0] != written:
            suites[variant, twin].append(suite)
    several = len({suite for _, suite in requests}) > 1
    for (variant, twin), names in suites.items():
        where = f" in {listed(names, 2)}" if several else ""
        message = (
            f'the variants "{twin}" and "{variant}" reach this model as identical requests{where}, '
            "so any difference between them is noise."
        )
        yield Notice(code="identical_variants", message=message, model=label, variant=variant)
