"""What changed between two set-ups, in words."""

from whichtool.report.shared.diffs import PROMPT_PARTS, marked
from whichtool.text import listed, plural
from whichtool.types.baseline import Change

LABELS = {
    "tools": "Tools",
    "prompt": "Prompt",
    "model_version": "Model version",
    "settings": "Settings",
    "cases": "Cases",
}
_FORMS = {
    ("tools", "description"): "{where}description changed: {listed}",
    ("tools", "parameters"): "{where}parameters changed: {listed}",
    ("tools", "added"): "{where}tool added: {listed}",
    ("tools", "removed"): "{where}tool removed: {listed}",
    ("tools", "order"): "{where}order changed: {listed}",
    ("tools", "own"): "{where}own tools changed for: {listed}",
    **{
        ("prompt", part): f"{{where}}{name} changed for {{cases}}: {{diff}}"
        for part, name in PROMPT_PARTS.items()
    },
    ("model_version", ""): "{model}: the provider reports {after}; it was {before}",
    ("settings", "added"): "{subject} is new",
    ("settings", "removed"): "{subject} was not run",
    ("settings", "value"): "{where}{listed} is {after}; it was {before}",
    ("cases", "added"): "{where}{cases} added: {listed}",
    ("cases", "edited"): "{where}{cases} edited: {listed}",
    ("cases", "removed"): "{where}{cases} removed: {listed}",
    ("cases", "unselected"): "{where}{cases} not selected: {listed}",
}


def with_message(change: Change) -> Change:
    model, variant = change.model, change.variant
    if change.suite is not None:
        where = f"{change.suite}, variant {variant}: " if variant else f"{change.suite}: "
    else:
        where = f"{model}: " if model else "variant " if variant else ""
    message = _FORMS[change.kind, change.what].format(
        **dict(change),
        where=where,
        subject=f"model {model}" if model else f"variant {variant}",
        listed=listed(change.names),
        cases=plural(len(change.names), "case"),
        diff=marked(change.spans),
    )
    return change.model_copy(update={"message": message})
