"""Drafting a suite, finding the words that matter, and proving better ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from whichtool.command.execution import (
    plan_experiment,
)
from whichtool.comparison.stored import write_comparisons
from whichtool.engine.engine import Engine
from whichtool.features.authoring import files
from whichtool.features.authoring.blame.ablations import plan_ablations
from whichtool.features.authoring.blame.stored import write_blame
from whichtool.features.authoring.blame.verdicts import blame_workload, run_blame
from whichtool.features.authoring.generate.briefs import plan_briefs
from whichtool.features.authoring.generate.drafting import (
    case_entries,
    draft_cases,
    first_requests,
    uncovered,
)
from whichtool.features.authoring.improve.held_out import allot, plan_improvement, run_improve
from whichtool.features.authoring.improve.prompts import typical_request
from whichtool.features.authoring.improve.terminal import recommendation
from whichtool.features.authoring.subject import Subject, chosen_tools, subject_of
from whichtool.features.authoring.types import (
    Blame,
    BlameOptions,
    Drafted,
    GenerateOptions,
    Improvement,
    ImproveOptions,
    Workload,
)
from whichtool.features.authoring.writer import ATTEMPTS, Writer
from whichtool.loading.experiments import Source, named_model
from whichtool.loading.tool_references import tools_keys
from whichtool.loading.tools import load_tools
from whichtool.loading.views import build_views
from whichtool.output.console import note, warn
from whichtool.output.figures import money
from whichtool.report.folder import publish
from whichtool.store.runs import new_folder, write_run
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, Toolset
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import plural
from whichtool.util.writing import check_writable, write_file

__all__ = ["blame", "generate", "improve"]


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
    job = _Generation(source, writer, Path(out), options, settings or GenerateOptions())
    with Engine(options) as engine:
        _announce(job.workload(engine), options)
        return job.run(engine)


def plan_generate(
    source: Sequence[str], writer: str, out: Path, options: Options, settings: GenerateOptions
) -> Workload:
    job = _Generation(source, writer, out, options, settings)
    with Engine(options) as engine:
        return job.workload(engine)


class _Generation:
    def __init__(
        self,
        source: str | Path | Sequence[str | Path],
        writer: str | Model,
        out: Path,
        options: Options,
        settings: GenerateOptions,
    ) -> None:
        self.sources = [str(s) for s in ([source] if isinstance(source, str | Path) else source)]
        if not self.sources:
            raise InputError("name a source: a file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.")
        if out.suffix.lower() == ".json":
            raise InputError(Problem("would hold YAML. Name a .yaml file.", str(out)))
        check_writable(out, overwrite=False)
        _check(options, "generate")
        self.out, self.options, self.seed = out, options, options.seed or 0
        self.model, self.toolset = named_model(writer, options), load_tools(self.sources, options)
        tools = self.tools = _described(self.toolset, options)
        self.wanted = chosen_tools(settings.tool, [tool.name for tool in tools])
        covered = [tool for tool in tools if tool.name in self.wanted]
        self.briefs, self.unsampled = plan_briefs(tools, covered, settings, self.seed)

    def workload(self, engine: Engine) -> Workload:
        costs = engine.quote(self.model, first_requests(self.briefs, self.seed))
        cost = None if None in costs else sum(filter(None, costs))
        most = len(costs) + (ATTEMPTS - 1) * len(self.briefs)
        summary = (
            f"{plural(len(self.briefs), 'case')} planned for {plural(len(self.wanted), 'tool')}: "
            f"{plural(len(costs), 'request')} to send (estimated cost: {money(cost)}), and at "
            f"most {most:,} with further attempts."
        )
        return Workload(
            summary=summary, requests=most, notices=tuple(map(str, self.toolset.warnings))
        )

    def run(self, engine: Engine) -> Drafted:
        engine.ready(self.model, first_requests(self.briefs, self.seed))
        writer, tools = Writer(engine, self.model), self.tools
        drafted = draft_cases(self.briefs, tools, writer, self.seed, _progress(self.options))
        if drafted:
            text = files.suite_text(
                case_entries(drafted, tools),
                tools_keys(self.sources, self.toolset, self.options, self.out),
                self.model.label,
                self.seed,
                any(v.kind in ("date", "moment") for brief, _ in drafted for v in brief.given),
            )
            write_file(self.out, text)
        return Drafted(
            path=self.out if drafted else None,
            cases=dict(Counter(brief.kind for brief, _ in drafted)),
            planned=len(self.briefs),
            uncovered=uncovered(self.wanted, self.unsampled, drafted, writer.rejected),
            writer=writer.log(),
            requests=engine.requests,
            complete=bool(drafted) and not writer.errors,
        )


def _described(toolset: Toolset, options: Options) -> tuple[Tool, ...]:
    """The tools with a variant's descriptions. Arguments still follow the schemas as written."""
    if not options.variants:
        return toolset.tools
    anything = (Case(id="", question="", expect=((),)),)
    suite = Suite(name="the tools", tools=toolset.tools, cases=anything, rewrites=toolset.rewrites)
    [view] = build_views(suite, {"shown": options.variants[0]}, options)
    shown = {view.written_name(tool.name): tool.description for tool in view.tools}
    return tuple(
        tool.model_copy(update={"description": shown.get(tool.name, tool.description)})
        for tool in toolset.tools
    )


def blame(
    source: Source, options: Options = DEFAULT_OPTIONS, settings: BlameOptions | None = None
) -> Blame:
    """Remove one sentence, parameter description or enum at a time, and judge each by the result.

    `options.out` gets `blame.json`, `report.html` and the trials, which `open_run` reads.
    Provider errors are in `Blame.errors`.
    """
    subject = _subject(source, options, "blame")
    ablations = plan_ablations(subject, settings or BlameOptions())
    with Engine(options) as engine:
        workload = blame_workload(subject, ablations, engine)
        engine.ready(subject.model, subject.opening_requests())
        folder = new_folder(options.out, f"{subject.suite.name}-blame")
        _announce(workload, options)
        found, run = run_blame(subject, ablations, engine)
    found = found.model_copy(update={"path": folder})
    write_run(folder, run.manifest, (result.trial for result in run.results))
    write_blame(folder, found)
    publish(replace(run, path=folder))
    return found


def plan_blame(source: Source, options: Options, settings: BlameOptions) -> Workload:
    subject = _subject(source, options, "blame")
    with Engine(options) as engine:
        return blame_workload(subject, plan_ablations(subject, settings), engine)


def improve(
    source: Source,
    writer: str | Model,
    options: Options = DEFAULT_OPTIONS,
    settings: ImproveOptions | None = None,
) -> Improvement:
    """Search for better descriptions, and test the one finalist on held-out cases.

    `options.out` gets `tools.yaml`, `comparison.json`, `improve.json` and the final test's run.
    """
    subject, model = _with_writer(source, writer, options)
    plan = plan_improvement(subject, settings or ImproveOptions())
    with Engine(options) as engine:
        allowance, workload = allot(plan, model, engine)
        engine.ready(model, [typical_request()])
        engine.ready(subject.model, subject.opening_requests())
        folder = new_folder(options.out, f"{subject.suite.name}-improve")
        _announce(workload, options)
        found, run, tools = run_improve(plan, allowance, folder, _progress(options))
    header = (
        f"Descriptions rewritten by {model.label} for {subject.model.label}.\n"
        f"{recommendation(found)}"
    )
    told = subject.suite if subject.view.version is None else subject.view
    write_file(folder / "tools.yaml", files.tools_text(tools, header, told.instructions))
    write_file(folder / "improve.json", found.model_dump_json(indent=2) + "\n")
    write_comparisons(folder, [found.comparison])
    publish(run, [found.comparison])
    return found


def plan_improve(
    source: Source, writer: str, options: Options, settings: ImproveOptions
) -> Workload:
    subject, model = _with_writer(source, writer, options)
    with Engine(options) as engine:
        return allot(plan_improvement(subject, settings), model, engine)[1]


def _subject(source: Source, options: Options, command: str) -> Subject:
    _check(options, command)
    return subject_of(plan_experiment(source, options), command)


def _with_writer(source: Source, writer: str | Model, options: Options) -> tuple[Subject, Model]:
    """The writer is loaded beside the model, so that it too may be a name from an eval file."""
    _check(options, "improve")
    if not options.models or not isinstance(writer, str) or writer in options.models:
        # Without -m, --api-base is the writer's alone.
        own = {} if options.models else {"api_base": None, "api_key_env": None}
        subject = subject_of(plan_experiment(source, options.model_copy(update=own)), "improve")
        return subject, named_model(writer, options, [subject.model])
    both = plan_experiment(source, options.model_copy(update={"models": (*options.models, writer)}))
    return subject_of(both.replace(models=both.models[:-1]), "improve"), both.models[-1]


def _check(options: Options, command: str) -> None:
    unused = [key for key in ("resume", "shard", "min_pass") if getattr(options, key) is not None]
    problems = [f"{command} does not take the option `{key}`. Leave it out." for key in unused]
    if len(options.variants) > 1:
        problems.append(f"{command} starts from one wording. Give -v once.")
    if problems:
        raise InputError(*problems)


def _announce(workload: Workload, options: Options) -> None:
    if options.progress:
        note(workload.summary)
        for notice in workload.notices:
            warn(notice)


def _progress(options: Options) -> Callable[[str], None]:
    return note if options.progress else lambda line: None
