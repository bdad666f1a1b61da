"""Making a baseline from a complete run, and bringing a stored baseline up to date."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from whichtool.comparison.case_identity import case_identity
from whichtool.comparison.setup import Change, Prompts, SuiteSetup, setup_of, tool_hashes
from whichtool.comparison.types import Prompt
from whichtool.features.gate.baseline_file import Baseline, Outcome, read_baseline
from whichtool.features.gate.coverage import current_case_ids
from whichtool.features.gate.evidence import outcome_of, scores_of
from whichtool.features.gate.machine import this_machine
from whichtool.loading.experiments import Source, load_experiment
from whichtool.loading.renames import Renames, find_renames, renamed_case, renamed_names
from whichtool.scoring.rates import by_case_in_cell
from whichtool.scoring.risk import writing_tools
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.settings import Options
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed, plural


def baseline_of(run: Run) -> Baseline:
    """The results are sorted, so that reordering a suite's cases does not change the file."""
    results: dict[str, dict[str, dict[str, dict[str, Outcome]]]] = {}
    experiment = run.experiment
    writers = {
        name
        for key in experiment.cases
        for variant in experiment.variants
        for name in writing_tools(experiment, key, variant)
    }
    for (suite, case_id, variant, model), group in sorted(by_case_in_cell(run.results).items()):
        if case_id in run.experiment.view(suite, case_id, variant).unfit:
            continue
        cases = results.setdefault(model, {}).setdefault(variant, {}).setdefault(suite, {})
        case = experiment.cases[CaseKey(suite, case_id)]
        cases[case_id] = outcome_of(case, scores_of(group), writers)
    return Baseline(
        name=run.experiment.name,
        created=run.manifest.created,
        git_commit=run.manifest.git_commit,
        repeats=run.experiment.repeats,
        setup=setup_of(run, this_machine()),
        writing_tools=tuple(sorted(writers)),
        results=results,
    )


def check_filter_drops_nothing(
    path: Path, source: Source, experiment: Experiment, options: Options
) -> None:
    """Refuse to replace the baseline at `path` with a part of it that a filter selected.

    The gate would no longer check the rest. What was removed from the files may be dropped.
    """
    if not path.is_file():
        return
    try:
        setup = read_baseline(path).setup
    except InputError:  # no gate can read this file, so nothing in it is lost
        return
    recorded: dict[str, set[object]] = {}
    if options.tags or options.cases:
        recorded["case"] = {
            CaseKey(name, case) for name, suite in setup.suites.items() for case in suite.cases
        }
    if options.variants:
        recorded["variant"] = {*setup.variants}
    if options.models:
        recorded["model"] = {*setup.models}
    selected = _names_by_noun(experiment)
    left_out = {noun: names - selected[noun] for noun, names in recorded.items()}
    if not any(left_out.values()):
        return
    no_filters = dict.fromkeys(("tags", "cases", "variants", "models"), ())
    in_files = _names_by_noun(load_experiment(source, options.model_copy(update=no_filters)))
    dropped = {noun: names & in_files[noun] for noun, names in left_out.items()}
    if counts := [plural(len(names), noun) for noun, names in dropped.items() if names]:
        message = (
            f"holds {' and '.join(counts)} that --tag, --case, -v or -m leaves out. Record "
            "without the filter, save to another path, or delete this file first."
        )
        raise InputError(Problem(message, str(path)))


def _names_by_noun(experiment: Experiment) -> dict[str, set[object]]:
    models = (model.label for model in experiment.models)
    return {"case": {*experiment.cases}, "variant": {*experiment.variants}, "model": {*models}}


def migrate_version_1(baseline: Baseline, experiment: Experiment, file: str) -> Baseline:
    """Convert a version 1 baseline to version 2, for the cases of this experiment."""
    if baseline.version > 1:
        return baseline
    suites = dict(baseline.setup.suites)
    for suite in experiment.suites:
        if stored := suites.get(suite.name):
            suites[suite.name] = _migrate_suite(stored, suite, baseline.setup.variants, file)
    setup = baseline.setup.model_copy(update={"suites": suites})
    return baseline.model_copy(update={"version": 2, "setup": setup})


def _migrate_suite(
    stored: SuiteSetup, suite: Suite, variants: Iterable[str], file: str
) -> SuiteSetup:
    """Version 1 hashed each case together with its system prompt.

    So a changed hash means an edited case only if another case with the same prompt is unchanged,
    apart from having gained that prompt.
    """
    hashes = stored.cases
    recorded = [case for case in suite.cases if case.id in hashes]
    unchanged = [case for case in recorded if hashes[case.id] == case.fingerprint_with_prompt()]
    had_no_prompt = [case for case in recorded if hashes[case.id] == case.fingerprint()]
    explained_prompts = {case.system for case in unchanged + had_no_prompt}
    if ambiguous := [case.id for case in recorded if case.system not in explained_prompts]:
        message = (
            "this baseline is from an earlier whichtool, and cannot tell whether the system "
            f"prompt or the case was edited for {plural(len(ambiguous), 'case')} of {suite.name} "
            f"({listed(ambiguous, 5)}). Record a new one with `whichtool baseline`."
        )
        raise InputError(Problem(message, file))
    prompts = Prompts(by_case={case.id: Prompt(system=case.system) for case in unchanged})
    update = {
        "cases": hashes | {case.id: case.fingerprint() for case in unchanged},
        "prompts": dict.fromkeys(variants, prompts),
    }
    return stored.model_copy(update=update)


def with_current_case_ids(baseline: Baseline, experiment: Experiment) -> Baseline:
    """Rename the baseline's cases whose generated ids have changed.

    A case gets a new id when it is held out or, if it has no `id`, when its own prompt is edited.
    """
    data = baseline.model_dump()
    cells = [cell for variants in data["results"].values() for cell in variants.values()]
    for suite in experiment.suites:
        if (setup := data["setup"]["suites"].get(suite.name)) is None:
            continue
        keyed_by_case = [
            setup["cases"],
            setup["own_tools"],
            *(cell.get(suite.name, {}) for cell in cells),
            *(prompts["by_case"] for prompts in setup["prompts"].values()),
        ]
        for old_id, new_id in current_case_ids(experiment, suite, setup["cases"]).items():
            for mapping in keyed_by_case:
                if old_id in mapping:
                    mapping[new_id] = mapping.pop(old_id)
            case = experiment.cases[CaseKey(suite.name, new_id)]
            as_it_was = case.model_copy(update={"id": old_id})
            if setup["cases"][new_id] == case_identity(experiment, as_it_was):
                setup["cases"][new_id] = case_identity(experiment, case)
    return Baseline.model_validate(data)


def with_current_tool_names(
    baseline: Baseline, experiment: Experiment
) -> tuple[Baseline, list[Change]]:
    """Give renamed tools their names of today, and list the renames.

    A case that differs only by those names, or by no longer forbidding a tool that was removed, is
    the same case, and so is still compared.
    """
    data, changes = baseline.model_dump(), []
    for suite in experiment.suites:
        if (setup := data["setup"]["suites"].get(suite.name)) is None:
            continue
        renames = _renamed_tools(baseline, suite)
        removed = setup["tools"].keys() - {tool.name for tool in suite.tools} - renames.keys()
        for case in suite.cases if renames or removed else ():
            identities = (case_identity(experiment, c) for c in _earlier(case, renames, removed))
            if setup["cases"].get(case.id) in identities:
                setup["cases"][case.id] = case_identity(experiment, case)
        for tools in (setup["tools"], *setup["shown"].values()):
            renamed = {renames.get(name, name): tools.pop(name) for name in list(tools)}
            tools.update(renamed)
        data["writing_tools"] = renamed_names(data["writing_tools"], renames)
        changes += [
            Change(kind="tools", what="renamed", suite=suite.name, before=old, after=new)
            for old, new in renames.items()
        ]
    return Baseline.model_validate(data), changes


def _renamed_tools(baseline: Baseline, suite: Suite) -> Renames:
    """The baseline has a hash of each description, which serves as well as the text."""
    recorded, passed = baseline.setup.suites[suite.name], baseline.tools_that_passed()
    return find_renames(
        (Tool(name=name, description=tool.description) for name, tool in recorded.tools.items()),
        (Tool(name=tool.name, description=tool_hashes(tool).description) for tool in suite.tools),
        [(passed.get(CaseKey(suite.name, c.id), ()), c.expected_tools()) for c in suite.cases],
    )


def _earlier(case: Case, renames: Renames, removed: Collection[str]) -> Iterator[Case]:
    """The forms that the case may have had before the tools were renamed or removed."""
    case = renamed_case(case, {new: old for old, new in renames.items()})
    yield case
    for name in removed:
        for index in range(len(case.forbid) + 1):
            forbid = (*case.forbid[:index], name, *case.forbid[index:])
            yield case.model_copy(update={"forbid": forbid})
