"""`improve`: searching for better descriptions, and testing the finalist on held-out cases.

The cases are split, and the final test is paid for in advance (`budget`). `search` then rewrites
descriptions against the working cases. It overfits those, so only the final test counts, and that
allows for earlier tests on the same cases (`tries`).
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from whichtool.command.plan import plan_run
from whichtool.comparison.freshness import refresh_stale
from whichtool.comparison.held_out import MAX_TRIES, at_try
from whichtool.comparison.outline import terminal_outline
from whichtool.comparison.split import split_cases
from whichtool.comparison.stored import write_comparisons
from whichtool.comparison.types import MAX_GAP, Comparison
from whichtool.comparison.verdicts import compare_cells
from whichtool.comparison.wording import with_warnings
from whichtool.engine.engine import Engine
from whichtool.features.authoring.improve.budget import SearchBudget
from whichtool.features.authoring.improve.prompts import typical_request
from whichtool.features.authoring.improve.search import RewriteSearch
from whichtool.features.authoring.improve.targets import RewriteAttempt
from whichtool.features.authoring.improve.tool_file import check_start, tools_to_write
from whichtool.features.authoring.improve.tries import TryCounter
from whichtool.features.authoring.options import ImproveOptions
from whichtool.features.authoring.planning import (
    Workload,
    announce,
    check_options,
    chosen_tools,
    progress_printer,
)
from whichtool.features.authoring.starting_point import (
    MIN_CHANGED_CASES,
    StartingPoint,
    starting_point,
)
from whichtool.features.authoring.writer import (
    ATTEMPTS,
    Writer,
    WriterLog,
    error_lines,
    writer_lines,
)
from whichtool.loading.experiments import Source, named_model
from whichtool.output.figures import money
from whichtool.output.outline import BLANK, Alert, Block, Detail, Paragraph, Phrase
from whichtool.output.screen import next_steps, print_screen
from whichtool.report.folder import publish
from whichtool.store.runs import new_folder
from whichtool.types.base import Frozen
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.settings import DEFAULT_OPTIONS, Model, Options
from whichtool.types.suite import Case
from whichtool.types.tool import Tool, tool_file_body
from whichtool.types.trial import CellKey
from whichtool.util.errors import InputError
from whichtool.util.files import write_file
from whichtool.util.text import listed, plural
from whichtool.util.yaml_writer import dump_yaml

_ENOUGH_HELD_OUT = 30
"""With fewer held-out cases, the verdict `better` takes a gain of more than 20 points."""


class Improvement(Frozen):
    """The result of `improve`, which is stored as `improve.json`."""

    version: Literal[1] = 1
    suite: str
    recommended: bool
    """True only when every held-out trial was answered and the verdict is `better`."""
    comparison: Comparison
    try_number: int | None = None
    """Which final test on these cases this was. None if there was no rewrite to test."""
    working: tuple[str, ...]
    held_out: tuple[str, ...]
    working_passed: tuple[float, float]
    """Working cases passed at the start and at the end. The search chose by this figure, so it
    overstates the gain."""
    attempts: tuple[RewriteAttempt, ...]
    stopped: str
    """Why the search ended."""
    writer: WriterLog
    errors: dict[str, int] = Field(default_factory=dict)
    """Trials of the search that got no answer, by cause."""
    requests: int
    complete: bool
    """False after any provider error."""
    path: Path | None = Field(default=None, exclude=True)


def improve(
    source: Source,
    writer: str | Model,
    options: Options = DEFAULT_OPTIONS,
    settings: ImproveOptions | None = None,
) -> Improvement:
    """Search for better descriptions, and test the one finalist on held-out cases.

    `options.out` gets `tools.yaml`, `comparison.json`, `improve.json` and the final test's run.
    """
    return plan_improve(source, writer, options, settings or ImproveOptions()).run()


def plan_improve(
    source: Source, writer: str | Model, options: Options, settings: ImproveOptions
) -> "ImprovePlan":
    """Check the input and split the cases, without sending a request."""
    check_options(options, "improve")
    start, writer_model = _load_with_writer(source, writer, options)
    plan = ImprovePlan(start, writer_model, options, settings)
    plan.tries.check_writable()
    return plan


def _load_with_writer(
    source: Source, writer: str | Model, options: Options
) -> tuple[StartingPoint, Model]:
    """Load the writer together with the model, so that it too may be a name from an eval file."""

    def load(**changes: object) -> Experiment:
        return plan_run(source, options.model_copy(update=changes)).experiment

    if not options.models:
        # Without -m, --api-base applies only to the writer.
        experiment = load(api_base=None, api_key_env=None)
    elif isinstance(writer, str) and writer not in options.models:
        both = load(models=(*options.models, writer))
        return starting_point(both.replace(models=both.models[:-1]), "improve"), both.models[-1]
    else:
        experiment = load()
    start = starting_point(experiment, "improve")
    return start, named_model(writer, options, [start.model])


class ImprovePlan:
    def __init__(
        self, start: StartingPoint, writer_model: Model, options: Options, settings: ImproveOptions
    ) -> None:
        check_start(start)
        self.start, self.writer_model = start, writer_model
        self.options, self.settings = options, settings
        self.editable = chosen_tools(settings.tool, list(start.tools))
        groups = start.groups
        if len(start.distinct_groups(start.cases)) == 1:
            # The search can still run. The final test counts one group, and so proves nothing.
            groups = {case.id: case.id for case in start.cases}
        self.working, self.held_out = split_cases(
            start.cases, groups, settings.held_out, start.experiment.seed
        )
        self.tries = TryCounter(start.cases)
        self.next_try = self.tries.next_number()
        if self.next_try > MAX_TRIES:
            raise InputError(
                f"improve has already tested {MAX_TRIES} rewrites on the cases of "
                f"{start.suite.name}, which is the limit, because with more tries one could win "
                "by chance. Write new cases, for instance with `whichtool generate`."
            )
        if not self.held_out:
            raise InputError(
                f"{start.suite.name} is too small to split: it asks only one question. Showing an "
                f"improvement needs at least {2 * MIN_CHANGED_CASES} cases, which "
                "`whichtool generate` can draft."
            )

    def estimate(self) -> Workload:
        with Engine(self.options) as engine:
            return self._reserve_final_test(engine)[1]

    def run(self) -> Improvement:
        start = self.start
        with Engine(self.options) as engine:
            budget, workload = self._reserve_final_test(engine)
            engine.connect(self.writer_model, [typical_request()])
            engine.connect(start.model, start.first_requests())
            folder = new_folder(self.options.out, f"{start.suite.name}-improve")
            announce(workload, self.options)
            found, run, tools = self.search_and_test(budget, folder)
        header = (
            f"Descriptions rewritten by {self.writer_model.label} for {start.model.label}.\n"
            f"{_recommendation(found)}"
        )
        instructions = (start.suite if start.view.version is None else start.view).instructions
        write_file(folder / "tools.yaml", dump_yaml(tool_file_body(tools, instructions), header))
        write_file(folder / "improve.json", found.model_dump_json(indent=2) + "\n")
        write_comparisons(folder, [found.comparison])
        publish(run, [found.comparison])
        return found

    def search_and_test(
        self, budget: SearchBudget, folder: Path | None
    ) -> tuple[Improvement, Run, list[Tool]]:
        """Return the result, the final test's run, and the finalist's tools."""
        start, engine, writer = self.start, budget.engine, budget.writer
        progress = progress_printer(self.options)
        search = RewriteSearch(start, self.working, self.editable, self.settings, budget, progress)
        stopped = search.run()
        progress(f"Final test on {plural(len(self.held_out), 'held-out case')}")
        run, comparison = self._final_test(engine, search.tools.values(), folder)
        try_number = None
        # Without a folder no result is kept, and without a rewrite none can be `better`.
        if folder and search.tools != start.tools:
            try_number = self.tries.record(run)
        [comparison] = with_warnings([at_try(comparison, try_number or 1)])
        found = Improvement(
            suite=start.suite.name,
            recommended=comparison.verdict == "better" and not (run.errors or comparison.harmed),
            comparison=comparison,
            try_number=try_number,
            working=tuple(case.id for case in self.working),
            held_out=tuple(case.id for case in self.held_out),
            working_passed=(search.passed_at_start, search.passed),
            attempts=tuple(search.attempts),
            stopped=stopped,
            writer=writer.log(),
            errors=dict(search.errors),
            requests=engine.requests,
            complete=not (run.errors or writer.errors or search.errors),
            path=folder,
        )
        return found, run, tools_to_write(start, search.tools, search.attempts)

    def _final_test(
        self, engine: Engine, tools: Iterable[Tool], folder: Path | None
    ) -> tuple[Run, Comparison]:
        start, before = self.start, self.start.view.variant
        after = "improved-again" if before == "improved" else "improved"
        experiment = start.experiment_for(
            [start.view, start.view_with(after, tools)], self.held_out
        )
        self._refresh_start(engine, experiment, variant=after)
        run = engine.run(experiment, folder)
        sides = CellKey(before, start.model.label), CellKey(after, start.model.label)
        [comparison] = compare_cells(run, [sides])
        return run, comparison

    def _refresh_start(self, engine: Engine, experiment: Experiment, **other: Any) -> list[Notice]:
        """Have the engine ask again where the starting wording's replies are too old to compare.

        Each trial is compared with the one whose key differs from its own by the `other` fields.
        """
        keys = (key for key in experiment.trial_keys() if key.variant == self.start.view.variant)
        pairs = ((key, key._replace(**other)) for key in keys)
        return refresh_stale(engine, experiment, pairs, MAX_GAP)

    def _reserve_final_test(self, engine: Engine) -> tuple[SearchBudget, Workload]:
        start = self.start
        # No run uses the repeat number -1, so it is never cached and gives a new request's price.
        everything = start.experiment_for([start.view], start.cases)
        new_keys = (key._replace(repeat=-1) for key in everything.trial_keys())
        uncached = engine.estimate(everything, new_keys)
        # The finalist will be asked now, so old replies cannot stand for the starting wording.
        held_out = start.experiment_for([start.view], self.held_out)
        stale = self._refresh_start(engine, held_out, repeat=-1)
        budget = SearchBudget(
            start,
            engine,
            Writer(engine, self.writer_model),
            reserved=self._to_send(engine, self.held_out) + start.max_requests(self.held_out),
            request_cost=(uncached.cost or 0) / uncached.requests,
            answer_cost=sum(
                filter(None, engine.estimate_costs(self.writer_model, [typical_request()]))
            ),
        )
        later_rounds = (self.settings.rounds - 1) * (start.max_requests(self.working) + ATTEMPTS)
        requests = self._check_one_round_fits(budget) + later_rounds
        if self.options.max_requests is not None:
            requests = min(requests, self.options.max_requests)
        summary = (
            f"Up to {plural(self.settings.rounds, 'rewrite')} will be tried on "
            f"{plural(len(self.working), 'working case')}, and the result tested on "
            f"{plural(len(self.held_out), 'held-out case')}. That takes at most "
            f"{plural(requests, 'request')}, of which {budget.reserved:,} are reserved for the "
            "final test."
        )
        notices = (
            *start.notices,
            *self._history_notices(),
            *_size_notices(len(self.held_out), len(start.distinct_groups(self.held_out))),
            *(notice.message for notice in (*stale, *uncached.notices)),
        )
        return budget, Workload(summary=summary, requests=requests, notices=notices)

    def _history_notices(self) -> Iterator[str]:
        if self.next_try > 1:
            yield (
                f"This would be try {self.next_try} of {MAX_TRIES} on these cases, so the verdict "
                "`better` needs stronger evidence than on the first try."
            )
        if self.start.suite.has_held_out:
            yield (
                "The suite's `held_out` file is not used: improve splits the other cases. Confirm "
                "a rewrite on that file with `whichtool compare --held-out`."
            )

    def _to_send(self, engine: Engine, cases: Sequence[Case]) -> int:
        """The most requests that `cases` still need under the starting wording."""
        cached = engine.estimate(self.start.experiment_for([self.start.view], cases)).cached
        return self.start.max_requests(cases) - cached

    def _check_one_round_fits(self, budget: SearchBudget) -> int:
        """Refuse limits too low for a search of one round, and return that search's requests."""
        at_start = self._to_send(budget.engine, self.working)
        requests, cost = budget.needs(self.working, ATTEMPTS)
        requests, cost = requests + at_start, cost + at_start * budget.request_cost
        why = (
            "is too small: measuring the current wording, one round and the final test on "
            f"{plural(len(self.held_out), 'case')} may take"
        )
        limits = self.options
        if limits.max_requests is not None and limits.max_requests < requests:
            raise InputError(f"--max-requests {limits.max_requests} {why} {requests:,}. Raise it.")
        if limits.max_cost is not None and limits.max_cost < cost:
            raise InputError(f"--max-cost {limits.max_cost:g} {why} {money(cost)}. Raise it.")
        return requests


def _size_notices(cases: int, groups: int) -> list[str]:
    """`cases` are held out, and form `groups` independent groups."""
    unit = "case" if cases == groups else "group"
    if groups < MIN_CHANGED_CASES:
        return [
            f"The suite is too small to prove anything: {plural(groups, unit)} held out, and "
            f"a rewrite must fix at least {MIN_CHANGED_CASES} of them to count as better. No "
            "rewrite will be recommended. Add cases, for instance with `whichtool generate`."
        ]
    if groups < _ENOUGH_HELD_OUT:
        return [
            f"With {groups} held-out {unit}s, only a large gain can be detected: at least "
            f"{MIN_CHANGED_CASES} fixed and none broken ({MIN_CHANGED_CASES / groups:.0%} of "
            "them)."
        ]
    return []


def _recommendation(found: Improvement) -> str:
    start, verdict = found.comparison.before, found.comparison.verdict
    if found.recommended:
        return f'Recommended: the rewrite beat "{start}" on cases that the writer never saw.'
    if not any(attempt.outcome == "kept" for attempt in found.attempts):
        return "Nothing to recommend: no rewrite was kept, so the wording is unchanged."
    if any(side.errors for side in found.comparison.sides):
        return "Not recommended: the final test is incomplete."
    if verdict == "worse":
        return f'Not recommended: the rewrite did worse than "{start}" on the held-out cases.'
    if harmed := found.comparison.harmed:
        return f"Not recommended: on the held-out cases the rewrite harms {listed(harmed)}."
    return f'Not recommended: the held-out cases do not show that it is better than "{start}".'


def _next_step(found: Improvement) -> str:
    if found.recommended:
        return "Read the new descriptions in tools.yaml, and copy them into your tools."
    if not found.complete:
        return "Some requests failed. Fix the cause of the errors, and run it again."
    final = found.comparison
    may_be_gain = final.verdict == "unclear" and (final.rate_change or 0) >= 0
    if found.try_number and may_be_gain and not final.harmed:
        return "Keep your descriptions, or add cases so that a smaller gain can be detected."
    return "Keep your descriptions."


def _search_outline(found: Improvement) -> list[Block]:
    kept = sum(attempt.outcome == "kept" for attempt in found.attempts)
    before, after = (f"{round(count, 1):g}" for count in found.working_passed)
    caveat = ", counting any unanswered as not passed" if found.errors else ""
    writer_line, *errors = writer_lines(found.writer)
    errors += error_lines(found.errors, "search trial")
    return [
        Paragraph(
            f"The search tried {plural(len(found.attempts), 'rewrite')} and kept {kept}. "
            f"It ended because {found.stopped.rstrip('.')}. {writer_line}"
        ),
        *map(Alert, errors[:1]),
        *(Detail([Alert(line)]) for line in errors[1:]),
        Paragraph(
            f"Working cases passed: {before} of {len(found.working):,} before, {after} "
            f"after{caveat}. The rewrites were chosen on these cases, so only the final test "
            "counts as evidence."
        ),
    ]


def print_improvement(found: Improvement) -> None:
    final_test = f"Final test, on {plural(len(found.held_out), 'held-out case')}"
    if (found.try_number or 1) > 1:
        final_test += f". This was try {found.try_number} on these cases, so the test was stricter"
    color = "green" if found.recommended else "yellow"
    blocks = [
        Paragraph(Phrase(_recommendation(found), "strong", color)),
        *next_steps([_next_step(found)]),
        BLANK,
        *_search_outline(found),
        BLANK,
        Paragraph(Phrase(f"{final_test}:", "strong")),
        *(block for block in terminal_outline([found.comparison]) if block != BLANK),
    ]
    files = {"Tools": "tools.yaml", "Report": "report.html"}
    print_screen(blocks, [f"{k}: {found.path / name}" for k, name in files.items() if found.path])
