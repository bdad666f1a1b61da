"""The pytest plugin: with `--whichtool`, each case of the configured suites is a test.

pytest loads this module in every session of anyone who has whichtool installed, so the rest of
whichtool is imported only once the flag has been given.
"""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from whichtool.engine.engine import Engine
    from whichtool.types.experiment import Experiment
    from whichtool.types.score import Result
    from whichtool.types.settings import Options
    from whichtool.types.suite import Case
    from whichtool.types.trial import CaseKey, TrialKey

# The keyword arguments of `addoption` for each flag --whichtool-NAME.
FLAGS: dict[str, dict[str, Any]] = {
    "model": {
        "action": "append",
        "metavar": "MODEL",
        "help": "A model to test. Overrides whichtool_models. May be repeated.",
    },
    "variant": {
        "action": "append",
        "metavar": "VARIANT",
        "help": "A version of the tools to show the model. May be repeated.",
    },
    "api-base": {
        "metavar": "URL",
        "help": "A custom endpoint for the models in --whichtool-model or whichtool_models.",
    },
    "api-key-env": {
        "metavar": "NAME",
        "help": "The environment variable that holds the API key for those models.",
    },
    "repeats": {
        "type": int,
        "metavar": "N",
        "help": "How many times to run each case. Its test passes only if every run passes. "
        "Default: the eval file's value, or else 1.",
    },
    "concurrency": {
        "type": int,
        "metavar": "N",
        "help": "The maximum number of simultaneous requests to each model. Default: 8.",
    },
    "retries": {
        "type": int,
        "metavar": "N",
        "help": "How many times to retry a request after a temporary error. Default: 4.",
    },
    "max-cost": {
        "type": float,
        "metavar": "USD",
        "help": "Stop sending requests once the session has spent this many US dollars.",
    },
    "max-requests": {
        "type": int,
        "metavar": "N",
        "help": "Send at most this many requests in the session.",
    },
    "max-age": {
        "type": float,
        "metavar": "SECONDS",
        "help": "Do not reuse cached replies that are older than this. Default: 12 hours.",
    },
    "python": {
        "metavar": "PATH",
        "help": "The Python interpreter that runs your tools, checks and python: models.",
    },
    "no-cache": {"action": "store_true", "help": "Do not read or write the cache of replies."},
}
INI_SETTINGS = {
    "whichtool_suites": "The suite or eval files to run, one per line. Patterns with * work.",
    "whichtool_models": "The models to test, one per line. Overrides an eval file's models.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("whichtool")
    group.addoption(
        "--whichtool",
        action="store_true",
        help="Run each case in whichtool_suites as a test. This sends requests to models.",
    )
    for name, settings in FLAGS.items():
        group.addoption(f"--whichtool-{name}", **settings)
    for name, help_text in INI_SETTINGS.items():
        parser.addini(name, help_text, type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "whichtool: a case of a whichtool suite")
    if config.getoption("whichtool"):
        config.pluginmanager.register(_Plugin(config), "whichtool-cases")


def _configured_files(config: pytest.Config) -> list[Path]:
    base = config.inipath.parent if config.inipath else config.rootpath
    patterns = config.getini("whichtool_suites")
    if not patterns:
        raise pytest.UsageError("--whichtool needs whichtool_suites in the pytest configuration.")
    files: list[Path] = []
    for pattern in patterns:
        found = sorted(glob.glob(pattern, root_dir=base, recursive=True))
        if not (paths := [base / name for name in found if (base / name).is_file()]):
            raise pytest.UsageError(f'whichtool_suites: no file in {base} matches "{pattern}".')
        files += (Path(os.path.abspath(path)) for path in paths)
    return list(dict.fromkeys(files))


@contextmanager
def _with_dotenv() -> Iterator[None]:
    """Set the variables of `.env` for whichtool alone, so that the user's other tests see none."""
    from whichtool.util.errors import InputError
    from whichtool.util.files import read_dotenv

    already_set = set(os.environ)
    try:
        read_dotenv()
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    added = set(os.environ) - already_set
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _options(config: pytest.Config) -> Options:
    from pydantic import ValidationError

    from whichtool.types.settings import Options

    names = (flag.replace("-", "_") for flag in FLAGS)
    given = {name: config.getoption(f"whichtool_{name}") for name in names}
    given["models"] = given.pop("model") or config.getini("whichtool_models")
    given["variants"] = given.pop("variant")
    given["cache"] = not given.pop("no_cache")
    if (given["api_base"] or given["api_key_env"]) and not given["models"]:
        raise pytest.UsageError(
            "--whichtool-api-base and --whichtool-api-key-env apply to the models named with "
            "--whichtool-model or whichtool_models, but neither is set. Set one of them, or set "
            "`api_base` on the model in the eval file."
        )
    # xdist workers cannot share a budget, so each gets an equal part of it.
    workers = getattr(config, "workerinput", {}).get("workercount", 1)
    given["max_cost"] = given["max_cost"] and given["max_cost"] / workers
    given["max_requests"] = given["max_requests"] and given["max_requests"] // workers
    try:
        return Options(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"--whichtool-{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}."
            for fault in error.errors()
        )
        raise pytest.UsageError(*faults) from None


class _Plugin:
    """The hooks that exist only with `--whichtool`. All cases share one engine and one budget."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        with _with_dotenv():
            self.files, self.options = _configured_files(config), _options(config)
        self.engine: Engine | None = None
        self.has_collected = False
        self.asked_cases: dict[CaseKey, Case] = {}
        self.notes: list[str] = []
        """Lines for the summary. As warnings, `-W error` would turn them into failures."""
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args += map(str, self.files)

    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> SuiteCollector | None:
        if file_path not in self.files:
            return None
        return SuiteCollector.from_parent(parent, path=file_path, plugin=self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # A configured file that also lies under `testpaths` can be collected twice.
        unique = {(i.path, i.name) if isinstance(i, CaseItem) else id(i): i for i in items}
        items[:] = unique.values()

    def pytest_report_collectionfinish(self) -> list[str]:
        note = (
            "whichtool: no case will run, because none of the files in whichtool_suites is under "
            "the paths that pytest was given."
        )
        return [] if self.has_collected else [note]

    @_with_dotenv()
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from whichtool.types.run import unreviewed_notice
        from whichtool.util.text import plural, printable

        for note in dict.fromkeys(
            [*self.notes, *map(str, unreviewed_notice(self.asked_cases.values()))]
        ):
            terminalreporter.write_line(f"whichtool: {printable(note)}", yellow=True)
        if self.engine:
            terminalreporter.write_line(f"whichtool: {plural(self.engine.requests, 'request')}")

    @_with_dotenv()
    def ask(self, experiment: Experiment, keys: list[TrialKey]) -> list[Result]:
        from whichtool.engine.engine import Engine
        from whichtool.types.suite import UNREVIEWED

        if self.engine is None:
            engine = self.engine = Engine(self.options).__enter__()
            self.config.add_cleanup(lambda: engine.__exit__(None, None, None))
        self.notes += (str(n) for n in self.engine.prepare(experiment)[1] if n.code != UNREVIEWED)
        self.asked_cases |= {key.case: experiment.cases[key.case] for key in keys}
        return self.engine.run_trials(experiment, keys)


class SuiteCollector(pytest.File):
    """A suite or eval file. Its first test to start runs the trials of all selected tests."""

    def __init__(self, *, plugin: _Plugin, **node: Any) -> None:
        super().__init__(**node)
        self.plugin = plugin
        self.results: dict[TrialKey, Result] = {}
        self.error: str | None = None

    def collect(self) -> Iterator[CaseItem]:
        from whichtool.loading.experiments import load_experiment
        from whichtool.loading.held_out import is_held_out_file
        from whichtool.util.document import read_document
        from whichtool.util.errors import WhichtoolError
        from whichtool.util.text import printable

        self.plugin.has_collected = True
        try:
            if is_held_out_file(read_document(self.path)):  # a pattern may match it
                return
            with _with_dotenv():
                self.experiment = experiment = load_experiment(self.path, self.plugin.options)
        except WhichtoolError as error:
            raise self.CollectError(printable(str(error))) from None
        if not experiment.models:
            raise self.CollectError("No model to test. Set --whichtool-model or whichtool_models.")
        self.plugin.notes += (
            str(warning) for suite in experiment.suites for warning in suite.warnings
        )
        tests: dict[str, list[TrialKey]] = defaultdict(list)
        for key in experiment.trial_keys():
            name = f"{key.suite}/{key.case_id}" if experiment.suites[1:] else key.case_id
            varying = [key.variant] * (len(experiment.variants) > 1)
            varying += [key.model] * (len(experiment.models) > 1)
            tests[f"{name}[{'-'.join(varying)}]" if varying else name].append(key)
        for name, keys in tests.items():
            yield CaseItem.from_parent(self, name=printable(name), keys=keys)

    def results_for(self, item: CaseItem) -> list[Result]:
        from whichtool.util.errors import WhichtoolError

        if self.error is None and item.keys[0] not in self.results:
            # An xdist worker lists every test but runs only some, and must pay only for those.
            is_worker = hasattr(self.config, "workerinput")
            others = [] if is_worker else [i for i in self.session.items if i.parent is self]
            batch = [item, *(i for i in others if isinstance(i, CaseItem) and i.will_run())]
            keys = dict.fromkeys(k for test in batch for k in test.keys if k not in self.results)
            try:
                results = self.plugin.ask(self.experiment, list(keys))
                self.results.update((result.trial.key, result) for result in results)
            except WhichtoolError as error:
                self.error = str(error)
        return [] if self.error else [self.results[key] for key in item.keys]


class CaseItem(pytest.Item):
    """One case on one variant and model. It passes when every repeat does."""

    parent: SuiteCollector

    def __init__(self, *, keys: list[TrialKey], **node: Any) -> None:
        super().__init__(**node)
        self.keys = keys
        self.results: list[Result] = []
        self.case = self.parent.experiment.cases[keys[0].case]
        self.extra_keyword_matches.update(self.case.tags)
        self.add_marker("whichtool")
        if why := self.parent.experiment.view_for(keys[0]).unfit.get(self.case.id):
            self.add_marker(pytest.mark.skip(reason=why))

    def will_run(self) -> bool:
        """False for a test that may be skipped. Its trials run only when the test itself starts."""
        return not any(
            mark.name in ("skip", "skipif") or mark.kwargs.get("run") is False
            for mark in self.iter_markers()
        )

    def setup(self) -> None:
        """Run the trials. pytest reports a failure here as an error, as suits an outage."""
        from whichtool.util.text import printable

        if self.config.getoption("setuponly", False):
            return
        self.results = self.parent.results_for(self)
        if self.parent.error:
            pytest.fail(printable(self.parent.error), pytrace=False)
        errors = [result.trial.error for result in self.results if result.score is None]
        if errors and all(result.score.passed for result in self.results if result.score):
            pytest.fail(printable(f"No answer from {self.keys[0].model}: {errors[0]}"), False)

    @_with_dotenv()
    def runtest(self) -> None:
        """`xfail` applies only from here on, so that it never excuses an outage in `setup`."""
        from whichtool.output.console import terminal_text

        if text := failure_text(self.case, self.results):
            if self.case.xfail:
                pytest.xfail(terminal_text(self.case.xfail))
            pytest.fail(text, pytrace=False)
        if self.case.xfail:  # pytest then reports it as XPASS, or fails it under `xfail_strict`
            self.add_marker(pytest.mark.xfail(reason=terminal_text(self.case.xfail)))
            self.parent.plugin.notes.append(f"{self.name} now passes. Remove its `xfail`.")

    def reportinfo(self) -> tuple[Path, int, str]:
        suite = next(s for s in self.parent.experiment.suites if s.name == self.keys[0].suite)
        return Path(suite.path or self.path), (self.case.line or 1) - 1, self.name


def failure_text(case: Case, results: Sequence[Result]) -> str | None:
    """The failure message, or None if no answered trial failed. Its first line is a summary."""
    from whichtool.output.console import terminal_text
    from whichtool.scoring.answer_text import answer_text, call_text, typical_score
    from whichtool.util.text import literal, shorten

    scores = [result.score for result in results if result.score]
    if all(score.passed for score in scores):
        return None
    score = typical_score(scores, passing=False)
    trial = next(result.trial for result in results if result.score is score)
    answers = (
        ", ".join(c.tool if c.args is None else call_text(c.tool, c.args) for c in answer)
        for answer in case.expect
    )
    got = answer_text(score)
    if not score.calls and (prose := trial.replies[score.steps - 1].text):
        got += f"; it said {literal(prose)}"
    failures = sum(not score.passed for score in scores)
    lines = {
        "asked": shorten(case.question, 1000),
        "expected": " or ".join(answer or "no call" for answer in answers),
        "got": got,
        "risky": ", ".join(dict.fromkeys(tool for s in scores for tool in s.risky_tools)),
        "model": f"{trial.model}, variant {trial.variant}",
        "failed": f"{failures} of {len(scores)} repeats" if results[1:] else "",
    }
    body = (f"{label + ':':<10}{text}" for label, text in lines.items() if text)
    return terminal_text("\n".join([f"{score.failure}: {score.reason}", "", *body]))
