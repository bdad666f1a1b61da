"""Turning each variant's steps into views, which say what each case is shown."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from whichtool.loading.tools import load_tools
from whichtool.loading.versions import ToolVersion, version_at_commit, version_in_file, why_unfit
from whichtool.types.base import Json
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options, SourceOptions
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.files import resolve_from
from whichtool.util.text import literal
from whichtool.variants.apply import build_view
from whichtool.variants.draft import StepInputs
from whichtool.variants.names import rename_mentions
from whichtool.variants.steps import STEPS, VariantStep, parse_variant
from whichtool.variants.visible_tools import SEARCH_TOOL


@dataclass
class ViewBuilder:
    options: Options = field(default_factory=Options)
    pool_base: Path = field(default_factory=Path)
    warnings: list[Problem] = field(default_factory=list)

    @cached_property
    def pool(self) -> tuple[Tool, ...]:
        if self.options.distractors:
            headers = SourceOptions(headers=self.options.headers)
            return load_tools(self.options.distractors, headers, self.pool_base).tools
        shipped = files("whichtool.variants").joinpath("pool.json").read_bytes()
        return tuple(map(Tool.model_validate, json.loads(shipped)))

    def views(self, suite: Suite, name: str, variant: str, base: Path) -> list[View]:
        """One view for the cases that share the suite's tools, and one for each other case."""
        whole = [variant] if _is_file(variant, base) else []  # a path may hold a `+`
        steps = parse_variant(variant, [*suite.rewrites, *whole])
        version = None
        if steps and steps[0].text not in suite.rewrites and _is_version(steps[0], base):
            version, steps = self._version(suite, steps[0].text, base), steps[1:]
        rewrites = suite.rewrites | (version.toolset.rewrites if version else {})
        steps = tuple(VariantStep(s.text, s.text) if s.text in rewrites else s for s in steps)
        _check_steps(steps, suite, rewrites, base)

        pool: Sequence[Tool] = ()
        if any("catalogue" in step.changes for step in steps):
            # A tool that another version dropped is still no distractor.
            own = {tool.name for tool in suite.tools}
            pool = [tool for tool in self.pool if tool.name not in own]
        inputs = StepInputs(rewrites, pool, self.options.seed or 0, base)

        def view(cases: list[Case]) -> View:
            tools, fields = _initial_view(suite, cases, version)
            shown = build_view(
                tools, steps=steps, inputs=inputs, suite=suite.name, variant=name, **fields
            )
            # A prompt file is read without trailing whitespace, while `system: |` keeps it.
            same = [
                case.system
                for case in cases
                if shown.system_file and case.system.rstrip() == shown.system
            ]
            shown = shown.model_copy(update={"system": same[0]}) if same else shown
            _check_search(shown)
            self._warn_of_old_names(shown, cases, steps, suite)
            return shown

        shared = [case for case in suite.cases if case.tools is None]
        groups = [shared, *([case] for case in suite.cases if case.tools is not None)]
        return [view(cases) for cases in groups if cases]

    def _version(self, suite: Suite, step: str, base: Path) -> ToolVersion:
        if not step.startswith("git:"):
            return version_in_file(suite, resolve_from(base, step), self.options)
        version = version_at_commit(suite, step.removeprefix("git:"), self.options)
        self.warnings += version.warnings
        return version

    def _warn_of_old_names(
        self, view: View, cases: list[Case], steps: Sequence[VariantStep], suite: Suite
    ) -> None:
        """Warn if a prompt uses a renamed tool's old name, which would bias the comparison."""
        prompts = {view.prompt_for(case) for case in cases}
        renames = any(not step.kind or step.name == "opaque-names" for step in steps)
        for shown, written in view.names.items() if renames else ():
            if any(rename_mentions(prompt, {written: shown}) != prompt for prompt in prompts):
                message = (
                    f"the system prompt mentions {written}, which {literal(view.variant)} shows "
                    f"as {shown}. To change the prompt too, add the step system:FILE."
                )
                self.warnings.append(Problem(message, suite.path))


def _initial_view(
    suite: Suite, cases: list[Case], version: ToolVersion | None
) -> tuple[Sequence[Tool], Json]:
    """The tools that the steps start from, and the other fields of the view."""
    case = cases[0]
    shared, written = case.tools is None, suite.tools_for(case)
    fields: Json = {
        "case_id": None if shared else case.id,
        "instructions": (suite if shared else case).instructions,
        "source_instructions": suite.origin.source_instructions,
    }
    if version is None:
        return written, fields
    prompts = version.case_systems
    fields["system"] = version.system
    fields["case_systems"] = {
        member.id: prompts[member.id] for member in cases if member.id in prompts
    }
    toolset = version.toolset if shared else version.own_tools.get(case.id)
    if toolset is None:
        return written, fields | {"unfit": {case.id: "its tools are not in that version"}}
    unfit = {
        member.id: why for member in cases if (why := why_unfit(member, written, toolset.tools))
    }
    changes = {"version": toolset.tools, "unfit": unfit, "instructions": toolset.instructions}
    return toolset.tools, fields | changes | {
        "source_instructions": toolset.origin.source_instructions
    }


def _check_steps(
    steps: Sequence[VariantStep], suite: Suite, rewrites: Mapping[str, object], base: Path
) -> None:
    forms = [f"{name}:{kind.argument}".rstrip(":") for name, kind in STEPS.items()]
    faults = []
    for step in (step for step in steps if not step.kind and step.text not in rewrites):
        if _is_version(step, base):
            faults.append(f"{literal(step.text)} replaces the tools, so it must be the first step.")
        else:
            guess = did_you_mean(step.text, [*rewrites, "original", *forms, "git:REF"])
            faults.append(f"no variant {literal(step.text)} for the suite {suite.name}. {guess}")
    if faults:
        raise InputError(*faults)


def _check_search(view: View) -> None:
    name = SEARCH_TOOL.name
    if view.search and name in (*view.names.values(), *(tool.name for tool in view.tools)):
        raise InputError(
            f"the step search adds a tool {name}, and one of the tools has that name. Rename "
            f"it in its source, leave it out with --exclude {name}, or use retrieve:K."
        )
    if view.lists_names and not view.search:
        raise InputError("list-names goes with search:K. Add that step, as in search:5+list-names.")


def check_tool_choice(views: Sequence[View], models: Sequence[Model]) -> None:
    """Under one variant, a model has one `tool_choice` for all the cases."""
    for choice in {json.dumps(view.request_params.get("tool_choice")) for view in views}:
        for name in re.findall(r'"name": "([\w.-]+)"', choice):
            known = {t.name for v in views for t in v.tools} | {SEARCH_TOOL.name}
            known.update(written for view in views for written in view.names.values())
            if name not in known:
                guess = did_you_mean(name, sorted(known))
                raise InputError(f"param:tool_choice names no tool: {literal(name)}. {guess}")
    for own in [model.params for model in models] or [{}]:
        choices: Json = {}
        for view in views:
            sent = view.merged_params(own).get("tool_choice")
            if choices.setdefault(view.variant, sent) != sent:
                raise InputError(
                    f"the tool that tool_choice names has no one name in {literal(view.variant)}, "
                    "as the cases have different tools. Run each set of tools on its own."
                )


def build_views(
    suite: Suite, variants: Mapping[str, str], options: Options = DEFAULT_OPTIONS
) -> tuple[View, ...]:
    builder = ViewBuilder(options)
    return tuple(
        v for name, steps in variants.items() for v in builder.views(suite, name, steps, Path())
    )


def _is_file(text: str, base: Path) -> bool:
    return text not in (*STEPS, "original") and os.path.isfile(resolve_from(base, text))


def _is_version(step: VariantStep, base: Path) -> bool:
    if step.kind:
        return False
    return step.text.startswith("git:") or step.names_a_file or _is_file(step.text, base)
