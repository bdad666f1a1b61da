"""The HTML report's size, and the time and memory that it takes to render and to open.

    python benchmarks/report_size.py [--trials 600 20000 100000] [--keep DIR]

The runs are of the shipped suites, answered by a seeded stand-in for a model. Opening is timed
when Playwright and Chromium are there.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
import tracemalloc
from importlib.util import find_spec
from pathlib import Path

from whichtool.comparison.arm import Grid
from whichtool.engine.manifest import new_manifest
from whichtool.engine.results import score_run, scorer_for, visible_tools_for
from whichtool.loading.experiments import load_experiment
from whichtool.loading.suites import load_suite
from whichtool.report.folder import comparisons_in
from whichtool.report.html import render_report
from whichtool.types.settings import Options
from whichtool.types.trial import Call, Reply, Trial

SUITES = [Path(__file__).parents[1] / "suites" / f"{n}.yaml" for n in ("shop", "support", "travel")]
VARIANTS = ("original", "vague", "no-enums", "vague+no-enums")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def example(wanted):
    """A value that is likely to satisfy a matcher."""
    if isinstance(wanted, list):
        return [example(part) for part in wanted]
    if not isinstance(wanted, dict):
        return wanted
    for key, value in wanted.items():
        if key.startswith("$"):
            return example(value[0] if key in ("$one_of", "$range") else value)
    absent = {"$absent": True}
    return {key: example(value) for key, value in wanted.items() if value != absent}


def answer(case, tools, variant, rng):
    """The expected calls, spoilt more often when the variant says less."""
    names = sorted(tool.name for tool in tools)
    calls = []
    for expected in case.expect[0]:
        name, arguments = expected.tool, example(expected.args or {})
        if rng.random() < (0.3 if "vague" in variant else 0.06):
            name = names[(names.index(name) + rng.choice((1, 1, 1, -1, 3))) % len(names)]
        if arguments and rng.random() < (0.2 if "no-enums" in variant else 0.06):
            arguments[rng.choice(list(arguments))] = f"guess {rng.randrange(1000)}"
        calls.append(Call(name, json.dumps(arguments)))
    if rng.random() < 0.05:
        calls = [] if calls else [Call(names[0], "{}")]
    words = (case.question or "Done.").split()
    return Reply(
        text="" if calls else " ".join(rng.choices(words, k=40)),
        calls=tuple(calls),
        prompt_tokens=sum(60 + len(tool.description) // 4 for tool in tools) + len(words),
        completion_tokens=rng.randrange(20, 60),
        cost=rng.uniform(0.001, 0.002),
        latency=rng.lognormvariate(0, 0.4),
    )


def simulated_run(experiment, errors=0.0):
    rng, trials = random.Random(0), []
    for key in experiment.trial_keys():
        if rng.random() < errors:
            trials.append(Trial(*key, error="HTTP 429: too many requests"))
            continue
        case, view = experiment.cases[key.case], experiment.view_for(key)
        visible, replies, feedback = visible_tools_for(experiment, key), [], []
        scorer = scorer_for(experiment, key, visible, None, experiment.repair)
        while len(replies) == len(feedback):
            replies.append(answer(case, view.tools, experiment.variants[key.variant], rng))
            if results := scorer.take(replies[-1]):
                feedback.append(results)
        trials.append(
            Trial(*key, tuple(replies), tuple(feedback), searches=tuple(visible.searches))
        )
    return score_run(new_manifest(experiment), trials, None)


def shipped_run(trials):
    """About this many trials of the shipped suites, on four variants."""
    suites = [load_suite(path) for path in SUITES]
    repeats = max(1, round(trials / len(VARIANTS) / sum(len(suite.cases) for suite in suites)))
    options = Options(models=["direct/stand-in"], variants=VARIANTS, repeats=repeats)
    return simulated_run(load_experiment(suites, options))


def seconds_to_open(path):
    """Until the explorer lists its cases, the page's CPU time in that, and one search."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )
        page = browser.new_page()
        page.set_content("<p>Start the renderer and load its fonts.")
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        start = time.perf_counter()
        page.goto(path.resolve().as_uri())
        page.wait_for_selector(".case")
        opened = time.perf_counter() - start
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        [busy] = [metric["value"] for metric in metrics if metric["name"] == "TaskDuration"]
        start = time.perf_counter()
        page.fill("#search", "guess")
        page.evaluate("new Promise(requestAnimationFrame)")
        return opened, busy, time.perf_counter() - start


def measure(trials, folder):
    run = shipped_run(trials)
    comparisons = comparisons_in(run)
    start = time.process_time()
    html = render_report(Grid.of(run), comparisons)
    seconds = time.process_time() - start
    tracemalloc.start()
    render_report(Grid.of(run), comparisons)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path = folder / f"report-{trials}.html"
    size, count = path.write_bytes(html.encode()), len(run.results)
    line = (
        f"{count:>7,} trials: {size / 1e6:5.2f} MB ({size / count / 1e3:.2f} per 1,000), "
        f"rendered in {seconds:.2f} s of CPU with {peak / 1e6:.0f} MB"
    )
    if find_spec("playwright") and shutil.which("chromium"):
        opened, busy, searched = seconds_to_open(path)
        line += f", opened in {opened:.2f} s ({busy:.2f} s of CPU), searched in {searched:.2f} s"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, nargs="+", default=[600, 20_000, 100_000])
    parser.add_argument("--keep", type=Path, help="a folder to leave the reports in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for trials in arguments.trials:
            measure(trials, folder)


if __name__ == "__main__":
    main()
