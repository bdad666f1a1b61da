"""What a reader must know before putting a difference down to the wording."""

from collections.abc import Iterator, Sequence

from whichtool.comparison.arm import Arm
from whichtool.comparison.movement import by_views
from whichtool.comparison.paired_cases import Pairing
from whichtool.comparison.text_diff import setting_changes
from whichtool.comparison.types import Caveat, Side, ToolChange
from whichtool.types.base import Json
from whichtool.types.run import Notice, unreviewed_notice
from whichtool.types.suite import UNREVIEWED


def caveats(
    pairing: Pairing, sides: tuple[Side, Side], tools: Sequence[ToolChange]
) -> list[Caveat]:
    before, after = pairing.before, pairing.after
    same_requests = all(old == new for old, new in (each.requests for each in pairing.cases))
    found = [*_tools(pairing, tools), *_settings(before, after)]
    if before.settings.model != after.settings.model:
        found += [] if same_requests else [Caveat(code="confounded")]
    else:
        found += [Caveat(code="identical")] if pairing.cases and same_requests and not found else []
        found += _versions(*sides)
    return [*found, *_replies(pairing)]


def run_notices(pairing: Pairing) -> tuple[Notice, ...]:
    found = (
        notice
        for arm in (pairing.before, pairing.after)
        for notice in arm.run.manifest.notices
        if notice.model in (None, arm.model) and notice.variant in (None, arm.variant)
        if notice.code != UNREVIEWED
    )
    return *dict.fromkeys(found), *unreviewed_notice([each.cases[1] for each in pairing.cases])


def _tools(pairing: Pairing, tools: Sequence[ToolChange]) -> Iterator[Caveat]:
    for code, names in (
        ("tools_added", [t.tool for t in tools if t.status == "added"]),
        ("tools_removed", [t.tool for t in tools if t.status == "removed"]),
        ("schemas", [t.tool for t in tools if t.structure]),
    ):
        if names:
            yield Caveat(code=code, names=tuple(dict.fromkeys(names)))
    reseeded = pairing.before.run.experiment.seed != pairing.after.run.experiment.seed
    for before, after, _ in by_views(pairing.cases):
        old, new = ([v.written_name(tool.name) for tool in v.tools] for v in (before, after))
        shared = set(old) & set(new)
        moved = [name for name in old if name in shared] != [n for n in new if n in shared]
        if before.shuffled != after.shuffled or (reseeded if before.shuffled else moved):
            yield Caveat(code="order")
            return


def _settings(before: Arm, after: Arm) -> Iterator[Caveat]:
    same_model = before.settings.model == after.settings.model

    def settings(arm: Arm) -> Json:
        # Each model has defaults of its own, which are part of what two models differ in.
        defaults = arm.sent.variants.get(arm.variant, arm.sent.params) if same_model else {}
        view = next(v for v in arm.run.experiment.views if v.variant == arm.variant)
        shown = view.model_dump(include={"strict", "retrieve", "search", "lists_names"})
        return {**arm.settings.params, **defaults, **view.request_params, **shown}

    for key, was, now in setting_changes(settings(before), settings(after)):
        yield Caveat(code="setting", names=(key,), before=was, after=now)
    if same_model and before.settings.api_base != after.settings.api_base:
        yield Caveat(code="endpoint")
    if before.run.manifest.recorded != after.run.manifest.recorded:
        yield Caveat(code="recorded")


def _versions(before: Side, after: Side) -> Iterator[Caveat]:
    old, new = before.model_versions, after.model_versions
    if old and new and old != new:
        yield Caveat(code="model_version", before=", ".join(old), after=", ".join(new))
    elif len(old or new) > 1:
        yield Caveat(code="mixed_versions", names=old or new)


def _replies(pairing: Pairing) -> Iterator[Caveat]:
    if pairing.before.run.manifest.shard or pairing.after.run.manifest.shard:
        yield Caveat(code="shard")
    if pairing.unused:
        yield Caveat(code="unequal_repeats", count=pairing.unused)
    twins = sum(
        one.created is not None and one.created == other.created and (one.cached or other.cached)
        for paired in pairing.cases
        for before, after in zip(*paired.results, strict=True)
        for one, other in zip(before.trial.replies[:1], after.trial.replies, strict=False)
    )
    if twins and pairing.before.run is not pairing.after.run:
        yield Caveat(code="shared_replies", count=twins)
