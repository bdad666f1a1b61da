"""`generate`: drafting a suite with a writer model.

The writer proposes each question with its call (`drafting`). The cases are then run like any suite,
with the writer as the model, which now sees only the question and the tools. A case that it fails
may be wrong or merely hard, so it is kept and tagged `unreviewed`.
"""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field

from whichtool.engine.engine import Engine
from whichtool.features.authoring.generate.drafting import (
    Assignment,
    Drafter,
    Proposal,
    expectation,
    plan_assignments,
)
from whichtool.features.authoring.generate.prompts import CaseKind, system_prompt
from whichtool.features.authoring.options import GenerateOptions
from whichtool.features.authoring.planning import Workload, announce, check_options, chosen_tools
from whichtool.features.authoring.writer import Writer, WriterLog, writer_lines
from whichtool.loading.experiments import named_model
from whichtool.loading.suites import load_suite
from whichtool.loading.tool_export import tools_reference
from whichtool.loading.tools import load_tools
from whichtool.loading.views import build_views
from whichtool.output.console import print_line
from whichtool.output.figures import money
from whichtool.scoring.groups import case_groups, linked_sets
from whichtool.types.base import Frozen, Json
from whichtool.types.experiment import Experiment
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.suite import UNREVIEWED, Case, Suite
from whichtool.types.tool import Toolset
from whichtool.types.trial import Request
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import check_writable, write_file
from whichtool.util.screen_size import fitting_with_rest
from whichtool.util.text import plural, shorten
from whichtool.util.words import fold, name_words
from whichtool.util.yaml_writer import Inline, dump_yaml

_HEADER = """\
Drafted by `whichtool generate`. Read the cases before you rely on them, and first those tagged
`unreviewed`: given only the question and the tools, the writer did not make the expected call."""
_LINES_PER_LIST = 5


class Drafted(Frozen):
    """The result of `generate`."""

    version: Literal[1] = 1
    path: Path | None
    """None when no case was usable, and so no file was written."""
    cases: dict[CaseKind, int]
    planned: int
    unreviewed: dict[str, str] = Field(default_factory=dict)
    """The ids of the cases whose label the check did not confirm, each with the reason."""
    uncovered: dict[str, str]
    """The tools that no case expects, each with the reason."""
    writer: WriterLog
    requests: int
    complete: bool
    """False after a provider error or a spent budget."""


def generate(
    source: str | Path | Sequence[str | Path],
    writer: str | Model,
    out: str | Path,
    options: Options = DEFAULT_OPTIONS,
    settings: GenerateOptions | None = None,
) -> Drafted:
    """Draft a suite for the tools of `source` into the new file `out`.

    A provider error or a spent budget does not raise: what was made is written, and
    `Drafted.complete` is false.
    """
    return plan_generate(source, writer, Path(out), options, settings or GenerateOptions()).run()


def plan_generate(
    source: str | Path | Sequence[str | Path],
    writer: str | Model,
    out: Path,
    options: Options,
    settings: GenerateOptions,
) -> "GeneratePlan":
    """Check the input, without sending a request."""
    sources = [str(source)] if isinstance(source, str | Path) else list(map(str, source))
    if not sources:
        raise InputError(
            "generate needs a source of tools: a file, skills:DIR, mcp:COMMAND, mcp:URL or "
            "python:FILE.py:NAME."
        )
    if out.suffix.lower() == ".json":
        raise InputError(
            Problem(
                "is a JSON file name, but the suite is YAML. Give --out a name that ends in .yaml.",
                str(out),
            )
        )
    check_writable(out, overwrite=False)
    check_options(options, "generate")
    model, toolset = named_model(writer, options), load_tools(sources, options)
    wanted = chosen_tools(settings.tool, [tool.name for tool in toolset.tools])
    return GeneratePlan(
        model,
        out,
        options,
        tools_key=tools_reference(sources, toolset, options, out),
        toolset=_with_variant_descriptions(toolset, options),
        assignments=plan_assignments(toolset.tools, wanted, settings),
        date_line=f"Today is {date.today():%A, %Y-%m-%d}.",
    )


def _with_variant_descriptions(toolset: Toolset, options: Options) -> Toolset:
    """The tools with a variant's descriptions. Arguments still follow the schemas as written."""
    if not options.variants:
        return toolset
    placeholder = (Case(id="", question="", expect=((),)),)
    suite = Suite(
        name="the tools", tools=toolset.tools, cases=placeholder, rewrites=toolset.rewrites
    )
    [view] = build_views(suite, {"shown": options.variants[0]}, options)
    shown = {view.written_name(tool.name): tool.description for tool in view.tools}
    tools = tuple(
        tool.model_copy(update={"description": shown.get(tool.name, tool.description)})
        for tool in toolset.tools
    )
    return replace(toolset, tools=tools)


@dataclass(frozen=True)
class GeneratePlan:
    writer_model: Model
    out: Path
    options: Options
    tools_key: Json
    """How the suite file refers to its tools."""
    toolset: Toolset
    """The tools with the descriptions that the writer is shown."""
    assignments: list[Assignment]
    date_line: str
    """The suite's system prompt, which keeps "next Friday" meaning the same on any day."""

    @property
    def planned(self) -> int:
        return sum(assignment.planned.total() for assignment in self.assignments)

    def estimate(self) -> Workload:
        with Engine(self.options, decides_exit_code=False) as engine:
            return self._workload(engine)

    def run(self) -> Drafted:
        with Engine(self.options, decides_exit_code=False) as engine:
            announce(self._workload(engine), self.options)
            engine.connect(self.writer_model, self._first_requests())
            writer = Writer(engine, self.writer_model)
            system = system_prompt(self.toolset, self.date_line)
            Drafter(writer, self.toolset, system, self.options.seed or 0).fill(self.assignments)
            drafts = [(a.tool, proposal) for a in self.assignments for proposal in a.kept]
            return Drafted(
                unreviewed=self._check_and_write(drafts, writer) if drafts else {},
                path=self.out if drafts else None,
                cases=dict(Counter(proposal.kind for _, proposal in drafts)),
                planned=self.planned,
                uncovered=self._uncovered(writer),
                writer=writer.log(),
                requests=engine.requests,
                complete=bool(drafts) and not writer.errors,
            )

    def _first_requests(self) -> list[Request]:
        system, seed = system_prompt(self.toolset, self.date_line), self.options.seed or 0
        return [assignment.request(system, seed) for assignment in self.assignments]

    def _workload(self, engine: Engine) -> Workload:
        """A model that cannot be sent these tools is refused here, before anything is spent."""
        stand_in = self._experiment(
            [{"question": "A question of about this length.", "expect": []}]
        )
        check = engine.estimate(stand_in)
        costs = engine.estimate_costs(self.writer_model, self._first_requests())
        needed = sum(assignment.min_requests for assignment in self.assignments)
        cost = None
        if check.cost is not None and None not in costs:
            drafting = sum(filter(None, costs)) * needed / len(self.assignments)
            cost = drafting + check.cost * self.planned
        most = self.planned + sum(assignment.max_requests for assignment in self.assignments)
        tools = sum(bool(assignment.tool) for assignment in self.assignments)
        summary = (
            f"{plural(self.planned, 'case')} planned for {plural(tools, 'tool')}: "
            f"{plural(needed, 'request')} to write them and {self.planned:,} to check them "
            f"(estimated cost: {money(cost)}), and at most {most:,} in all if answers must be "
            "rewritten."
        )
        notices = (*map(str, self.toolset.warnings), *(n.message for n in check.notices))
        return Workload(summary=summary, requests=most, notices=notices)

    def _experiment(self, entries: Sequence[Json]) -> Experiment:
        suite = load_suite({"system": self.date_line, "cases": entries}, self.toolset)
        variants = {"original": "original"}
        return Experiment(
            name=suite.name,
            suites=(suite,),
            variants=variants,
            views=build_views(suite, variants),
            models=(self.writer_model,),
        )

    def _check_and_write(
        self, drafts: Sequence[tuple[str, Proposal]], writer: Writer
    ) -> dict[str, str]:
        """Return the cases that the check did not confirm, each with the reason."""
        ids = _case_ids(drafts)
        questions = [proposal.question.strip() for _, proposal in drafts]
        expected = [expectation(proposal, self.toolset.tools) for _, proposal in drafts]
        experiment = self._experiment(
            [{"id": id, "question": questions[n]} | expected[n] for n, id in enumerate(ids)]
        )
        unreviewed = {}
        for result in writer.engine.run_trials(experiment, experiment.trial_keys()):
            if result.score is None:
                writer.errors[result.trial.error or "no answer"] += 1
                unreviewed[result.trial.case_id] = "the request that checks it failed"
            elif not result.score.passed:
                unreviewed[result.trial.case_id] = result.score.reason or ""

        groups, cases = _written_groups(drafts, experiment), []
        for n, (id, (_, proposal)) in enumerate(zip(ids, drafts, strict=True)):
            tags = [proposal.kind, UNREVIEWED] if id in unreviewed else [proposal.kind]
            case = {"id": id, "question": questions[n], "tags": Inline(tags)}
            case |= {"group": groups[id]} if id in groups else {}
            cases.append(case | {key: Inline(value) for key, value in expected[n].items()})
        labelled_by = f"model-labelled: written and checked by {self.writer_model.label}"
        top = {"labelled_by": labelled_by, "system": self.date_line} | self.tools_key
        write_file(self.out, dump_yaml(top | {"cases": cases}, _HEADER, width=10_000))
        return unreviewed

    def _uncovered(self, writer: Writer) -> dict[str, str]:
        uncovered = {}
        for assignment in self.assignments:
            if (tool := assignment.tool) and not any(case.call for case in assignment.kept):
                reasons = Counter(r.reason for r in writer.rejected if r.subject == tool)
                uncovered[tool] = (
                    "its drafts were unusable (most common reason: "
                    f"{reasons.most_common(1)[0][0]})."
                    if reasons
                    else "the writer did not answer."
                )
        return uncovered


def _case_ids(drafts: Sequence[tuple[str, Proposal]]) -> list[str]:
    counts: Counter[str] = Counter()
    ids = []
    for tool, proposal in drafts:
        kind = [] if proposal.kind == "direct" else [proposal.kind]
        prefix = "-".join([*name_words(tool), *kind]) or "case"
        counts[prefix] += 1
        ids.append(f"{prefix}-{counts[prefix]}")
    return ids


def _written_groups(
    drafts: Sequence[tuple[str, Proposal]], experiment: Experiment
) -> dict[str, str]:
    """By case id, the group of the cases that share a scenario, or a call with its arguments.

    A written group turns off a case's automatic grouping. So it also takes in the cases that would
    have been grouped with its members, and no other case gets one.
    """
    automatic, ids = case_groups(experiment), [key.case_id for key in experiment.cases]
    links: list[list[Hashable]] = [[automatic[key]] for key in experiment.cases]
    for own, (tool, proposal) in zip(links, drafts, strict=True):
        if scenario := fold(proposal.scenario or ""):
            own.append(("scenario", tool, scenario))
        if proposal.call and proposal.call.arguments:
            own.append(("call", tool, json.dumps(proposal.call.arguments, sort_keys=True)))
    return {
        ids[index]: ids[members[0]]
        for members in linked_sets(links)
        if len({links[member][0] for member in members}) > 1
        for index in members
    }


def print_drafted(drafted: Drafted, next_step: str) -> None:
    if drafted.path is None:
        print_line("No usable case was drafted, so no file was written.", "bold red")
    else:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in drafted.cases.items())
        made = f"{sum(drafted.cases.values()):,} of {plural(drafted.planned, 'planned case')}"
        print_line(f"Wrote {made} to {drafted.path}: {kinds}.", "bold")
    if drafted.writer.errors:
        out = " with a new --out" if drafted.path else ""
        print_line(
            f"Next: some requests failed. Run it again{out}; cached answers cost nothing.", "yellow"
        )
    elif drafted.path is None:
        print_line("Next: try a more capable model as --writer.")
    else:
        print_line(f"Next: {next_step}")
    if drafted.path is not None:
        print_line(
            "The cases are model-labelled, so check a run of them with `whichtool review RUN`."
        )
    for line in writer_lines(drafted.writer):
        print_line(line)
    count = plural(len(drafted.unreviewed), "case")
    _print_reasons(
        f"A second request did not confirm {count}, now tagged `unreviewed`:", drafted.unreviewed
    )
    _print_reasons(f"No case covers {plural(len(drafted.uncovered), 'tool')}:", drafted.uncovered)


def _print_reasons(heading: str, reasons: dict[str, str]) -> None:
    if not reasons:
        return
    print_line(heading, "yellow")
    lines = [f"  {name}: {shorten(' '.join(why.split()), 150)}" for name, why in reasons.items()]
    for line in fitting_with_rest(lines, _LINES_PER_LIST, "  and {:,} more".format):
        print_line(line)
