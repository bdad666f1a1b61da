"""Applying a variant's steps to a list of tools, and keeping the way back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from whichtool.errors import InputError
from whichtool.schemas.rename import parameter_names, rename_parameters
from whichtool.schemas.walk import map_schema
from whichtool.text import digest, plural
from whichtool.types.base import Json
from whichtool.types.tool import Tool, View
from whichtool.variants.rewrites import rewrite
from whichtool.variants.steps import TOOL_STEPS, without

BUILT_IN = (*TOOL_STEPS, "opaque-names", "opaque-params", "shuffle")
DISTRACTORS = re.compile(r"distractors:([0-9]{1,6})")
_LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Materials:
    """What steps may draw on."""

    rewrites: Mapping[str, Mapping[str, Json]] = field(default_factory=dict)
    pool: Sequence[Tool] = ()
    seed: int = 0


@dataclass(frozen=True)
class _Shown:
    written: Tool
    tool: Tool
    params: dict[str, str] = field(default_factory=dict)
    """Written name to shown name."""
    added: bool = False


def view_of(
    tools: Sequence[Tool],
    *,
    suite: str,
    variant: str,
    steps: Sequence[str] = (),
    materials: Materials | None = None,
) -> View:
    """What the model is shown after `steps`, which must be built-ins or rewrites."""
    materials = materials or Materials()
    shown = [_Shown(tool, tool) for tool in tools]
    for step in steps:
        shown = _apply(step, shown, materials)
    names = _legal_names([each.tool.name for each in shown])
    return View(
        suite=suite,
        variant=variant,
        tools=tuple(
            each.tool.model_copy(update={"name": name, "metadata": {}})
            for each, name in zip(shown, names, strict=True)
        ),
        names={n: e.written.name for e, n in zip(shown, names, strict=True) if n != e.written.name},
        params={
            each.written.name: {new: old for old, new in each.params.items()}
            for each in shown
            if each.params
        },
        distractors=tuple(each.written for each in shown if each.added),
        shuffled="shuffle" in steps and "shuffle" not in materials.rewrites,
    )


def _apply(step: str, shown: list[_Shown], materials: Materials) -> list[_Shown]:
    if step in materials.rewrites:
        return [_rewritten(each, materials.rewrites[step]) for each in shown]
    if step in TOOL_STEPS:
        return [replace(each, tool=TOOL_STEPS[step](each.tool)) for each in shown]
    if step == "opaque-names":
        return _opaque_names(shown)
    if step == "opaque-params":
        return [_opaque_params(each) for each in shown]
    if count := DISTRACTORS.fullmatch(step):
        return _with_distractors(shown, int(count[1]), materials)
    if step == "shuffle":  # the order differs by trial: see Experiment.shown
        return shown
    raise ValueError(f"unknown step {step}")


def _rewritten(each: _Shown, patches: Mapping[str, Json]) -> _Shown:
    patch = patches.get(each.written.name)
    if patch is None:
        return each
    if each.params:
        renamed = rename_parameters({"properties": patch.get("parameters", {})}, each.params)
        patch = patch | {"parameters": renamed["properties"]}
    return replace(each, tool=rewrite(each.tool, patch))


def _reworded(tool: Tool, names: Mapping[str, str]) -> Tool:
    """Keep "use search_flights instead" true. A name that is also a plain word is left alone."""
    marked = [name for name in names if re.search(r"\w[_.]\w|[a-z][A-Z]", name)]
    if not marked:
        return tool
    longest_first = "|".join(map(re.escape, sorted(marked, key=len, reverse=True)))
    mention = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)", re.ASCII)

    def follow(schema: Json) -> Json:
        if "description" in schema:
            schema["description"] = mention.sub(lambda m: names[m[0]], schema["description"])
        return schema

    changes = follow({"description": tool.description})
    return tool.model_copy(update=changes | {"parameters": map_schema(tool.parameters, follow)})


def _opaque_names(shown: list[_Shown]) -> list[_Shown]:
    names = {each.tool.name: f"tool_{number}" for number, each in enumerate(shown, 1)}
    hidden = []
    for number, each in enumerate(shown, 1):
        tool = _reworded(each.tool, names)
        # Generated schemas repeat the name in their title.
        changes = {"name": f"tool_{number}", "parameters": without("title")(tool.parameters)}
        hidden.append(replace(each, tool=tool.model_copy(update=changes)))
    return hidden


def _opaque_params(each: _Shown) -> _Shown:
    listed = parameter_names(each.tool.parameters)
    names = {name: f"arg_{number}" for number, name in enumerate(listed, 1)}
    tool = _reworded(each.tool, names)
    parameters = map_schema(rename_parameters(tool.parameters, names), without("title"))
    written = {new: old for old, new in each.params.items()}
    params = {written.get(old, old): new for old, new in names.items()}
    return replace(each, tool=tool.model_copy(update={"parameters": parameters}), params=params)


def _with_distractors(shown: list[_Shown], count: int, materials: Materials) -> list[_Shown]:
    """A larger count adds to a smaller one's tools, and the suite's own keep their order."""
    taken = {_plain(name) for each in shown for name in (each.written.name, each.tool.name)}
    candidates = {_plain(tool.name): tool for tool in materials.pool}
    free = [tool for name, tool in candidates.items() if name not in taken]
    if len(free) < count:
        raise InputError(
            f"distractors:{count} needs more than the {plural(len(free), 'tool')} that the pool "
            "has beside the suite's. Ask for fewer, or name a larger pool with --distractors."
        )
    crowded = list(shown)
    for tool in sorted(free, key=lambda tool: digest([materials.seed, tool.name]))[:count]:
        place = int(digest([materials.seed, "place", tool.name]), 16) % (len(crowded) + 1)
        crowded.insert(place, _Shown(tool, tool, added=True))
    return crowded


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _legal_names(names: list[str]) -> list[str]:
    """Names that every provider takes, all distinct. A legal name never changes."""
    taken = {name for name in names if _LEGAL.fullmatch(name)}
    legal = []
    for name in names:
        if not _LEGAL.fullmatch(name):
            stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-") or "tool"
            stem = stem if stem[0].isalpha() else f"_{stem}"
            name, number = stem[:64], 1
            while name in taken:
                number += 1
                name = f"{stem[:58]}_{number}"
            taken.add(name)
        legal.append(name)
    return legal
