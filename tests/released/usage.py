"""Commands and a program as users of the release wrote them. Add to them, but change nothing."""

import re
import shlex
from pathlib import Path

import whichtool as w

_SOURCE = "--only '*' --timeout 30"
_ASK = (
    f"{_SOURCE} --api-base URL --api-key-env CLERK_KEY --concurrency 2 --rpm 600000 --retries 0 "
    "--no-cache --max-requests 500"
)
_MODEL = f"-m direct/clerk {_ASK} --seed 1 --repeats 1 --tools tools.yaml --distractors others.yaml"
_COMPARE = f"compare shelf.yaml --before terse --after original {_MODEL}"
_GATE = "gate eval.yaml --baseline baselines/desk.json"
_GENERATE = (
    f"generate tools.yaml --writer direct/writer {_ASK} --out drafted.yaml --per-tool 1 "
    "--near-misses 0 --missing 1 --no-call 1 --tool find_books -v original --seed 1"
)
_BLAME = f"blame shelf.yaml {_MODEL} --tool find_books --part sentence --per-tool 8 --others 2"
_IMPROVE = (
    f"improve shelf.yaml --writer direct/writer {_MODEL} -v terse --rounds 1 --held-out 0.5 "
    "--length-penalty 0.1 --tool find_books"
)

COMMANDS = {
    "run": "run eval.yaml --out out",
    "run a selection": f"run desk.yaml {_MODEL} --tag books --case search --variant vague "
    "--repair 1 --min-pass 0 --shard 1/1",
    "run below a floor": f"run shelf.yaml {_MODEL} -v terse --min-pass 0.5",
    "run out of requests": "run eval.yaml --max-requests 1",
    "run dry": "run eval.yaml --dry-run",
    "compare": f"{_COMPARE} --markdown summary.md --out out",
    "compare worse": f"compare shelf.yaml --before original --after terse {_MODEL}",
    "compare dry": f"{_COMPARE} --dry-run",
    "diff": "diff runs/finished --before precise --after hidden --before-model clerk "
    "--after-model clerk --markdown summary.md --out out",
    "report": "report runs/finished",
    "score": f"score shelf.yaml --replies replies.jsonl -m logged --case achebe --case borges "
    f"--tools tools.yaml --min-pass 0.5 {_SOURCE} --out out",
    "merge": "merge shards/1 shards/2 --out out",
    "baseline": "baseline eval.yaml --save new.json --repeats 2",
    "baseline dry": "baseline eval.yaml --save new.json --dry-run",
    "gate": f"{_GATE} --junit junit.xml --markdown summary.md --out out",
    "gate regressed": f"{_GATE} --tools broken.yaml --out out",
    "gate dry": f"{_GATE} --dry-run",
    "history": "history runs --out trends.html",
    "init": f"init tools.yaml --name mine --dir new {_SOURCE}",
    "import": f"import tools.yaml --out imported.yaml --force --exclude 'loans.*' {_SOURCE}",
    "show": "show desk.yaml -v distractors:1 --distractors others.yaml --seed 1 --case search "
    f"--tools tools.yaml -m direct/clerk --api-base URL {_SOURCE}",
    "lint": f"lint desk.yaml --strict --tools tools.yaml {_SOURCE}",
    "generate": _GENERATE,
    "generate dry": f"{_GENERATE} --dry-run",
    "blame": f"{_BLAME} --out out",
    "blame dry": f"{_BLAME} --dry-run",
    "improve": f"{_IMPROVE} --out out",
    "improve dry": f"{_IMPROVE} --dry-run",
}

_TWO = "--case search --case repaired"
VERDICTS = {
    "compare": f"compare eval.yaml --before broken.yaml {_TWO} --min-pass 0",
    "gate": f"{_GATE} --tools broken.yaml -v precise {_TWO}",
    "score": "score shelf.yaml --replies replies.jsonl --case achebe --case borges",
}


def arguments(name, url):
    return [*shlex.split(COMMANDS[name].replace("URL", url)), "--json"]


def files():
    return {path.as_posix() for path in Path().rglob("*") if path.is_file()}


def flags(help_text):
    """The flags that a command's help lists, not counting those that it only mentions."""
    rows = re.findall(r"^\W[ *]+((?:--?[a-z][\w-]*,? +)+)", help_text, re.MULTILINE)
    return set(re.findall(r"-[\w-]+", " ".join(rows)))


def program(url):
    """Calls every public function with keywords, and returns the results by function."""
    model = w.Model(
        model="direct/clerk",
        name="clerk",
        api_base=url,
        api_key_env=None,
        params={"max_tokens": 256},
        concurrency=2,
        rpm=600_000,
        input_price=1.0,
        output_price=2.0,
    )
    asking = w.Options(models=[model], retries=0, timeout=30, max_cost=10, progress=False)
    writer = w.Model(model="direct/writer", api_base=url)
    tool = w.Tool(name="ping", description="Pings.", parameters={"type": "object"}, metadata={})
    suite = w.load_suite(path="desk.yaml", tools="tools.yaml")
    everything = w.Options(
        models=["direct/clerk"],
        variants=["original", "opaque-params+distractors:1"],
        repeats=1,
        tags=[],
        cases=[case.id for case in suite.cases],
        tools=[],
        only=[],
        exclude=[],
        headers=[],
        distractors=["others.yaml"],
        repair=1,
        seed=1,
        min_pass=0.5,
        out="mine",
        resume=None,
        shard=None,
        api_base=url,
        api_key_env=None,
        concurrency=2,
        rpm=600_000,
        timeout=30,
        retries=0,
        cache=False,
        max_cost=None,
        max_requests=100,
        progress=False,
    )
    run = w.run(source=suite, options=everything)
    try:
        w.load_suite("absent.yaml")
    except w.WhichtoolError as error:
        refusal = error
    only = ["find_books"]
    return {
        "Model": model,
        "Options": everything,
        "Tool": tool,
        "WhichtoolError": refusal,
        "load_suite": suite,
        "run": run,
        "open_run": w.open_run(path=run.path),
        "write_report": w.write_report(run=run, path="page.html"),
        "merge": w.merge(shards=["shards/1", Path("shards/2")], out="merged"),
        "score_replies": w.score_replies(
            suite="shelf.yaml",
            replies="replies.jsonl",
            options=w.Options(cases=["achebe", "borges"]),
            model="logged",
        ),
        "compare": w.compare(
            source="shelf.yaml", before="terse", after="original", options=asking, markdown="c.md"
        ),
        "diff": w.diff(
            run_a="runs/finished",
            run_b=run,
            before="precise",
            after="original",
            before_model="clerk",
            after_model="direct/clerk",
            out="diffed",
            markdown="d.md",
        ),
        "baseline": w.baseline(source=[suite], save="mine.json", options=asking),
        "gate": w.gate(
            source="eval.yaml",
            baseline="baselines/desk.json",
            options=w.Options(tools=["broken.yaml"]),
            junit="g.xml",
            markdown="g.md",
        ),
        "history": w.history(folder="runs", out="trends.html"),
        "import_source": w.import_source(
            source="tools.yaml", out="imported.yaml", options=w.Options(only=only), force=True
        ),
        "init": w.init(source="tools.yaml", options=w.Options(), folder="new", name="mine"),
        "show": w.show(source="tools.yaml", options=w.Options(variants=["terse"])),
        "lint_source": w.lint_source(source="desk.yaml", options=w.Options(), ignore=[]),
        "generate": w.generate(
            source="tools.yaml",
            writer=writer,
            out="drafted.yaml",
            options=w.Options(seed=1),
            settings=w.GenerateOptions(per_tool=1, near_misses=0, missing=1, no_call=1, tool=only),
        ),
        "blame": w.blame(
            source="shelf.yaml",
            options=asking,
            settings=w.BlameOptions(tool=only, part=["sentence"], per_tool=8, others=2),
        ),
        "improve": w.improve(
            source="shelf.yaml",
            writer=writer,
            options=w.Options(models=[model], variants=["terse"]),
            settings=w.ImproveOptions(rounds=1, held_out=0.5, length_penalty=0.1, tool=only),
        ),
    }


def rows(run):
    """A run's table as plain data, in a fixed order."""
    table = run.dataframe().sort_values(["suite", "case_id", "variant", "model", "repeat"])
    return table.astype(object).where(table.notna(), None).to_dict("records")
