"""Confounders: what a reader must know before attributing a difference to the wording."""

from collections.abc import Iterator, Sequence

from whichtool.comparison.arm import Arm
from whichtool.comparison.paired_cases import Pairing, group_by_views
from whichtool.comparison.text_diff import setting_changes
from whichtool.comparison.types import Caveat, Side, ToolChange
from whichtool.scoring.rates import errors_in
from whichtool.types.base import Json
from whichtool.types.run import Notice, unreviewed_notice
from whichtool.types.suite import UNREVIEWED
from whichtool.util.redaction import redact_url


def caveats(
    pairing: Pairing, sides: tuple[Side, Side], tools: Sequence[ToolChange]
) -> list[Caveat]:
    before, after = pairing.before, pairing.after
    shared = [*pairing.cases, *pairing.unreached, *pairing.quoted]
    same_requests = all(case.requests[0] == case.requests[1] for case in shared)
    found = [*_tool_caveats(pairing, tools), *_setting_caveats(before, after)]
    if before.settings.model == after.settings.model:
        if shared and same_requests and _has_same_code(before, after) and not found:
            found.append(Caveat(code="identical"))
        found += _version_caveats(*sides)
    elif not same_requests:
        found.append(Caveat(code="confounded"))
    return [*found, *_reply_caveats(pairing)]


def run_notices(pairing: Pairing) -> tuple[Notice, ...]:
    """The notices of both runs that concern these two arms and their paired cases."""
    notices = (
        notice
        for arm in (pairing.before, pairing.after)
        for notice in arm.run.manifest.notices
        if notice.model in (None, arm.model) and notice.variant in (None, arm.variant)
        if notice.code != UNREVIEWED
    )
    return *dict.fromkeys(notices), *unreviewed_notice([case.cases[1] for case in pairing.cases])


def _tool_caveats(pairing: Pairing, tools: Sequence[ToolChange]) -> Iterator[Caveat]:
    for code, names in (
        ("tools_added", [t.tool for t in tools if t.status == "added"]),
        ("tools_removed", [t.tool for t in tools if t.status == "removed"]),
        ("schemas", [t.tool for t in tools if t.structure]),
    ):
        if names:
            yield Caveat(code=code, names=tuple(dict.fromkeys(names)))
    reseeded = pairing.before.run.experiment.seed != pairing.after.run.experiment.seed
    for before, after, _ in group_by_views(pairing.cases):
        old, new = ([v.written_name(tool.name) for tool in v.tools] for v in (before, after))
        shared = set(old) & set(new)
        moved = [name for name in old if name in shared] != [n for n in new if n in shared]
        if before.shuffled != after.shuffled or (reseeded if before.shuffled else moved):
            yield Caveat(code="order")
            return


def _has_same_code(before: Arm, after: Arm) -> bool:
    """False if the model is a `python:` function that may differ between the sides."""
    old, new = (arm.run.manifest.function_digests.get(arm.model) for arm in (before, after))
    return (before.commit, old) == (after.commit, new)


def _setting_caveats(before: Arm, after: Arm) -> Iterator[Caveat]:
    same_model = before.settings.model == after.settings.model

    def settings(arm: Arm) -> Json:
        # Between two models, their default parameters are part of what is being compared.
        defaults = arm.sent.variants.get(arm.variant, arm.sent.params) if same_model else {}
        view = next(v for v in arm.run.experiment.views if v.variant == arm.variant)
        shown = view.model_dump(include={"strict", "retrieve", "search", "lists_names"})
        return {**arm.settings.params, **defaults, **view.request_params, **shown}

    for key, was, now in setting_changes(settings(before), settings(after)):
        yield Caveat(code="setting", names=(key,), before=was, after=now)
    endpoints = {redact_url(arm.settings.api_base or "") for arm in (before, after)}
    if same_model and len(endpoints) > 1:
        yield Caveat(code="endpoint")
    if before.run.manifest.recorded != after.run.manifest.recorded:
        yield Caveat(code="recorded")


def _version_caveats(before: Side, after: Side) -> Iterator[Caveat]:
    old, new = before.model_versions, after.model_versions
    if old and new and old != new:
        yield Caveat(code="model_version", before=", ".join(old), after=", ".join(new))
    elif len(old or new) > 1:
        yield Caveat(code="mixed_versions", names=old or new)


def _reply_caveats(pairing: Pairing) -> Iterator[Caveat]:
    if pairing.before.run.manifest.shard or pairing.after.run.manifest.shard:
        yield Caveat(code="shard")
    if lost := sum(errors_in(side) for paired in pairing.cases for side in paired.results):
        yield Caveat(code="lost_repeats", count=lost)
    if pairing.unused:
        yield Caveat(code="unequal_repeats", count=pairing.unused)
    shared = sum(
        old.created is not None and old.created == new.created and (old.cached or new.cached)
        for paired in pairing.cases
        for before, after in zip(*paired.results, strict=True)
        for old, new in zip(before.trial.replies[:1], after.trial.replies, strict=False)
    )
    if shared and pairing.before.run is not pairing.after.run:
        yield Caveat(code="shared_replies", count=shared)
