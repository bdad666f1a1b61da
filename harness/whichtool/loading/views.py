"""Resolving variants: from steps as typed to what each case is shown."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path

from whichtool.errors import InputError, did_you_mean
from whichtool.loading.expectations import rejections
from whichtool.loading.git import read_at
from whichtool.loading.shape import Findings
from whichtool.loading.tools import DEFAULTS, Gatherer, beside, load_tools
from whichtool.schemas.walk import accepts_argument
from whichtool.scoring.matchers import unescape
from whichtool.text import literal
from whichtool.types.settings import Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, Toolset, View
from whichtool.variants.apply import BUILT_IN, DISTRACTORS, Materials, view_of


@dataclass
class ViewBuilder:
    options: Options = field(default_factory=Options)
    pool_base: Path = field(default_factory=Path)

    @cached_property
    def pool(self) -> tuple[Tool, ...]:
        if self.options.distractors:
            headers = Options(headers=self.options.headers)
            return load_tools(self.options.distractors, headers, self.pool_base).tools
        shipped = files("whichtool.variants").joinpath("pool.json").read_bytes()
        return tuple(map(Tool.model_validate, json.loads(shipped)))

    def views(self, suite: Suite, name: str, variant: str, base: Path) -> list[View]:
        steps, version = self._steps(suite, variant, base)
        rewrites = suite.rewrites | (version.rewrites if version else {})
        self._check(steps, suite, rewrites, base)
        pool = self.pool if any(map(DISTRACTORS.fullmatch, steps)) else ()
        if pool:  # a tool that another version dropped is still no distractor
            pool = tuple(t for t in pool if t.name not in {own.name for own in suite.tools})
        materials = Materials(rewrites, pool, self.options.seed or 0)
        show = partial(view_of, suite=suite.name, variant=name, steps=steps, materials=materials)

        def view(
            tools: tuple[Tool, ...], other: tuple[Tool, ...] | None, cases: list[Case]
        ) -> View:
            if other is None:
                return show(tools)
            unfit = {case.id: why for case in cases if (why := _unfit(case, tools, other))}
            return show(other).model_copy(update={"version": other, "unfit": unfit})

        shared = [case for case in suite.cases if case.tools is None]
        views = [view(suite.tools, version.tools if version else None, shared)] if shared else []
        own = [case for case in suite.cases if case.tools is not None]
        others = _own_versions(suite, variant, version) if own and version else {}
        for case in own:
            each = view(suite.tools_for(case), others.get(case.id), [case])
            if version and case.id not in others:
                each = each.model_copy(
                    update={"unfit": {case.id: "its tools are not in that version"}}
                )
            views.append(each.model_copy(update={"case_id": case.id}))
        return views

    def _steps(self, suite: Suite, variant: str, base: Path) -> tuple[list[str], Toolset | None]:
        """The steps to apply, and the other version of the tools that they start from, if any."""
        whole = variant in suite.rewrites or beside(base, variant).is_file()
        steps = [variant] if whole else [step.strip() for step in variant.split("+")]
        while len(steps) > 1 and steps[0] == "original" and "original" not in suite.rewrites:
            del steps[0]
        first = steps[0]
        if first in suite.rewrites or first in BUILT_IN or not _is_version(first, base):
            return steps, None
        # The filters were checked against today's tools; another version may lack their names.
        if first.startswith("git:"):
            return steps[1:], _at_commit(suite, first.removeprefix("git:"), self.options)
        gathered = Gatherer(Findings())
        gathered.add_file(beside(base, first))
        return steps[1:], _finish(gathered, self.options)

    def _check(
        self, steps: list[str], suite: Suite, rewrites: Mapping[str, object], base: Path
    ) -> None:
        faults = []
        for step in steps:
            if step in rewrites or step in BUILT_IN or DISTRACTORS.fullmatch(step):
                continue
            if _is_version(step, base):
                faults.append(f"{literal(step)} replaces the tools, so it must be the first step.")
            elif step.startswith("distractors"):
                faults.append(f"{literal(step)} needs a count, as in distractors:20.")
            else:
                guess = did_you_mean(step, [*rewrites, *BUILT_IN, "distractors:N", "git:REF"])
                faults.append(f"no variant {literal(step)} for the suite {suite.name}. {guess}")
        if faults:
            raise InputError(*faults)


def build_views(
    suite: Suite, variants: Mapping[str, str], options: Options = DEFAULTS
) -> tuple[View, ...]:
    builder = ViewBuilder(options)
    return tuple(
        v for name, steps in variants.items() for v in builder.views(suite, name, steps, Path())
    )


def _is_version(step: str, base: Path) -> bool:
    looks_like_file = step.lower().endswith((".yaml", ".yml", ".json"))
    return step.startswith("git:") or looks_like_file or beside(base, step).is_file()


def _finish(gathered: Gatherer, options: Options) -> Toolset:
    gathered.complete = False  # so a filter that matches nothing in this version is no error
    toolset = gathered.finish(options)
    gathered.found.raise_errors()
    return toolset


def _at_commit(suite: Suite, ref: str, options: Options) -> Toolset:
    if not suite.tools:
        return Toolset((), {}, {})
    if not suite.tool_sources:
        raise InputError(
            f"git:{ref} needs tools that come from a file, and these come from a server or from "
            "code. Commit a snapshot (`whichtool import SOURCE --out tools.yaml`) and use that."
        )
    gathered = Gatherer(Findings(), partial(read_at, ref))
    for source in suite.tool_sources:
        # A suite with tools inline also leads to the files that it names.
        if source == suite.path or suite.path not in suite.tool_sources:
            gathered.add_file(Path(source))
    return _finish(gathered, options)


def _own_versions(suite: Suite, variant: str, version: Toolset) -> dict[str, tuple[Tool, ...]]:
    """For cases that bring their own tools, the other version of those."""
    first = next(step for step in map(str.strip, variant.split("+")) if step != "original")
    if not first.startswith("git:") or suite.path is None:
        return {case.id: version.tools for case in suite.cases if version.tools}
    read = partial(read_at, first.removeprefix("git:"))
    doc = read(Path(suite.path))
    entries = doc.data.get("cases") if isinstance(doc.data, dict) else None
    ids = {case.question: case.id for case in suite.cases}
    found = {}
    for index, entry in enumerate(entries if isinstance(entries, list) else []):
        if isinstance(entry, dict) and entry.get("tools") is not None:
            gathered = Gatherer(Findings(), read)
            gathered.add_inline(doc, ["cases", index, "tools"])
            name = doc.typed(["cases", index, "id"]) or entry.get("id")
            found[str(name or ids.get(str(entry.get("question"))))] = _finish(
                gathered, DEFAULTS
            ).tools
    return found


def _unfit(case: Case, written: tuple[Tool, ...], version: tuple[Tool, ...]) -> str | None:
    """Why the case cannot be put to this version as it was meant."""
    now, then = ({tool.name: tool.parameters for tool in tools} for tools in (written, version))
    past = [call.tool for message in case.history for call in message.calls]
    if absent := sorted({*case.expected_tools(), *past}.difference(then)):
        return f"there is no tool {absent[0]}"
    for call in (call for answer in case.expect for call in answer if call.args):
        args = call.args or {}
        for name in map(unescape, args):
            if not accepts_argument(then[call.tool], name):
                return f"{call.tool} has no argument {name}"
        known = rejections(args, now[call.tool], case.strings)
        for fault in rejections(args, then[call.tool], case.strings):
            if fault not in known:
                return f"{call.tool}: {fault[1].removesuffix('.')}"
    return None
