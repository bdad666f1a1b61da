"""A comparison's caveats in words."""

from collections.abc import Iterable

from whichtool.comparison.types import Caveat, Comparison
from whichtool.types.run import Notice
from whichtool.util.text import listed, plural

_DIFFERENCE_PHRASES = {
    "tools_added": "tools added ({listed})",
    "tools_removed": "tools removed ({listed})",
    "schemas": "names or schemas changed ({listed})",
    "order": "the order of the tools",
    "setting": "{listed} ({before}, then {after})",
    "endpoint": "the endpoint",
    "recorded": "one side's replies were recorded elsewhere",
}
"""The caveats that are joined into one warning, that the sides differ in more than wording."""
_CAVEAT_SENTENCES = {
    "identical": "Both sides have identical tools, prompts and settings, so no edit was tested.",
    "confounded": "Both the model and what it was sent differ, so either may be the cause.",
    "model_version": "The provider reports another model version: {before} before, {after} "
    "after. That may be the cause. To test an edit alone, use `compare --no-cache`.",
    "mixed_versions": "The replies mix model versions: {listed}.",
    "far_apart": "In {cases} the sides were asked far apart in time, and the model may have "
    "changed between. No verdict rests on those. `whichtool compare`, without --resume, asks the "
    "stale side again.",
    "other_times": "In {cases} the sides were asked over an hour apart. A diff compares times on "
    "purpose, so a change in the model since then is part of the difference.",
    "one_sided_errors": "There is no verdict, because it would rest on errors: {cases} went "
    "unanswered on one side only, and may have gone the other way. Mend the cause and --resume.",
    "shard": "This covers one shard. Merge them all, then use `whichtool diff`.",
    "unequal_repeats": "The sides have unequal repeats. Each case uses as many from both, which "
    "leaves {trials} unused.",
    "shared_replies": "In {trials} both runs hold the same cached reply, which cannot show a "
    "change in the model. Run with --no-cache to ask afresh.",
    "unmatched": 'The {names[0]} "{names[1]}" is only in the run {names[2]}, so it is not '
    "compared.",
}
_NOTICE_CODES = {"mixed_versions": "model_version"}


def with_warnings(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Put each comparison's caveats into words at the start of its `warnings`, for display."""
    return [
        comparison.model_copy(
            update={"warnings": (*_caveat_notices(comparison.caveats), *comparison.warnings)}
        )
        for comparison in comparisons
    ]


def _caveat_notices(caveats: Iterable[Caveat]) -> list[Notice]:
    differences, notices = [], []
    for caveat in caveats:
        if caveat.code in _DIFFERENCE_PHRASES:
            differences.append(_fill_in(_DIFFERENCE_PHRASES[caveat.code], caveat))
        else:
            message = _fill_in(_CAVEAT_SENTENCES[caveat.code], caveat)
            notices.append(
                Notice(code=_NOTICE_CODES.get(caveat.code, caveat.code), message=message)
            )
    if differences:
        message = f"The sides differ in more than wording: {'; '.join(differences)}."
        notices.insert(0, Notice(code="more_than_wording", message=message))
    return notices


def _fill_in(template: str, caveat: Caveat) -> str:
    return template.format(
        **dict(caveat),
        listed=listed(caveat.names, 5),
        trials=plural(caveat.count, "trial"),
        cases=plural(caveat.count, "case"),
    )
