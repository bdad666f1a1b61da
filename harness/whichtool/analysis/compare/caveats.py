"""What a reader must know before putting a difference down to the wording."""

from collections.abc import Iterator, Sequence

from whichtool.analysis.compare.movement import by_views
from whichtool.analysis.compare.paired_cases import Arm, Pairing
from whichtool.text import listed, literal, plural
from whichtool.types.base import Json
from whichtool.types.comparison import Side, ToolChange
from whichtool.types.run import Notice
from whichtool.types.tool import View, tools_digest

Caveat = tuple[str, str]


def same_tools(before: View, after: View) -> bool:
    """Whether a model is sent the very same, down to the order of keys."""
    alike = tools_digest(before.tools) == tools_digest(after.tools)
    return alike and before.shuffled == after.shuffled


def is_identical(pairing: Pairing) -> bool:
    return (
        bool(pairing.cases)
        and _same_model(pairing)
        and not list(_settings(pairing))
        and all(same_tools(before, after) for before, after, _ in by_views(pairing.cases))
    )


def caveats(
    pairing: Pairing, sides: tuple[Side, Side], tools: Sequence[ToolChange], identical: bool
) -> list[Notice]:
    found: list[Caveat] = []
    if identical:
        found.append(
            ("identical", "Both sides have identical tools and settings, so no edit was tested.")
        )
    if differences := [*_structure(tools), *_order(pairing), *_settings(pairing)]:
        message = f"The sides differ in more than wording: {'; '.join(differences)}."
        found.append(("more_than_wording", message))
    found += _models(pairing, sides, bool(tools))
    found += _replies(pairing)
    notices = [Notice(code=code, message=message) for code, message in found]
    for arm in (pairing.before, pairing.after):
        notices += (
            notice
            for notice in arm.run.manifest.notices
            if notice.model in (None, arm.model) and notice.variant in (None, arm.variant)
        )
    return list(dict.fromkeys(notices))


def _same_model(pairing: Pairing) -> bool:
    return pairing.before.settings.model == pairing.after.settings.model


def _structure(tools: Sequence[ToolChange]) -> Iterator[str]:
    for label, names in (
        ("tools added", [t.tool for t in tools if t.status == "added"]),
        ("tools removed", [t.tool for t in tools if t.status == "removed"]),
        ("names or schemas changed", [t.tool for t in tools if t.structure]),
    ):
        if distinct := list(dict.fromkeys(names)):
            yield f"{label} ({listed(distinct, 5)})"


def _order(pairing: Pairing) -> Iterator[str]:
    reseeded = pairing.before.run.experiment.seed != pairing.after.run.experiment.seed
    for before, after, _ in by_views(pairing.cases):
        old, new = ([v.written_name(tool.name) for tool in v.tools] for v in (before, after))
        shared = set(old) & set(new)
        moved = [name for name in old if name in shared] != [n for n in new if n in shared]
        if before.shuffled != after.shuffled or (reseeded if before.shuffled else moved):
            yield "the order of the tools"
            return


def _sent(arm: Arm) -> Json:
    sent = arm.run.manifest.sent.get(arm.model)
    return {**arm.settings.params, **(sent.params if sent else {})}


def _settings(pairing: Pairing) -> Iterator[str]:
    before, after = pairing.before, pairing.after
    # Each model has defaults of its own, which are part of what two models differ in.
    old, new = (
        _sent(arm) if _same_model(pairing) else arm.settings.params for arm in (before, after)
    )
    for key in old | new:
        if old.get(key) != new.get(key):
            was, now = (literal(side[key], 60) if key in side else "unset" for side in (old, new))
            yield f"{key} ({was}, then {now})"
    if _same_model(pairing) and before.settings.api_base != after.settings.api_base:
        yield "the endpoint"
    if before.run.manifest.recorded != after.run.manifest.recorded:
        yield "one side's replies were recorded elsewhere"


def _models(pairing: Pairing, sides: tuple[Side, Side], tools_differ: bool) -> Iterator[Caveat]:
    old, new = (side.model_versions for side in sides)
    if not _same_model(pairing):
        if tools_differ:
            yield "confounded", "Both the model and the tools differ, so either may be the cause."
    elif old and new and old != new:
        yield (
            "model_version",
            f"The provider reports another model version: {', '.join(old)} before, "
            f"{', '.join(new)} after. That may be the cause; --no-cache asks both sides afresh.",
        )
    elif len(versions := old or new) > 1:
        yield "model_version", f"The replies mix model versions: {', '.join(versions)}."


def _replies(pairing: Pairing) -> Iterator[Caveat]:
    if pairing.before.run.manifest.shard or pairing.after.run.manifest.shard:
        yield "shard", "This covers one shard. Merge them all, then use `whichtool diff`."
    if pairing.unused:
        yield (
            "unequal_repeats",
            f"The sides have unequal repeats. Each case uses as many from both, which leaves "
            f"{plural(pairing.unused, 'trial')} unused.",
        )
    if pairing.before.run is pairing.after.run:
        return
    twins = sum(
        one.created is not None and one.created == other.created and (one.cached or other.cached)
        for paired in pairing.cases
        for before, after in zip(*paired.results, strict=True)
        for one, other in zip(before.trial.replies[:1], after.trial.replies, strict=False)
    )
    if twins:
        yield (
            "shared_replies",
            f"In {plural(twins, 'trial')} both runs hold the same cached reply, which cannot "
            "show a change in the model. Run with --no-cache to ask afresh.",
        )
