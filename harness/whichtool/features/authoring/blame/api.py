"""`blame`: finding which parts of the tools' definitions affect accuracy.

`ablations` chooses the parts to remove and the cases to ask, this module asks them, and `verdicts`
compares the results with and without each part.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from whichtool.command.plan import plan_run
from whichtool.comparison.freshness import refresh_stale
from whichtool.comparison.types import MAX_GAP
from whichtool.engine.engine import Engine
from whichtool.engine.expiry import is_deterministic
from whichtool.engine.manifest import new_manifest
from whichtool.features.authoring.blame.ablations import Ablation, plan_ablations
from whichtool.features.authoring.blame.stored import write_blame
from whichtool.features.authoring.blame.types import Blame
from whichtool.features.authoring.blame.verdicts import judge_parts
from whichtool.features.authoring.blame.wording import MINIMUM_SENTENCE
from whichtool.features.authoring.options import BlameOptions
from whichtool.features.authoring.planning import Workload, announce, check_options
from whichtool.features.authoring.starting_point import (
    MIN_CHANGED_CASES,
    StartingPoint,
    starting_point,
)
from whichtool.loading.experiments import Source
from whichtool.output.figures import money
from whichtool.report.folder import publish
from whichtool.store.runs import new_folder, write_run
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run, SentParams
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.suite import Case
from whichtool.types.trial import TrialKey
from whichtool.util.text import plural, shorten


def blame(
    source: Source, options: Options = DEFAULT_OPTIONS, settings: BlameOptions | None = None
) -> Blame:
    """Remove one sentence, parameter description or enum at a time, and judge each by the result.

    `options.out` gets `blame.json`, `report.html` and the trials, which `open_run` reads.
    Provider errors are in `Blame.errors`.
    """
    return plan_blame(source, options, settings or BlameOptions()).run()


def plan_blame(source: Source, options: Options, settings: BlameOptions) -> "BlamePlan":
    """Check the input and choose the parts and cases, without sending a request."""
    check_options(options, "blame")
    start = starting_point(plan_run(source, options).experiment, "blame")
    return BlamePlan(start, plan_ablations(start, settings), options)


@dataclass(frozen=True)
class BlamePlan:
    start: StartingPoint
    ablations: list[Ablation]
    options: Options

    def estimate(self) -> Workload:
        with Engine(self.options, decides_exit_code=False) as engine:
            return self._workload(engine)

    def run(self) -> Blame:
        with Engine(self.options, decides_exit_code=False) as engine:
            workload = self._workload(engine)
            engine.connect(self.start.model, self.start.first_requests())
            folder = new_folder(self.options.out, f"{self.start.suite.name}-blame")
            announce(workload, self.options)
            found, run = self.ask_and_judge(engine)
        found = found.model_copy(update={"path": folder})
        write_run(folder, run.manifest, (result.trial for result in run.results))
        write_blame(folder, found)
        publish(replace(run, path=folder))
        return found

    def ask_and_judge(self, engine: Engine) -> tuple[Blame, Run]:
        """Run the trials and judge every part. Nothing is written."""
        experiment, keys = self._planned_trials()
        sent, notices = engine.prepare(experiment)
        model = experiment.model_for_variant(self.start.model.label, self.start.view.variant)
        max_gap = None if is_deterministic(model, sent.get(model.label, SentParams())) else MAX_GAP
        results = engine.run_trials(experiment, keys)
        found = judge_parts(self.start, self.ablations, results, max_gap)
        # A part that the provider drops seems to have no effect, so the warnings are stored too.
        warnings = dict.fromkeys(notice.message for notice in notices)
        update = {"requests": engine.requests, "notices": (*found.notices, *warnings)}
        run = Run(new_manifest(experiment, recorded=True), tuple(results))
        return found.model_copy(update=update), run

    def _planned_trials(self) -> tuple[Experiment, list[TrialKey]]:
        """List the starting wording's trials first, and then those of each part in turn.

        In this order, a budget that runs out leaves complete results for the first parts.
        """
        start = self.start
        by_id = {case.id: case for ablation in self.ablations for case in ablation.cases}
        needed = tuple(by_id.values())
        arms = [(start.view, needed)]
        arms += [(ablation.view, ablation.cases) for ablation in self.ablations if ablation.cases]
        keys = [
            TrialKey(start.suite.name, case.id, view.variant, start.model.label, repeat)
            for view, cases in arms
            for case in cases
            for repeat in range(start.experiment.repeats)
        ]
        return start.experiment_for([view for view, _ in arms], needed), keys

    def _workload(self, engine: Engine) -> Workload:
        """This also tells the engine to ignore cached replies that are too old to compare."""
        experiment, keys = self._planned_trials()
        view = self.start.view
        pairs = [
            (key._replace(variant=view.variant), key) for key in keys if key.variant != view.variant
        ]
        stale = refresh_stale(engine, experiment, pairs, MAX_GAP)
        estimate = engine.estimate(experiment, keys)
        to_send = estimate.requests - estimate.cached
        cases = [experiment.cases[key.case] for key in keys]
        later_steps = sum(case.max_replies(bool(view.search)) - 1 for case in cases)
        summary = (
            f"{plural(len(self.ablations), 'part')} to remove: "
            f"{plural(estimate.requests, 'request')}, {estimate.cached:,} cached, "
            f"{to_send:,} to send. Estimated cost: {money(estimate.cost)}."
        )
        if later_steps:
            summary += f" Further steps may add {later_steps:,}."
        notices = [*self.start.notices, *(notice.message for notice in (*stale, *estimate.notices))]
        if names := self._tools_with_too_few(cases):
            notices.append(f"Too few cases expect {shorten(', '.join(names))}. {MINIMUM_SENTENCE}")
        limit = self.options.max_requests
        if limit is not None and limit < to_send:
            notices.append(f"--max-requests {limit} will leave the last parts incomplete.")
        return Workload(
            summary=summary, requests=to_send + later_steps, notices=tuple(dict.fromkeys(notices))
        )

    def _tools_with_too_few(self, cases: Sequence[Case]) -> list[str]:
        """The examined tools that too few of `cases` expect for a finding to be possible."""
        examined = {ablation.tool for ablation in self.ablations}
        groups = self.start.groups
        expected = {(groups[case.id], tool) for case in cases for tool in case.expected_tools()}
        counts = Counter(tool for _, tool in expected)
        return [
            name
            for name in self.start.tools
            if name in examined and counts[name] < MIN_CHANGED_CASES
        ]
