"""Turning each variant's steps into views, which say what each case is shown."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from whichtool.loading.commits import EvalOrigin, settings_at, split_ref
from whichtool.loading.fit import why_unfit
from whichtool.loading.renames import renamed_names, renamed_tools, renamed_view
from whichtool.loading.tools import load_tools
from whichtool.loading.versions import (
    ToolVersion,
    as_earlier_version,
    sources_at,
    version_at_commit,
    version_in_file,
)
from whichtool.types.base import Json
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options, SourceOptions
from whichtool.types.suite import Case, Suite, offered_tools
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.files import resolve_from
from whichtool.util.text import literal
from whichtool.variants.apply import build_view
from whichtool.variants.draft import StepInputs
from whichtool.variants.names import rename_mentions
from whichtool.variants.skills import with_skill_catalogue
from whichtool.variants.steps import STEPS, VariantStep, parse_variant
from whichtool.variants.visible_tools import SEARCH_TOOL


@dataclass(frozen=True)
class _Start:
    """What a variant starts from, and the steps that remain to be applied."""

    version: ToolVersion | None
    steps: Sequence[VariantStep]
    inputs: StepInputs
    pool: Callable[[], Sequence[Tool]]
    """Loads the distractors, which only some variants need."""
    fields: Json = field(default_factory=dict)
    """Further fields of each view."""


@dataclass
class ViewBuilder:
    options: Options = field(default_factory=Options)
    pool_base: Path = field(default_factory=Path)
    eval_origin: EvalOrigin | None = None
    warnings: list[Problem] = field(default_factory=list)

    @cached_property
    def pool(self) -> tuple[Tool, ...]:
        if self.options.distractors:
            headers = SourceOptions(headers=self.options.headers)
            return load_tools(self.options.distractors, headers, self.pool_base).tools
        return _shipped_pool()

    def views(self, suite: Suite, name: str, variant: str, base: Path) -> list[View]:
        """One view for the cases that share the suite's tools, and one for each other case."""
        if variant.strip().startswith("git:") and variant not in suite.rewrites:
            start = self._start_at_commit(suite, variant, base)
        else:
            start = self._start_today(suite, variant, base)
        version, inputs = start.version, start.inputs
        steps = tuple(
            VariantStep(step.text, step.text) if step.text in inputs.rewrites else step
            for step in start.steps
        )
        _check_steps(steps, suite, inputs.rewrites, base)
        if any("catalogue" in step.changes for step in steps):
            # A tool that another version dropped is still no distractor.
            own = {tool.name for tool in suite.tools}
            inputs = replace(inputs, pool=[tool for tool in start.pool() if tool.name not in own])

        def view(cases: list[Case]) -> View:
            tools, fields = _initial_view(suite, cases, version)
            fields |= start.fields
            shown = build_view(
                tools,
                steps=steps,
                inputs=inputs,
                cases=cases,
                suite=suite.name,
                variant=name,
                **fields,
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
            return renamed_view(shown, version.renames) if version else shown

        shared = [case for case in suite.cases if not _has_own_tools(case, version)]
        groups = [shared, *([case] for case in suite.cases if _has_own_tools(case, version))]
        return [view(cases) for cases in groups if cases]

    def _start_today(self, suite: Suite, variant: str, base: Path) -> _Start:
        whole = [variant] if _is_file(variant, base) else []  # a path may hold a `+`
        steps, version = parse_variant(variant, [*suite.rewrites, *whole]), None
        if steps and steps[0].text not in suite.rewrites and _is_version(steps[0], base):
            version = version_in_file(suite, steps[0].text, base, self.options)
            steps = steps[1:]
            if self.options.variants[:1] == (variant,):  # the side before
                version = as_earlier_version(version, suite)
        rewrites = suite.rewrites | (version.toolset.rewrites if version else {})
        inputs = StepInputs(rewrites, seed=self.options.seed or 0, folder=base)
        return _Start(version, steps, inputs, lambda: self.pool)

    def _start_at_commit(self, suite: Suite, variant: str, base: Path) -> _Start:
        """Nothing here falls back on the working tree."""
        ref, text = split_ref(variant, Path(suite.path).parent if suite.path else base)
        settings = settings_at(ref, self.options, self.eval_origin)
        version = version_at_commit(suite, settings)
        self.warnings += [*settings.warnings, *version.warnings]
        rewrites, named = version.toolset.rewrites, settings.variants
        if self.eval_origin and text.strip() in named and text.strip() not in rewrites:
            text, base = named[text.strip()], self.eval_origin.path.parent
        steps = parse_variant(text, rewrites)
        if steps and steps[0].names_a_file and steps[0].text not in rewrites:
            in_file = version_in_file(suite, steps[0].text, base, settings.options, settings.read)
            in_file = as_earlier_version(in_file, suite)
            version = replace(in_file, system=version.system, case_systems=version.case_systems)
            steps, rewrites = steps[1:], rewrites | in_file.toolset.rewrites
        todays = {*suite.rewrites, *(self.eval_origin.spec.variants if self.eval_origin else ())}
        for step in steps:
            if (
                step.text not in (*rewrites, *named)
                and step.text in todays
                and (not step.kind or step.text in suite.rewrites)
            ):
                raise InputError(
                    f"{literal(step.text)} is not defined at {ref}, and a `git:` variant reads "
                    "everything from its commit. Name a commit that has it, or leave it out."
                )

        def pool() -> Sequence[Tool]:
            if not (sources := settings.options.distractors):
                return _shipped_pool()
            unfiltered = settings.options.model_copy(update={"only": (), "exclude": ()})
            return sources_at(sources, settings.pool_base, settings, unfiltered, suite.origin).tools

        seed = settings.options.seed or 0
        inputs = StepInputs(rewrites, seed=seed, folder=base, read_text=settings.read_text)
        fields = {"commit": ref, "python_models": settings.python_models, "setup": settings.setup}
        return _Start(version, steps, inputs, pool, fields)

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


def _shipped_pool() -> tuple[Tool, ...]:
    shipped = files("whichtool.variants").joinpath("pool.json").read_bytes()
    return tuple(map(Tool.model_validate, json.loads(shipped)))


def _has_own_tools(case: Case, version: ToolVersion | None) -> bool:
    return case.id in version.own_tools if version else case.tools is not None


def _initial_view(
    suite: Suite, cases: list[Case], version: ToolVersion | None
) -> tuple[Sequence[Tool], Json]:
    """The tools that the steps start from, and the other fields of the view."""
    first, own = cases[0], _has_own_tools(cases[0], version)
    fields: Json = {"case_id": first.id if own else None}
    if version is None:
        return suite.tools_for(first) if own else suite.tools, fields | {
            "instructions": (first if own else suite).instructions,
            "source_instructions": suite.origin.source_instructions,
            "new_tools": suite.new_tools,
        }
    toolset = version.own_tools[first.id] if own else version.toolset
    offers = {case.id: version.case_offers.get(case.id, case.offer) for case in cases if not own}

    def misfit(case: Case) -> str | None:
        offer = offers.get(case.id)
        offered = offered_tools(
            renamed_tools(toolset.tools, version.renames),
            offer and renamed_names(offer, version.renames),
            renamed_names(version.new_tools, version.renames),
        )
        return version.unfit.get(case.id) or why_unfit(case, suite.tools_for(case), offered)

    prompts = version.case_systems
    return toolset.tools, fields | {
        "instructions": toolset.instructions,
        "source_instructions": toolset.origin.source_instructions,
        "system": version.system,
        "case_systems": {case.id: prompts[case.id] for case in cases if case.id in prompts},
        "version": toolset.tools,
        "new_tools": version.new_tools if any(offers.values()) else (),
        "case_offers": {} if own else version.case_offers,
        "unfit": {case.id: why for case in cases if (why := misfit(case))},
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
            f"search:K adds a tool named {name}, but one of your tools already has that name. "
            f"Rename it in its source, leave it out with --exclude {name}, or use retrieve:K."
        )
    if view.lists_names and not view.search:
        raise InputError(
            "list-names can only be used with search:K. Add that step, as in search:5+list-names."
        )


def check_tool_choice(views: Sequence[View], models: Sequence[Model]) -> None:
    """Under one variant, a model has one `tool_choice` for all the cases."""
    for choice in {json.dumps(view.request_params.get("tool_choice")) for view in views}:
        for name in re.findall(r'"name": "([\w.-]+)"', choice):
            known = {t.name for v in views for t in with_skill_catalogue(v.tools)} | {
                SEARCH_TOOL.name
            }
            known.update(written for view in views for written in view.names.values())
            if name not in known:
                guess = did_you_mean(name, sorted(known))
                raise InputError(
                    f"param:tool_choice refers to an unknown tool: {literal(name)}. {guess}"
                )
    for own in [model.params for model in models] or [{}]:
        choices: Json = {}
        for view in views:
            sent = view.merged_params(own).get("tool_choice")
            if choices.setdefault(view.variant, sent) != sent:
                raise InputError(
                    "the tool in tool_choice does not have the same name for every case in "
                    f"{literal(view.variant)}, as the cases have different tools. Run each set of "
                    "tools on its own."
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
