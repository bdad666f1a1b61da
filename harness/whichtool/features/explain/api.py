"""A run's failures by cause, cut to one screen or a token limit, whatever the run's size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from whichtool.comparison.arm import Grid
from whichtool.engine.results import open_run
from whichtool.features.explain.locate import Locator
from whichtool.features.explain.sources import project_files
from whichtool.features.explain.types import (
    CauseSummary,
    DoubtfulLabel,
    Example,
    ExplainedCause,
    Explanation,
    LeftOut,
    Wording,
)
from whichtool.report.cause_wording import (
    cause_advice,
    cause_claim,
    cause_detail,
    parameter_keywords,
)
from whichtool.report.extensions import custom_report_for
from whichtool.report.focus import Focus, alters_wording, focus_of, is_current, other_risky_variants
from whichtool.report.page_data import PageData
from whichtool.schemas.walk import properties
from whichtool.scoring.causes import Cause, FailedTrial, group_by_cause
from whichtool.scoring.rates import errors_in
from whichtool.types.run import Run
from whichtool.types.suite import UNREVIEWED
from whichtool.types.tool import Tool
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.files import relative_path
from whichtool.util.text import listed, literal, plural, printable, shorten
from whichtool.util.tokens import count_tokens

MAX_TOKENS = 2100
"""The limit for the result as compact JSON. The same result as text is a little shorter."""
_MAX_TOOLS = 3
_MAX_PARAMETERS = 4
_MAX_LABELS = 3
_MAX_LEFT_OUT = 3
_SHOWN_KEYWORDS = ("type", "enum", "const", "format", "pattern", "minimum", "maximum", "default")


def explain(
    run: Run | Path | str, tool: str | None = None, *, variant: str | None = None
) -> Explanation:
    """Group a run's failures by cause, each with the wording involved, examples and advice.

    `tool` keeps only the failures that involve it, and gives more of its wording. `variant` is by
    default the one that the run's headline is about. Held-out cases are never included.
    """
    return explain_within(run, tool, variant, fits_tokens)


def fits_tokens(explanation: Explanation) -> bool:
    return count_tokens(as_json(explanation)) <= MAX_TOKENS


def explain_within(
    run: Run | Path | str,
    tool: str | None,
    variant: str | None,
    is_small_enough: Callable[[Explanation], bool],
) -> Explanation:
    """Explain the first cause, and as many more as keep the result small enough."""
    run = _working_cases(run if isinstance(run, Run) else open_run(run))
    page = PageData(Grid.of(run))
    if variant is not None and variant not in page.variants:
        raise InputError(f"no variant {literal(variant)}. {did_you_mean(variant, page.variants)}")
    focus = focus_of(page) if variant is None else Focus.on_variant(page, variant)
    explainer = _Explainer(run, focus, tool)

    shown: list[ExplainedCause] = []

    def fits(cause: ExplainedCause) -> bool:
        return is_small_enough(explainer.result([*shown, cause]))

    for cause in explainer.causes:
        explained = explainer.explained(cause)
        if not fits(explained):
            explained = explained.model_copy(update={"examples": explained.examples[:2]})
        if shown and not fits(explained):
            break
        shown.append(explained)
    return explainer.result(shown)


def as_json(explanation: Explanation) -> object:
    return explanation.model_dump(mode="json", exclude_none=True)


def _working_cases(run: Run) -> Run:
    if custom := custom_report_for(run.path):
        message = f"was written by `{custom.command}`. Pass a folder that `whichtool run` wrote."
        raise InputError(Problem(message, str(run.path)))
    cases = run.experiment.cases
    results = tuple(result for result in run.results if not cases[result.trial.case].held_out)
    if not results:
        raise InputError(
            "the run has only held-out cases, which explain never shows. Explain a run of the "
            "other cases."
        )
    return replace(run, results=results)


class _Explainer:
    def __init__(self, run: Run, focus: Focus, tool: str | None) -> None:
        self._run, self._focus, self._tool = run, focus, tool
        tools = _all_tools(run)
        names = {known.name for known in tools}
        if tool is not None and tool not in names:
            raise InputError(f"no tool {literal(tool)}. {did_you_mean(tool, sorted(names))}")
        schemas = (known.parameters for known in tools if known.name == tool)
        self._parameter_count = max((len(properties(s, s)) for s in schemas), default=0)
        self._failures = [f for f in focus.failures if tool is None or tool in _involved(f)]
        self._doubted = {f.trial.case: f for f in self._failures if f.trial.case in focus.doubts}
        causes = group_by_cause([f for f in self._failures if f.trial.case not in self._doubted])
        self.causes = sorted(causes, key=lambda cause: not _risky(cause.failures))
        suite_files = [suite.path for suite in run.experiment.suites if suite.path]
        self._locator = Locator(project_files(run.path, suite_files) if causes else [], tools)
        self._notes = tuple(_clip(note, 70) for note in self._note_texts())

    def result(self, shown: Sequence[ExplainedCause]) -> Explanation:
        focus, rest = self._focus, self.causes[len(shown) :]
        largest = sorted(rest, key=lambda cause: -len(cause.failures))[:_MAX_LEFT_OUT]
        labels = list(self._doubted.values())
        return Explanation(
            run=str(self._run.path) if self._run.path else None,
            variant=_clip(focus.variant, 40),
            models=tuple(_clip(cell.model, 30) for cell in focus.cells[:5]),
            tool=self._tool,
            trials=len(focus.results) - errors_in(focus.results),
            failed=len(self._failures),
            risky=_risky(self._failures),
            notes=self._notes,
            causes=tuple(shown),
            doubtful_labels=tuple(map(self._doubtful_label, labels[:_MAX_LABELS])),
            left_out=LeftOut(
                causes=len(rest),
                trials=sum(len(cause.failures) for cause in rest),
                risky=sum(_risky(cause.failures) for cause in rest),
                largest=tuple(map(_summary, largest)),
                doubtful_labels=len(labels[_MAX_LABELS:]),
            ),
        )

    def explained(self, cause: Cause) -> ExplainedCause:
        # Risky calls first, and then one case for each tool before a second for any.
        by_case = {f.trial.case: f for f in sorted(cause.failures, key=lambda f: f.score.risky)}
        turns: dict[tuple[str, ...], int] = {}
        ranked = []
        for failure in by_case.values():
            turn = turns[tuple(failure.tools)] = turns.get(tuple(failure.tools), 0) + 1
            weight = max((cause.tools[tool] for tool in failure.tools), default=0)
            ranked.append(((not failure.score.risky, turn, -weight), failure))
        ranked.sort(key=lambda pair: pair[0])
        examples = [failure for _, failure in ranked[: 5 if self._tool else 3]]
        return ExplainedCause(
            **dict(_summary(cause)),
            detail=_clip(f"{cause_detail(cause)} {_other_risky_calls(cause)}", 60),
            edit=_clip(cause_advice(cause, self._focus.tools(cause.failures[0])), 60),
            wording=tuple(self._wordings(cause, examples)),
            examples=tuple(_example(f, cause.fault_in(f).reason) for f in examples),
        )

    def _wordings(self, cause: Cause, examples: Sequence[FailedTrial]) -> Iterator[Wording]:
        in_examples = [name for f in examples for name in f.tools if name in cause.tools]
        names = dict.fromkeys((*filter(None, [self._tool]), *cause.subject, *in_examples))
        is_first = cause is self.causes[0]
        for name in list(names)[:_MAX_TOOLS]:
            failure = next((f for f in cause.failures if name in _involved(f)), cause.failures[0])
            if not (tool := self._focus.tools(failure).get(name)):
                continue
            parameters = list(properties(tool.parameters, tool.parameters))
            if name == self._tool and is_first:
                yield self._wording(tool, None, 400)
                for parameter in sorted(parameters, key=lambda p: p != cause.argument)[
                    :_MAX_PARAMETERS
                ]:
                    yield self._wording(tool, parameter, 40)
            elif cause.argument in parameters and name in cause.subject:
                yield self._wording(tool, cause.argument, 150 if self._tool else 70)
            elif name != self._tool:
                yield self._wording(tool, None, 70)

    def _wording(self, tool: Tool, parameter: str | None, tokens: int) -> Wording:
        text, schema_text = tool.description, None
        if parameter is not None:
            schema = parameter_keywords(tool, parameter) or {}
            text = str(schema.get("description", ""))
            keywords = {key: schema[key] for key in _SHOWN_KEYWORDS if key in schema}
            required = parameter in tool.parameters.get("required", ())
            schema_text = _clip(f"{'required' if required else 'optional'} {literal(keywords)}", 45)
        location = self._locator.locate(tool, text, parameter)
        return Wording(
            tool=_clip(tool.name, 40),
            parameter=parameter and _clip(parameter, 30),
            text=_clip(text, tokens),
            schema_text=schema_text,
            file=location and relative_path(location.path, Path.cwd().resolve()).as_posix(),
            line=location and location.line,
            found=location and location.found,
        )

    def _doubtful_label(self, failure: FailedTrial) -> DoubtfulLabel:
        suite = next(s for s in self._run.experiment.suites if s.name == failure.trial.suite)
        return DoubtfulLabel(
            **dict(_example(failure, failure.main_fault.reason)),
            why=_clip(self._focus.doubts[failure.trial.case], 35),
            file=suite.path,
            line=failure.case.line,
        )

    def _note_texts(self) -> Iterator[str]:
        focus, page = self._focus, self._focus.page
        if note := page.top_section.held_out_note:
            yield note
        if risky := [other.variant for other in other_risky_variants(focus)]:
            yield f"Risky calls were made with another variant: {listed(risky, 3)}."
        if (errors := errors_in(focus.results)) and self._run.manifest.recorded:
            yield f"{plural(errors, 'trial')} had no recorded reply, and got no score."
        elif errors:
            yield (
                f"{plural(errors, 'trial')} got a provider error and no score. To retry, use "
                "`run --resume`."
            )
        if others := [name for name in page.variants if name != focus.variant]:
            yield f"To explain another variant, pass it with --variant: {listed(others, 4)}."
        if alters_wording(page, focus.variant):
            yield (
                "This variant changes the tools or the prompt before the model sees them, which "
                "may be the real cause. The wording below is your own, before that change."
            )
        elif not is_current(page, focus.variant):
            yield "This variant is an earlier commit. Its wording may have changed since."
        if self._tool and (count := self._parameter_count) > _MAX_PARAMETERS:
            yield (
                f"The tool has {count:,} parameters. Only {_MAX_PARAMETERS}, and any others "
                "involved in a failure, are shown."
            )
        blamed = {f.trial.case for cause in self.causes for f in cause.failures}
        if count := sum(UNREVIEWED in page.cases[key].tags for key in blamed):
            yield f"Unreviewed cases below, whose expectation may be wrong: {count:,}."
        if count := sum(bool(page.cases[key].xfail) for key in blamed):
            yield f"Known failures (xfail) among the cases below: {count:,}."


def _all_tools(run: Run) -> list[Tool]:
    experiment = run.experiment
    lists = [suite.tools for suite in experiment.suites]
    lists += (case.tools or () for case in experiment.cases.values() if not case.held_out)
    lists += (view.version or () for view in experiment.views if view.case_id is None)
    return [tool for tools in lists for tool in tools]


def _involved(failure: FailedTrial) -> set[str]:
    """The tools at fault, or for a broken reply the tools that were expected."""
    return {*failure.tools, *failure.score.risky_tools} or {call.tool for call in failure.expected}


def _risky(failures: Sequence[FailedTrial]) -> int:
    return sum(failure.score.risky for failure in failures)


def _other_risky_calls(cause: Cause) -> str:
    """A trial counts under one cause, which need not involve the tool that made it risky."""
    tools = (tool for failure in cause.failures for tool in failure.score.risky_tools)
    others = [tool for tool in dict.fromkeys(tools) if tool not in cause.tools]
    return f"The risky calls went to {listed(others, _MAX_TOOLS)}." if others else ""


def _summary(cause: Cause) -> CauseSummary:
    return CauseSummary(
        kind=cause.kind,
        title=_clip(cause_claim(cause), 45),
        trials=len(cause.failures),
        cases=cause.cases,
        risky=_risky(cause.failures),
    )


def _example(failure: FailedTrial, problem: str) -> Example:
    case = failure.case
    earlier = f"(after {plural(len(case.history), 'message')}) " if case.history else ""
    return Example(
        case=_clip(case.id, 30),
        question=_clip(earlier + case.last_user_message, 45),
        problem=_clip(problem, 45),
    )


def _clip(text: str, tokens: int) -> str:
    """The text on one line, cut to a number of tokens, as scripts differ in tokens per letter."""
    text = shorten(printable(" ".join(text.split())), 8 * tokens)
    while (count := count_tokens(text)) > tokens:
        text = shorten(text, min(len(text) - 1, len(text) * tokens // count))
    return text
