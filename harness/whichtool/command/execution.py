"""The function forms of `RunPlan`, for the features that do not use it yet."""

from collections.abc import Collection

from whichtool.command.plan import RunPlan, plan_run
from whichtool.engine.engine import Engine, Estimate
from whichtool.loading.experiments import Source
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.settings import Options


def plan_experiment(source: Source, options: Options, gone: Collection[str] = ()) -> Experiment:
    return plan_run(source, options, gone).experiment


def estimate_experiment(experiment: Experiment, options: Options, engine: Engine) -> Estimate:
    return RunPlan(experiment, options).estimate(engine)


def run_experiment(experiment: Experiment, options: Options, engine: Engine) -> Run:
    return RunPlan(experiment, options).run(engine)
