import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import trains
import whichtool
from scripted import calls, http, prose

pytestmark = pytest.mark.usefixtures("train_files")

FIVE = ["name_ok", "args_ok", "valid", "valid_as_shown", "passed"]


def table(folder="out"):
    return pd.read_parquet(Path(folder, "results.parquet"))


def test_a_run_through_litellm_crosses_cases_variants_models_and_repeats(cli, server):
    def script(request):
        if "enum" not in json.dumps(request.tools) and request.question.startswith("First"):
            return calls(("find_trains", {"origin": "York", "day": "2027-03-02", "seat": "1st"}))
        return trains.right(request)

    server.script = script
    flags = "-m openai/a -m openai/b -v original -v no-enums --repeats 2 --out out".split()  # noqa: SIM905
    result = cli("run", "suite.yaml", "--api-base", server.url, *flags)

    assert result.code == 0
    assert result.out.rstrip().endswith(str(Path("out/report.html")))
    assert "75% 6/8" in result.out
    assert sorted(p.name for p in Path("out").iterdir()) == [
        "report.html",
        "results.parquet",
        "run.json",
        "trials.jsonl",
    ]
    assert len(server.requests) == 32
    assert server.requests[0].body["messages"][0] == {
        "role": "system",
        "content": "Today is 2027-03-01.",
    }
    rows = table()
    assert (
        len(rows.drop_duplicates(["suite", "case_id", "variant", "model", "repeat"]))
        == len(rows)
        == 32
    )
    failed = rows[~rows.passed]
    assert set(zip(failed.case_id, failed.variant, failed.failure, strict=True)) == {
        ("first", "no-enums", "not_in_enum")
    }
    assert failed[FIVE].iloc[0].tolist() == [True, False, False, True, False]
    assert rows[rows.case_id == "thanks"][["args_ok", "valid"]].isna().all(axis=None)


def test_one_bad_reply_fails_one_trial(run, server):
    odd = calls(("refund", '{"ticket": "\\ud83d \x1b[2J'), text="[bold]\x1b[31m")
    server.script = lambda request: odd if "Refund" in request.question else trains.right(request)
    result = run("--out", "out")
    assert result.code == 0
    assert "\x1b" not in result.out
    assert table().passed.tolist() == [True, True, False, True]


def test_provider_errors_are_counted_beside_the_rate_and_never_in_it(run, server, write):
    def script(request):
        number = int(request.question[1:])
        if number >= 7:
            return http(429, headers={"Retry-After": "0"})
        return calls(("refund", {"ticket": "1"})) if number == 6 else prose("Hello.")

    server.script = script
    result = run(
        "--json", "--retries", "1", "--out", "out", file=write("s.yaml", trains.numbered(10))
    )
    (cell,) = result.json["cells"]
    assert (result.code, result.json["complete"], cell["errors"]) == (3, False, 3)
    assert (cell["rates"]["passed"]["hits"], cell["rates"]["passed"]["trials"]) == (6, 7)
    assert table()[table().error.notna()][FIVE].isna().all(axis=None)


def test_report_scores_the_stored_replies_again_without_files_or_requests(run, cli, server):
    run("--out", "out")
    for path in ("suite.yaml", "tools.yaml", "out/report.html", "out/results.parquet"):
        Path(path).unlink()
    journal = Path("out/trials.jsonl")
    journal.write_text(journal.read_text().replace("02134", "99999"))
    assert cli("report", "out").code == 0
    assert len(server.requests) == 4
    assert table().failure.dropna().tolist() == ["wrong_value"]
    assert Path("out/report.html").exists()


def test_an_eval_file_names_variants_and_models_relative_to_itself(cli, server, write):
    server.script = trains.right
    write("evals/old.yaml", trains.TOOLS.replace("Refund a ticket.", "Old words."))
    model = {
        "model": "direct/m",
        "name": "ours",
        "api_base": server.url,
        "params": {"temperature": 0.5},
    }
    variants = {"now": "original", "then": "old.yaml+no-enums"}
    write(
        "evals/e.yaml",
        {"suites": ["../suite.yaml"], "variants": variants, "models": [model], "repeats": 2},
    )
    result = cli("run", "evals/e.yaml", "-v", "then", "-m", "ours", "--case", "refund", "--json")
    assert [(c["variant"], c["model"], c["trials"]) for c in result.json["cells"]] == [
        ("then", "ours", 2)
    ]
    assert server.requests[0].tools[1]["description"] == "Old words."
    assert server.requests[0].body["temperature"] == 0.5
    assert Path(result.json["report"]).parent.parent == Path("reports")


def test_an_endpoint_without_a_model_for_it_is_refused(cli, server, write):
    write(
        "e.yaml",
        {"suites": ["suite.yaml"], "models": [{"model": "direct/m", "api_base": server.url}]},
    )
    result = cli("run", "e.yaml", "--api-base", server.url)
    assert (result.code, server.requests) == (2, [])


def test_another_version_is_judged_by_its_own_schemas_and_names_the_cases_that_do_not_fit(
    run, server, write
):
    write("old.yaml", trains.TOOLS.replace("[standard, first]", "[standard, 1st]"))
    server.script = lambda request: calls(("find_trains", {"origin": "Hull", "seat": "1st"}))
    run("-v", "original", "-v", "old.yaml", "--out", "out")
    assert table().query("case_id == 'hull'").valid.tolist() == [False, True]
    assert list(whichtool.open_run("out").experiment.views[1].unfit) == ["first"]


@pytest.mark.parametrize("inline", [False, True])
def test_a_git_step_shows_the_tools_as_they_were_committed(run, server, write, inline):
    file = "suite.yaml" if inline else "tools.yaml"
    text = trains.SUITE.replace("tools: tools.yaml\n", trains.TOOLS) if inline else trains.TOOLS
    write(file, text)
    assert "in a git repository" in run("-v", "git:HEAD").err
    who = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], check=True)
    write(file, text.replace("Refund a ticket.", "New words."))
    assert run("-v", "git:HEAD+no-enums").code == 0
    assert {request.tools[1]["description"] for request in server.requests} == {"Refund a ticket."}
    assert 'git cannot find the commit or branch "nope"' in run("-v", "git:nope").err


def test_a_dry_run_counts_what_is_cached_and_sends_nothing(run, server):
    run("--case", "hull")
    result = run("--dry-run", "--json", "-v", "original", "-v", "original+original", "--out", "out")
    assert [result.json[key] for key in ("trials", "requests", "cached", "cost")] == [8, 4, 1, None]
    assert (len(server.requests), Path("out").exists()) == (1, False)


@pytest.mark.parametrize(("wrong", "errors", "code"), [(2, 0, 0), (3, 0, 1), (2, 4, 3), (3, 4, 1)])
def test_a_floor_is_missed_only_when_no_unanswered_trial_could_save_it(
    run, server, write, wrong, errors, code
):
    answers = (
        [calls(("refund", {}))] * wrong
        + [prose("Hello.")] * (10 - wrong - errors)
        + [http(500)] * errors
    )
    server.script = lambda request: answers[int(request.question[1:])]
    result = run("--min-pass", "0.8", "--retries", "0", file=write("s.yaml", trains.numbered(10)))
    assert result.code == code
    assert ("below the floor of 80.00%" in result.out) is (code == 1)


def test_a_key_is_read_from_dotenv_and_stored_nowhere(run, server, write):
    write(".env", "\ufeffOUR_KEY=secret-123456789\r\n")
    run("--api-key-env", "OUR_KEY", "--out", "out")
    assert server.requests[0].headers["authorization"] == "Bearer secret-123456789"
    assert not any(b"secret-123" in path.read_bytes() for path in Path("out").iterdir())


def test_the_python_api_works_inside_a_running_event_loop(server):
    async def notebook_cell():
        options = whichtool.Options(models=["direct/m"], api_base=server.url, variants=["vague"])
        return whichtool.run(whichtool.load_suite("suite.yaml"), options)

    server.script = trains.right
    run = asyncio.run(notebook_cell())
    frame = run.dataframe()
    assert (frame.passed.mean(), frame.args_ok.count(), run.errors) == (1, 2, 0)
    assert list(frame) == list(table(run.path))
    assert (
        whichtool.write_report(run, "copy.html").read_text().lower().startswith("<!doctype html>")
    )


def test_help_imports_nothing_heavy():
    code = "import sys; from whichtool.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "compare" in loaded.stdout
    assert not {"litellm", "pandas", "scipy", "pydantic"} & set(loaded.stdout.split())
