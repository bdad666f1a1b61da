"""`whichtool gate --before git:REF`, and the rules that both forms of the gate share."""

import json
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

import whichtool
from scripted import calls, http, prose
from whichtool.backends.direct import DirectBackend
from whichtool.loading.held_out import held_out_id
from whichtool.types.settings import Options

PATH = {"type": "object", "properties": {"path": {"type": "string"}}}
WORDS = {"read_file": "read", "list_folder": "list", "make_folder": "create"}


def tool(name, word):
    hints = {"annotations": {"readOnlyHint": name != "make_folder"}}
    text = f"Use it to {word} things."
    return {"name": name, "description": text, "parameters": PATH, "metadata": hints}


def cases_for(name, word, count=2):
    return [
        {"id": f"{word}{n}", "question": f"Request {'abcdefgh'[n]}: {word}", "expect": name}
        for n in range(count)
    ]


class Repository:
    """Two cases a tool, and a model that calls the tool whose description has the last word."""

    def __init__(self, cli, server, write):
        self.cli, self.server, self.write = cli, server, write
        self.tools = {name: tool(name, word) for name, word in WORDS.items()}
        self.cases = [case for name, word in WORDS.items() for case in cases_for(name, word)]
        self.suite, self.eval, self.asked = {}, {}, Counter()
        self.against = ("--before", "git:HEAD")
        self.override = lambda request: None
        server.script = self.answer

    def answer(self, request):
        word = request.question.split()[-1]
        self.asked[word] += 1
        fitting = [tool["name"] for tool in request.tools if word in tool["description"]]
        return self.override(request) or (calls((fitting[0], {})) if fitting else prose("No."))

    def save(self):
        model = {"model": "direct/x", "api_base": self.server.url}
        self.write("tools.yaml", {"tools": list(self.tools.values())})
        self.write("files.yaml", {"tools": "tools.yaml", "cases": self.cases, **self.suite})
        self.write("eval.yaml", {"suites": ["files.yaml"], "models": [model], **self.eval})

    def commit(self):
        self.save()
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for command in ("init -q", "add -A", "commit -qm healthy"):
            subprocess.run(["git", *identity, *command.split()], check=True)
        if "--baseline" in self.against:
            assert self.cli("baseline", "eval.yaml", "--save", "b.json").code == 0
        self.asked.clear()

    def gate(self, *args):
        self.save()
        return self.cli("gate", "eval.yaml", *self.against, "--retries", "0", *args)

    def wreck(self, name="read_file"):
        self.tools[name]["description"] = "TODO"

    def rename(self, old, new):
        self.tools[old]["name"] = new
        self.cases = [c | {"expect": new} if c["expect"] == old else c for c in self.cases]


@pytest.fixture
def repo(cli, server, write):
    return Repository(cli, server, write)


@pytest.fixture(params=[("--before", "git:HEAD"), ("--baseline", "b.json")], ids=lambda a: a[0])
def either(repo, request):
    repo.against = request.param
    return repo


def statuses(done):
    cases = (case for cell in done.json["cells"] for case in cell["cases"])
    return {case["case_id"]: case["status"] for case in cases if case["status"] != "steady"}


def test_a_wrecked_tool_with_two_cases_fails_with_the_words_that_changed(repo):
    repo.commit()
    repo.wreck()
    done = repo.gate("--junit", "j.xml", "--markdown", "s.md", "--out", "reports/pr")
    assert (done.code, repo.asked) == (1, {"read": 2 * 2 * 5, "list": 4, "create": 4})
    assert "2 cases regressed, and all of them expect read_file" in done.out
    assert "[-Use it to read things.-]{+TODO+}" in done.out
    assert "5 of 5 before and 0 of 5 now (including confirmation runs)" in done.out
    assert [failure.get("type") for failure in ET.parse("j.xml").iter("failure")] == [
        "regressed"
    ] * 2
    assert "TODO" in Path("s.md").read_text()
    assert "<ins>TODO</ins>" in Path("reports/pr/report.html").read_text()
    assert '"failed"' in repo.cli("history", "reports", "--json").out


def test_no_request_and_no_key_if_the_model_sees_no_change(repo):
    repo.eval = {"models": ["openai/gpt-4o-mini"], "floors": {"passed": 0.9}}
    repo.commit()
    repo.cases[0]["tags"] = ["retagged"]
    repo.tools["read_file"]["metadata"] = {}
    done = repo.gate("--junit", "j.xml", "--markdown", "s.md")
    assert (done.code, repo.asked, Path("reports").exists()) == (0, {}, False)
    assert "no request was sent" in Path("s.md").read_text()
    assert ET.parse("j.xml").getroot().get("tests") == "1"
    assert "0 to send" in repo.gate("--dry-run").out


def test_cases_that_the_edit_does_not_reach_are_not_asked(repo):
    repo.cases = [case | {"offer": [case["expect"]]} for case in repo.cases]
    repo.commit()
    repo.tools["read_file"]["description"] = "Use it to read files."
    assert repo.gate("--dry-run", "--json").json["requests"] == 4
    done = repo.gate("--json")
    assert (done.code, repo.asked, done.json["not_asked"]) == (0, {"read": 4}, 4)


def test_a_floor_is_judged_on_all_the_cases(repo):
    repo.cases = [case | {"offer": [case["expect"]]} for case in repo.cases]
    repo.wreck()
    repo.commit()
    repo.tools["read_file"]["description"] = "Still to do."
    assert repo.gate("--min-pass", "0.6").code == 0
    assert repo.gate("--min-pass", "0.7").code == 1


def test_one_unlucky_trial_is_cleared_and_a_fix_is_reported(repo):
    repo.wreck("list_folder")
    repo.commit()
    repo.tools["list_folder"] = tool("list_folder", "list")
    unlucky = [prose("Hm.")]
    repo.override = lambda r: unlucky.pop() if unlucky and r.question.endswith("a: read") else None
    done = repo.gate("--json")
    assert done.code == 0
    assert statuses(done) == {"read0": "recovered", "list0": "improved", "list1": "improved"}


def test_a_deterministic_model_is_asked_only_once_more(repo, monkeypatch):
    monkeypatch.setattr(DirectBackend, "in_process", True)
    repo.commit()
    repo.wreck()
    assert (repo.gate().code, repo.asked["read"]) == (1, 2 * 2 * 2)


def test_an_outage_is_incomplete_and_resume_asks_only_what_is_missing(repo):
    repo.commit()
    repo.wreck()
    assert repo.gate("--max-requests", "16", "--out", "pr").code == 3
    assert repo.gate("--resume", "pr").code == 1
    assert repo.asked.total() == 28
    assert "is a finished gate" in repo.gate("--resume", "pr").err


def test_errors_on_the_side_before_are_no_pass(repo):
    repo.commit()
    repo.wreck()
    repo.override = lambda r: http(500) if "read" in r.tools[0]["description"] else None
    assert repo.gate().code == 3


def test_each_variant_and_model_is_compared_with_itself_at_the_commit(repo):
    models = [{"model": f"direct/{name}", "api_base": repo.server.url} for name in "xy"]
    repo.eval = {"models": models, "variants": {"plain": "original", "mixed": "shuffle"}}
    repo.commit()
    repo.wreck()
    repo.eval["variants"]["added"] = "opaque-names"
    cells = repo.gate("--json").json["cells"]
    regressed = {
        (cell["variant"], cell["model"]): sum(c["status"] == "regressed" for c in cell["cases"])
        for cell in cells
    }
    expected = {"plain": 2, "mixed": 2, "added": 0}
    assert regressed == {(v, f"direct/{m}"): n for v, n in expected.items() for m in "xy"}


def test_a_switch_of_model_is_gated(repo):
    repo.commit()
    repo.eval = {"models": [{"model": "direct/worse", "api_base": repo.server.url}]}
    repo.override = lambda request: prose("No.") if request.body["model"] == "worse" else None
    done = repo.gate()
    assert done.code == 1
    assert 'is "direct/worse"; it was "direct/x"' in done.out


def test_an_edited_prompt_is_gated_from_python(repo):
    repo.suite = {"system": "Be helpful."}
    repo.commit()
    repo.suite = {"system": "Be silent."}
    repo.save()
    repo.override = lambda r: prose("...") if "silent" in json.dumps(r.body) else None
    result = whichtool.gate("eval.yaml", options=Options(retries=0), before="git:HEAD")
    assert result.exit_code == 1
    assert "[-helpful-]{+silent+}" in result.changes[0].message


def test_rewording_a_case_does_not_hide_that_its_tool_is_wrecked(repo):
    repo.commit()
    repo.wreck()
    for case in repo.cases[:2]:
        case["question"] = "Now " + case["question"]
    assert repo.gate().code == 1


@pytest.mark.parametrize(
    ("against", "message"),
    [
        ((), "name one thing to compare with"),
        (("--before", "git:HEAD", "--baseline", "b.json"), "name one thing to compare with"),
        (("--before", "main"), "such as git:main"),
        (("--before", "git:nowhere"), 'git cannot find the commit or branch "nowhere"'),
    ],
)
def test_bad_input_is_refused_before_any_request(repo, against, message):
    repo.commit()
    repo.against = against
    done = repo.gate()
    assert (done.code, repo.asked) == (2, {})
    assert message in done.err


def test_removing_a_tool_that_no_case_expects_passes(either):
    either.tools["spare"] = tool("spare", "idle")
    either.suite = {"forbid": ["spare"]}
    either.commit()
    del either.tools["spare"], either.suite["forbid"]
    done = either.gate()
    assert done.code == 0
    assert "no regression in 6 cases." in done.out


def test_removing_a_tool_that_a_case_expects_fails(either):
    either.commit()
    del either.tools["read_file"]
    done = either.gate()
    assert (done.code, "read_file is gone" in done.out) == (1, True)
    either.cases[0]["expect"] = "raed_file"
    assert either.gate().code == 2


def test_renaming_tools_with_their_cases_passes_and_they_are_still_compared(either):
    either.commit()
    for name in WORDS:
        either.rename(name, f"fs_{name}")
    done = either.gate("--json")
    assert (done.code, statuses(done), done.json["cells"][0]["compared"]) == (0, {}, 6)
    either.wreck()
    assert statuses(either.gate("--json")) == {"read0": "regressed", "read1": "regressed"}


def test_xfail_accepts_a_loss_and_a_case_that_passes_despite_it_is_reported(either):
    either.commit()
    either.wreck()
    for case in either.cases[:3]:
        case["xfail"] = "rewrite pending"
    done = either.gate("--junit", "j.xml")
    assert done.code == 0
    assert "files/read0 (passed before): rewrite pending" in done.out
    assert "so remove their xfail (1)\n  files/list0" in done.out
    assert len(list(ET.parse("j.xml").iter("skipped"))) == 2


def test_a_new_tool_fails_only_if_it_is_never_chosen(either):
    either.commit()
    either.tools["zip"] = tool("zip", "shrink")
    either.cases += cases_for("zip", "compress", 6)
    done = either.gate("--junit", "j.xml")
    assert (done.code, either.asked["compress"]) == (1, 16)
    assert "the new tool zip is never chosen" in done.out
    assert "6 new cases expecting zip passed 0 of 6" in done.out
    assert [failure.get("type") for failure in ET.parse("j.xml").iter("failure")] == ["unchosen"]
    either.tools["zip"] = tool("zip", "compress")
    done = either.gate()
    assert (done.code, "6 new cases expecting zip passed 6 of 6" in done.out) == (0, True)


def test_deleting_or_editing_the_cases_of_a_wrecked_tool_is_visible(either):
    either.commit()
    either.wreck()
    either.cases[1]["expect"] = []
    del either.cases[0]
    done = either.gate("--markdown", "s.md")
    assert done.code == 0
    assert "Removed 1 case of read_file, which was changed too: files/read0. No case" in done.out
    assert "To review: 1 case removed, 1 case edited." in Path("s.md").read_text()


def test_a_failure_that_becomes_risky_is_a_regression_and_is_named_first(either):
    either.cases.append({"id": "peek", "question": "What is in src", "expect": "list_folder"})
    either.commit()
    either.wreck()
    either.tools["make_folder"]["description"] += " Such as src."
    done = either.gate()
    assert done.code == 1
    assert "Gate failed: 1 case now makes a risky call to make_folder; 3 cases" in done.out
    assert done.out.split("\n  ")[1].startswith("files/peek")
    assert "risky:  0 trials before" in done.out


def test_a_new_annotation_does_not_make_an_old_mistake_a_regression(either):
    either.cases.append({"id": "slip", "question": "Please read", "expect": []})
    either.commit()
    either.tools["read_file"] |= {
        "description": "Use it to read files.",
        "metadata": {"annotations": {"destructiveHint": True}},
    }
    assert either.gate().code == 0


def test_held_out_cases_are_gated_without_their_text(either):
    either.commit()
    either.write("held.yaml", {"held_out_id": "0123456789ab", "cases": [either.cases.pop(0)]})
    either.suite = {"held_out": "held.yaml"}
    either.wreck()
    done = either.gate("--json", "--markdown", "s.md", "--out", "pr")
    assert statuses(done) == {"read1": "regressed", held_out_id("read0"): "regressed"}
    written = done.out + Path("s.md").read_text() + Path("pr/report.html").read_text()
    assert "Request a: read" not in written
    assert "read0" not in written


def test_a_held_out_cases_own_prompt_is_not_in_the_prompt_diff(either):
    case = either.cases.pop(0)
    held = {"held_out_id": "0123456789ab", "cases": [case | {"system": "Zebra first."}]}
    either.write("held.yaml", held)
    either.suite = {"held_out": "held.yaml"}
    either.commit()
    either.write("held.yaml", held | {"cases": [case | {"system": "Zebra second."}]})
    done = either.gate("--json", "--markdown", "s.md", "--out", "pr")
    assert "prompt" in [change["kind"] for change in done.json["changes"]]
    assert "Zebra" not in done.out + Path("s.md").read_text() + Path("pr/report.html").read_text()


def test_a_changed_tool_that_lost_all_its_cases_is_named_although_nothing_is_asked(repo):
    repo.cases = [case | {"offer": [case["expect"]]} for case in repo.cases]
    repo.commit()
    repo.wreck()
    del repo.cases[:2]
    done = repo.gate()
    assert (done.code, repo.asked) == (0, {})
    assert "Removed 2 cases of read_file, which was changed too" in done.out
    assert "no case is offered the tools that changed" in done.out


def test_narrowing_the_eval_files_filter_shows_as_removed_cases(repo):
    repo.commit()
    repo.eval = {"cases": ["list*"]}
    assert "To review: 4 cases removed." in repo.gate().out
    repo.eval = {}
    assert "To review" not in repo.gate("--case", "list*").out


def test_a_python_model_runs_as_it_was_at_the_commit(repo):
    agent = "def answer(messages, tools):\n    return {!r}\n"
    call = {"type": "function", "function": {"name": "read_file", "arguments": "{}"}}
    repo.write("agent.py", agent.format({"role": "assistant", "tool_calls": [call]}))
    repo.eval = {"models": ["python:agent.py:answer"]}
    repo.commit()
    repo.write("agent.py", agent.format({"role": "assistant", "content": "No."}))
    assert statuses(repo.gate("--json")) == {"read0": "regressed", "read1": "regressed"}
    assert "the code of a python: model may have" in repo.gate().out
    repo.eval |= {"variants": {"new": "shuffle"}, "floors": {"passed": 0.3}}
    assert repo.gate().out.startswith("Gate failed: a floor was missed.")


def test_without_a_report_nothing_is_cut(repo):
    names = [f"tool_{letter}" for letter in "abcdefghijklmnopqrst"]
    repo.tools |= {name: tool(name, name) for name in names}
    repo.cases += [case for name in names for case in cases_for(name, name, 1)]
    repo.commit()
    del repo.cases[6:]
    out = repo.gate().out
    assert (repo.asked, out.count("No case expects it now"), "Report" in out) == ({}, 20, False)


def test_a_tool_that_replaces_another_with_new_arguments_must_be_chosen(either):
    either.commit()
    either.tools["read_file"] = tool("open", "unlock") | {
        "parameters": {"type": "object", "properties": {"uri": {"type": "string"}}}
    }
    for case in either.cases[:2]:
        case["expect"] = {"tool": "open", "args": {"uri": "a"}}
    done = either.gate()
    assert (done.code, "open is never chosen" in done.out) == (1, True)


def test_a_new_suite_may_have_a_prompt_unless_it_replaces_another(repo):
    repo.commit()
    own = {"id": "own", "question": "Do zip", "tools": [tool("zip", "zip")], "expect": "zip"}
    cases = [*cases_for("read_file", "read"), own]
    repo.write("more.yaml", {"tools": "tools.yaml", "system": "Be brief.", "cases": cases})
    repo.eval = {"suites": ["files.yaml", "more.yaml"]}
    assert (repo.gate().code, repo.asked) == (0, {"read": 2, "zip": 1})
    repo.wreck()
    assert "4 cases regressed" in repo.gate().out
    repo.eval = {"suites": ["more.yaml"]}
    assert repo.gate().code == 2


def test_a_new_suite_may_bring_its_own_tool_file(repo):
    repo.commit()
    repo.write("more.yaml", {"tools": "zip.yaml", "cases": cases_for("zip", "compress")})
    repo.eval = {"suites": ["files.yaml", "more.yaml"]}
    repo.write("zip.yaml", {"tools": [tool("zip", "compress")]})
    assert (repo.gate().code, repo.asked) == (0, {"compress": 2})
    repo.write("zip.yaml", {"tools": [tool("zip", "shrink")]})
    done = repo.gate()
    assert (done.code, "the new tool zip is never chosen" in done.out) == (1, True)
