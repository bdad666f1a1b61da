"""`generate`: drafting a suite with a writer model.

Arguments are drawn from the schemas first (`briefs`). The writer phrases a question for them
(`prompts`), the question is checked (`checks`), and the cases are written out (`suite_file`).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from whichtool.engine.engine import Engine
from whichtool.features.authoring.generate.briefs import Brief, CaseKind, plan_briefs
from whichtool.features.authoring.generate.checks import QuestionChecker
from whichtool.features.authoring.generate.prompts import EXAMPLES, SYSTEM, question_prompt
from whichtool.features.authoring.generate.suite_file import case_entries, suite_text
from whichtool.features.authoring.options import GenerateOptions
from whichtool.features.authoring.planning import (
    Workload,
    announce,
    check_options,
    chosen_tools,
    progress_printer,
)
from whichtool.features.authoring.writer import ATTEMPTS, Job, Writer
from whichtool.features.authoring.writer_log import WriterLog, writer_lines
from whichtool.loading.experiments import named_model
from whichtool.loading.tool_export import tools_reference
from whichtool.loading.tools import load_tools
from whichtool.loading.views import build_views
from whichtool.output.console import print_line
from whichtool.output.figures import money
from whichtool.types.base import Frozen
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool, Toolset
from whichtool.types.trial import Request
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import check_writable, write_file
from whichtool.util.text import plural

_BATCH_SIZE = 32


class Drafted(Frozen):
    """The result of `generate`."""

    version: Literal[1] = 1
    path: Path | None
    """None when no question was usable, and so no file was written."""
    cases: dict[CaseKind, int]
    planned: int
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
    """Check the input and draw the arguments of every case, without sending a request."""
    sources = [str(source)] if isinstance(source, str | Path) else list(map(str, source))
    if not sources:
        raise InputError("name a source: a file, mcp:COMMAND, mcp:URL or python:FILE.py:NAME.")
    if out.suffix.lower() == ".json":
        raise InputError(Problem("would hold YAML. Name a .yaml file.", str(out)))
    check_writable(out, overwrite=False)
    check_options(options, "generate")
    model, toolset = named_model(writer, options), load_tools(sources, options)
    tools = _with_variant_descriptions(toolset, options)
    wanted = chosen_tools(settings.tool, [tool.name for tool in tools])
    covered = [tool for tool in tools if tool.name in wanted]
    briefs, unsampled = plan_briefs(tools, covered, settings, options.seed or 0)
    return GeneratePlan(sources, model, out, options, toolset, tools, wanted, briefs, unsampled)


def _with_variant_descriptions(toolset: Toolset, options: Options) -> tuple[Tool, ...]:
    """The tools with a variant's descriptions. Arguments still follow the schemas as written."""
    if not options.variants:
        return toolset.tools
    placeholder = (Case(id="", question="", expect=((),)),)
    suite = Suite(
        name="the tools", tools=toolset.tools, cases=placeholder, rewrites=toolset.rewrites
    )
    [view] = build_views(suite, {"shown": options.variants[0]}, options)
    shown = {view.written_name(tool.name): tool.description for tool in view.tools}
    return tuple(
        tool.model_copy(update={"description": shown.get(tool.name, tool.description)})
        for tool in toolset.tools
    )


@dataclass(frozen=True)
class GeneratePlan:
    sources: list[str]
    writer_model: Model
    out: Path
    options: Options
    toolset: Toolset
    tools: tuple[Tool, ...]
    """The tools with the descriptions that the writer is shown."""
    wanted: list[str]
    """The tools to write cases for."""
    briefs: list[Brief]
    unsampled: list[str]
    """The wanted tools for which no valid arguments were found."""

    @property
    def seed(self) -> int:
        return self.options.seed or 0

    def estimate(self) -> Workload:
        with Engine(self.options, decides_exit_code=False) as engine:
            return self._workload(engine)

    def run(self) -> Drafted:
        with Engine(self.options, decides_exit_code=False) as engine:
            announce(self._workload(engine), self.options)
            engine.connect(self.writer_model, self._first_requests())
            writer = Writer(engine, self.writer_model)
            drafted = self._draft_questions(writer)
            if drafted:
                self._write_suite(drafted)
            return Drafted(
                path=self.out if drafted else None,
                cases=dict(Counter(brief.kind for brief, _ in drafted)),
                planned=len(self.briefs),
                uncovered=self._uncovered(drafted, writer),
                writer=writer.log(),
                requests=engine.requests,
                complete=bool(drafted) and not writer.errors,
            )

    def _workload(self, engine: Engine) -> Workload:
        costs = engine.estimate_costs(self.writer_model, self._first_requests())
        cost = None if None in costs else sum(filter(None, costs))
        max_requests = len(costs) + (ATTEMPTS - 1) * len(self.briefs)
        summary = (
            f"{plural(len(self.briefs), 'case')} planned for {plural(len(self.wanted), 'tool')}: "
            f"{plural(len(costs), 'request')} to send (estimated cost: {money(cost)}), and at "
            f"most {max_requests:,} with further attempts."
        )
        return Workload(
            summary=summary, requests=max_requests, notices=tuple(map(str, self.toolset.warnings))
        )

    def _first_requests(self) -> list[Request]:
        return [self._job(brief, QuestionChecker(())).request() for brief in self.briefs]

    def _job(self, brief: Brief, checker: QuestionChecker) -> Job[str]:
        return Job(
            subject="" if brief.kind == "no-call" else brief.tool.name,
            system=SYSTEM,
            examples=EXAMPLES,
            prompt=question_prompt(brief),
            keys=("question", "message", "text", "questions", "cases"),
            accept=partial(checker.accept, brief),
            repeat=abs(self.seed) * 1000 + brief.number,
        )

    def _draft_questions(self, writer: Writer) -> list[tuple[Brief, str]]:
        """Return each brief that got a usable question, with that question."""
        checker, progress = QuestionChecker(self.tools), progress_printer(self.options)
        drafted: list[tuple[Brief, str]] = []
        for start in range(0, len(self.briefs), _BATCH_SIZE):
            batch = self.briefs[start : start + _BATCH_SIZE]
            questions = writer.write([self._job(brief, checker) for brief in batch])
            drafted += [(brief, text) for brief, text in zip(batch, questions, strict=True) if text]
            progress(f"{start + len(batch)} of {len(self.briefs)} tried, {len(drafted)} kept")
        return drafted

    def _write_suite(self, drafted: Sequence[tuple[Brief, str]]) -> None:
        kinds = {value.kind for brief, _ in drafted for value in brief.given}
        text = suite_text(
            case_entries(drafted, self.tools),
            tools_reference(self.sources, self.toolset, self.options, self.out),
            self.writer_model.label,
            self.seed,
            has_dates=not kinds.isdisjoint({"date", "date-time"}),
        )
        write_file(self.out, text)

    def _uncovered(self, drafted: Sequence[tuple[Brief, str]], writer: Writer) -> dict[str, str]:
        covered = {brief.tool.name for brief, _ in drafted if brief.kind in ("direct", "near-miss")}
        uncovered = [tool for tool in self.wanted if tool not in covered]
        return {tool: self._why_uncovered(tool, writer) for tool in uncovered}

    def _why_uncovered(self, tool: str, writer: Writer) -> str:
        if tool in self.unsampled:
            return "no valid arguments were found for its schema. Write its cases yourself."
        reasons = Counter(answer.reason for answer in writer.rejected if answer.subject == tool)
        if not reasons:
            return "the writer did not answer."
        return f"its questions were dropped, most often as: {reasons.most_common(1)[0][0]}."


def print_drafted(drafted: Drafted) -> None:
    if drafted.path is None:
        print_line("No usable case was drafted, so no file was written.", "bold red")
    else:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in drafted.cases.items())
        made = plural(sum(drafted.cases.values()), "case")
        print_line(
            f"Wrote {made} of {drafted.planned:,} planned to {drafted.path}: {kinds}.", "bold"
        )
    for line in writer_lines(drafted.writer):
        print_line(line)
    if drafted.uncovered:
        print_line(f"No case covers {plural(len(drafted.uncovered), 'tool')}:", "yellow")
        for tool, why in drafted.uncovered.items():
            print_line(f"  {tool}: {why}")
    if drafted.writer.errors:
        print_line("Incomplete. Run it again with a new --out: cached answers are free.", "yellow")
    if drafted.path is not None:
        print_line("The cases are model-labelled. Read them before you rely on them.")
