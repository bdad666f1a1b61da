"""`compare --held-out`: what it shows, and how it counts tries."""

import base64
import os
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

import whichtool
from scripted import calls, http
from whichtool.comparison.held_out import MAX_TRIES, alpha_at
from whichtool.features.split.api import split
from whichtool.loading.suites import load_suite
from whichtool.store.tries import read_tries
from whichtool.types.settings import Options
from whichtool.util.document import read_document

NOTE = {"type": "object", "properties": {"note": {"type": "string"}}}


def tools(description):
    return [
        {"name": "cancel", "description": description, "parameters": NOTE},
        {"name": "refund", "description": "Refund.", "parameters": NOTE},
    ]


def cases(prefix, count):
    return [
        {"question": f"{prefix}{n}x please", "expect": {"tool": "cancel", "args": {"note": "zqok"}}}
        for n in range(count)
    ]


class Project:
    """Its model cancels for as many held-out cases as the description says, as in "Fixes 7"."""

    def __init__(self, write, cli, server):
        self.write, self.cli, self.server = write, cli, server
        write("old.yaml", {"tools": tools("Fixes 0")})
        self.edit("Fixes 0")
        write("s.yaml", {"tools": "tools.yaml", "cases": cases("zq", 28)})
        split("s.yaml", "h.yaml")
        server.script = self.answer

    def answer(self, request):
        question = request.body["messages"][-1]["content"]
        held = [case["question"] for case in read_document("h.yaml").data["cases"]]
        if question in held[: int(request.tools[0]["description"].split()[1])]:
            return calls(("cancel", {"note": "zqok"}))
        return calls(("refund", {"note": question}))

    def edit(self, description):
        self.write("tools.yaml", {"tools": tools(description)})

    def compare(self, *flags, before="old.yaml", model="direct/x"):
        reach = ("-m", model, "--api-base", self.server.url, "--retries", 0)
        return self.cli("compare", "s.yaml", "--before", before, "--held-out", *reach, *flags)

    def attempt(self, *flags, **keys):
        result = self.compare("--json", *flags, **keys).json
        return result["held_out"]["try"], result["comparisons"][0]["verdict"]


@pytest.fixture
def project(write, cli, server):
    return Project(write, cli, server)


def git(*arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def test_the_first_try_is_the_ordinary_test_and_shows_no_case(project):
    project.edit("Fixes 6")
    text = project.compare("--out", "a", "--markdown", "a.md")
    data = project.compare("--out", "b", "--json")
    [entry] = data.json["comparisons"]
    assert (entry["verdict"], entry["p_value"], entry["cases"]) == ("better", 2 / 2**6, 14)
    assert (data.json["held_out"]["try"], data.json["held_out"]["repeated"]) == (1, True)
    assert "This is try 1; 1 distinct edit" in text.out
    files = [*Path("a").iterdir(), Path("a.md"), Path("h.tries.jsonl")]
    for shown in (text.out, text.err, data.out, data.err, *map(Path.read_text, files)):
        assert "zq" not in shown
    assert "store no cases" in project.cli("report", "a").err


def test_risky_and_quoted_cases_are_counted_but_not_shown(project):
    question = "Would you kindly stop my zq parcel before it leaves"
    project.write(
        "h.yaml", Path("h.yaml").read_text() + f"  - {{question: {question}, expect: []}}\n"
    )
    for name, description in (("old.yaml", "Fixes 14"), ("tools.yaml", f"Fixes 4 {question}")):
        cancel, refund = tools(description)
        risky = refund | {"metadata": {"annotations": {"readOnlyHint": False}}}
        project.write(name, {"tools": [cancel, risky]})
    text, data = project.compare(), project.compare("--json")
    assert "10 cases became risky" in text.out
    assert "The edit quotes 1 case." in text.out
    assert "zq" not in text.out + text.err + data.out
    assert text.code == 1


def test_other_commands_leave_the_cases_out(project):
    project.cli("run", "s.yaml", "-m", "direct/x", "--api-base", project.server.url)
    asked = {request.body["messages"][-1]["content"] for request in project.server.requests}
    assert asked == {case["question"] for case in read_document("s.yaml").data["cases"]}


@pytest.mark.parametrize("change", ["repeats", "model", "subset"])
def test_the_same_edit_tested_another_way_is_a_new_try(project, change):
    project.edit("Fixes 6")
    assert project.attempt() == (1, "better")
    fixed = project.compare("--json").json["comparisons"][0]["fixed"]
    flags = {"repeats": ["--repeats=2"], "subset": [f"--case={name}" for name in fixed]}
    model = "direct/y" if change == "model" else "direct/x"
    result = project.compare("--json", *flags.get(change, ()), model=model).json
    assert result["comparisons"][0]["verdict"] == "unclear"
    assert [result["held_out"][key] for key in ("try", "edits", "tries_left")] == [2, 1, 18]
    assert project.attempt() == (1, "better")


def test_other_replies_are_a_new_try_and_a_clear_gain_still_wins(project):
    project.edit("Fixes 3")
    assert project.attempt() == (1, "unclear")
    answer = project.answer
    project.server.script = lambda request: (
        calls(("cancel", {"note": "zqok"}))
        if request.tools[0]["description"] == "Fixes 3"
        else answer(request)
    )
    result = project.compare("--no-cache", "--json").json
    [entry] = result["comparisons"]
    assert (result["held_out"]["try"], result["held_out"]["edits"]) == (2, 1)
    assert entry["p_value"] == pytest.approx(2 / 2**14 * 0.05 / alpha_at(2))
    assert entry["verdict"] == "better"
    assert entry["interval"][0] > 0


def test_the_tries_spend_five_percent_on_a_false_better():
    assert alpha_at(1) == 0.05
    assert sum(alpha_at(number) / 2 for number in range(1, 100)) == pytest.approx(0.05)


def test_no_edit_and_an_outage_cost_no_try_and_show_no_error(project):
    assert project.attempt() == (None, "unclear")
    project.edit("Fixes 6")
    project.server.script = lambda request: http(400, request.body["messages"][-1]["content"])
    outcome = project.compare()
    assert outcome.code == 3
    assert "zq" not in outcome.out + outcome.err
    project.server.script = project.answer
    assert project.attempt() == (1, "better")


def test_one_failed_request_does_not_show_its_error(project):
    project.edit("Fixes 12")
    last = read_document("h.yaml").data["cases"][-1]["question"]
    project.server.script = lambda request: (
        http(400, last) if last in str(request.body) else project.answer(request)
    )
    outcome = project.compare("--json")
    assert (outcome.code, outcome.json["comparisons"][0]["verdict"]) == (3, "better")
    assert "zq" not in outcome.out + outcome.err


@pytest.mark.parametrize(
    "damage", ["expect: zq: [", "zqkey: 1\n    expect:", "tags: {zq: 1}\n    expect:"]
)
def test_a_mistake_in_the_file_is_located_but_not_quoted(project, damage):
    project.write("h.yaml", Path("h.yaml").read_text().replace("expect:", damage, 1))
    outcome = project.compare()
    assert outcome.code == 2
    assert re.match(r"h.yaml:\d+: ", outcome.err)
    assert "zq" not in outcome.err
    os.environ["WHICHTOOL_SHOW_HELD_OUT"] = "1"
    assert "hidden" not in project.compare().err


def test_branches_merge_and_a_checkout_does_not_undo_the_count(project):
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "start")
    for branch in ("one", "two"):
        git("checkout", "-b", branch, "main")
        shutil.rmtree(os.environ["WHICHTOOL_CACHE"])  # as on another machine
        project.edit(f"Fixes 6 on {branch}")
        assert project.attempt(before="git:main") == (1, "better")
        git("commit", "-m", branch, "h.tries.jsonl")
        git("checkout", ".")
    git("merge", "one")
    for number in (3, 4):
        project.edit(f"Fixes 6 at {number}")
        assert project.attempt(before="git:main") == (number, "unclear")
        git("checkout", ".")


@pytest.mark.parametrize("split_is_committed", [False, True])
def test_a_commit_supplies_the_prompts_of_held_out_cases(project, split_is_committed):
    own = [case | {"id": f"c{n}", "system": "Be brief."} for n, case in enumerate(cases("zq", 12))]
    project.write("s.yaml", {"tools": "tools.yaml", "cases": own})
    Path("h.yaml").unlink()
    git("init", "-b", "main")
    git("add", ".")
    split("s.yaml", "h.yaml")
    if split_is_committed:
        git("add", ".")
    git("commit", "-m", "start")
    project.edit("Fixes 6")
    assert project.attempt(before="git:main") == (1, "better")


def test_the_gate_asks_the_cases_and_no_command_shows_them(project):
    held = read_document("h.yaml").data["cases"]
    project.write("h.yaml", Path("h.yaml").read_text().replace("zq", "qz").replace("qzok", "zqok"))
    project.write(
        "e.yaml",
        {"suites": ["s.yaml"], "models": [{"model": "direct/x", "api_base": project.server.url}]},
    )
    project.edit(f"Fixes {len(held)}")
    shown = [project.cli("baseline", "e.yaml", "--save", "b.json")]
    project.edit("Fixes 0")
    outputs = ("--out", "runs/g", "--markdown", "g.md", "--junit", "g.xml")
    shown.append(project.cli("gate", "e.yaml", "--baseline", "b.json", *outputs))
    assert [outcome.code for outcome in shown] == [0, 1]
    for command in (["explain", "runs/g"], ["report", "runs/g"], ["history", "runs"]):
        shown.append(project.cli(*command))
        assert shown[-1].code == 0
    files = ["b.json", "g.md", "g.xml", "runs/g/gate.json", "runs/g/report.html"]
    texts = [outcome.out + outcome.err for outcome in shown]
    assert not any(
        re.search(r"qz\d+x", text) for text in [*texts, *(Path(f).read_text() for f in files)]
    )
    page = Path("runs/g/report.html").read_text()
    for block in re.findall(r"eJ[\w+/]{40,}=*", page):  # the page's compressed parts
        assert b"qz" not in zlib.decompress(base64.b64decode(block))
    assert "qz" not in whichtool.open_run("runs/g").dataframe().to_csv()


def test_used_up_cases_are_refused_until_they_are_renewed(project):
    project.edit("Fixes 1")
    project.attempt()
    path = Path("h.tries.jsonl")
    earlier = path.read_text().replace('"number":1', f'"number":{MAX_TRIES - 1}')
    path.write_text(re.sub(r'"result":"\w+"', '"result":"other"', earlier))
    project.edit("Fixes 2")
    assert "used up" in project.compare().out
    project.edit("Fixes 14")
    sent, outcome = len(project.server.requests), project.compare()
    assert (outcome.code, len(project.server.requests)) == (2, sent)
    assert "--renew" in outcome.err
    split("s.yaml", "h.yaml", renew=project.write("new.yaml", {"cases": cases("fresh", 6)}))
    assert project.attempt() == (1, "better")
    path.unlink()
    assert "is missing" in project.compare().err


def test_files_of_version_1_open(root, write):
    shutil.copytree(root / "tests/samples/tries-v1", ".", dirs_exist_ok=True)
    working = [{"question": "Hello?", "expect": "ping"}]
    write("s.yaml", {"tools": [{"name": "ping"}], "held_out": "held.yaml", "cases": working})
    suite = load_suite("s.yaml", options=Options(held_out="include"))
    assert [case.held_out for case in suite.cases] == [False, True]
    assert [entry.number for entry in read_tries(suite.held_out)] == [1, 2]


@pytest.mark.parametrize("loaded", [False, True])
def test_two_lists_of_tools_are_compared_in_python(write, server, loaded):
    server.script = lambda request: calls(
        ("cancel" if request.tools[0]["description"] == "Cancel." else "refund", {"note": "zqok"})
    )
    path = write("plain.yaml", {"cases": cases("q", 6)})
    source = whichtool.load_suite(path, tools("Other.")) if loaded else path
    options = Options(models=["direct/x"], api_base=server.url)
    compared = whichtool.compare(source, tools("Vague."), tools("Cancel."), options)
    [entry] = compared.comparisons
    assert (entry.before, entry.after, entry.verdict) == ("before", "after", "better")
    assert whichtool.write_report(whichtool.open_run(compared.path)).is_file()


def test_undoing_is_advised_for_a_loss_and_not_for_a_margin_that_lacks_cases(project):
    project.edit("Fixes 0 still")
    assert "Undo the edit" not in project.compare("--margin", 5).out
    project.write("good.yaml", {"tools": tools("Fixes 9")})
    assert "Next: Undo the edit" in project.compare(before="good.yaml").out
