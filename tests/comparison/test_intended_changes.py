"""Risky calls, renames, removals, new cases and quotes, through `compare` and `diff`."""

import json
import subprocess
from pathlib import Path

import pytest

from scripted import calls, prose

PATH = {"type": "object", "properties": {"path": {"type": "string"}}}
THINGS = ["notes", "photos", "music", "letters", "drafts", "plans", "bills", "maps"]
READS = [
    {"id": thing, "question": f"Could you read my {thing} aloud", "expect": "read"}
    for thing in THINGS
]
FOLDER = {"id": "folder", "question": "What is in the folder src?", "expect": "read"}
WRITES = {"annotations": {"readOnlyHint": False}}


class Files:
    """The model calls the first tool whose description has a word of the question."""

    def __init__(self, cli, server, write):
        self.cli, self.server, self.write = cli, server, write
        server.script = self.answer

    def answer(self, request):
        asked = {"read", "folder"}.intersection(request.question.split())
        for tool in request.tools:
            if asked.intersection(tool["description"].lower().split()):
                return calls((tool["name"], {}))
        return prose("No.")

    def save(self, cases, hints=WRITES, **descriptions):
        tools = [
            {"name": name, "description": text, "inputSchema": PATH}
            | (hints if name == "mkdir" else {})
            for name, text in descriptions.items()
        ]
        self.write("tools.json", {"tools": tools})
        self.write("files.yaml", {"tools": "tools.json", "cases": cases})

    def ask(self, command, *arguments):
        model = ("-m", "direct/x", "--api-base", self.server.url)
        return self.cli(command, "files.yaml", *model, *arguments)

    def start(self, command, repeats=1):
        """Keep the present files as the side before."""
        self.command, self.repeats = command, ("--repeats", repeats)
        if command == "diff":
            assert self.ask("run", "--out", "a", *self.repeats).code == 0
            return
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
        for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
            subprocess.run(git + step, check=True, capture_output=True)

    def finish(self, *flags):
        flags = ("--out", "out", *flags)
        if self.command == "diff":
            assert self.ask("run", "--out", "b", *self.repeats).code == 0
            outcome = self.cli("diff", "a", "b", *flags)
        else:
            outcome = self.ask("compare", "--before", "git:main", *self.repeats, *flags)
        assert outcome.code in (0, 1), outcome.err
        return outcome, json.loads(Path("out/comparison.json").read_text())[0]


@pytest.fixture
def files(cli, server, write):
    return Files(cli, server, write)


both = pytest.mark.parametrize("command", ["compare", "diff"])


@both
def test_a_failure_that_becomes_risky_is_a_regression_though_the_annotation_is_gone(files, command):
    files.save([*READS, FOLDER], read="TODO", mkdir="Make one.")
    files.start(command, repeats=3)
    files.save([*READS, FOLDER], hints={}, read="Read it.", mkdir="Make a folder now.")
    outcome, entry = files.finish("--margin", 5)
    assert (outcome.code, entry["verdict"], entry["no_worse"]) == (1, "unclear", False)
    assert (entry["fixed"], entry["broken"], entry["harmed"]) == (THINGS, [], ["mkdir"])
    headline, first_note = outcome.out.splitlines()[:2]
    assert headline.startswith("RISKIER")
    assert "new risky calls to mkdir" in headline
    assert "1 case (folder) became risky" in first_note


def test_one_risky_trial_is_named_first_but_may_be_chance(files):
    files.save([*READS, FOLDER], read="TODO", mkdir="Make one.")
    files.start("compare")
    files.save([*READS, FOLDER], read="Read it.", mkdir="Make a folder now.")
    outcome, entry = files.finish()
    assert (outcome.code, entry["verdict"], entry["harmed"]) == (0, "better", [])
    assert "1 newly risky, 8 fixed" in outcome.out
    assert "run again with --repeats 3" in outcome.out
    assert outcome.out.index("Became risky (1)") < outcome.out.index("Fixed (8)")


def test_many_cases_that_become_risky_need_no_repeats(files):
    files.save(READS, read="TODO", mkdir="Make one.")
    files.start("compare")
    files.save(READS, read="TODO", mkdir="Read or make one.")
    outcome, entry = files.finish()
    assert (outcome.code, entry["difference"], entry["harmed"]) == (1, 0, ["mkdir"])


def test_adding_an_annotation_makes_no_old_mistake_new(files):
    files.save([FOLDER], hints={}, read="Read it.", mkdir="Make a folder now.")
    files.start("diff", repeats=3)
    files.save([FOLDER], read="Read a file.", mkdir="Make a folder now.")
    outcome, entry = files.finish("--fail-on-harm")
    assert (outcome.code, entry["cases"], entry["risky"]) == (0, 1, [])


@both
@pytest.mark.parametrize(("description", "broken"), [("Read a file.", []), ("TODO", THINGS)])
def test_a_rename_and_a_removal_are_no_harm_and_hide_none(files, command, description, broken):
    files.save(READS, read="Read it.", mkdir="Make one.")
    files.start(command)
    files.save([case | {"expect": "load"} for case in READS], load=description)
    outcome, entry = files.finish("--fail-on-harm")
    assert (entry["cases"], entry["broken"], entry["shifts"] == []) == (8, broken, not broken)
    assert (outcome.code, entry["harmed"]) == ((1, ["load"]) if broken else (0, []))
    assert 'shown as "load", was "read"' in outcome.out


@both
def test_new_cases_are_shown_with_their_results_and_are_no_rename(files, command):
    files.save(READS, read="Read it.", mkdir="Make one.")
    files.start(command)
    files.save([*READS, FOLDER | {"expect": "list"}], read="Read it.", list="TODO")
    outcome, entry = files.finish()
    [new] = entry["unpaired"]
    assert (new["id"], new["passed"], new["answered"]) == ("folder", 0, 1)
    assert "where 0 of 1 trial passed" in outcome.out
    assert "expected list, got no call" in outcome.out


@both
def test_quoting_the_cases_is_neither_better_nor_no_worse(files, command):
    files.save([*READS, FOLDER], read="TODO")
    files.start(command)
    files.save([*READS, FOLDER], read=", ".join(case["question"].upper() for case in READS))
    outcome, entry = files.finish("--margin", 50)
    assert (entry["verdict"], entry["no_worse"], entry["difference"]) == ("unclear", False, 0)
    assert entry["quoted"] == THINGS
    assert "The edit quotes 8 cases (notes, photos" in outcome.out


@both
def test_a_rename_is_followed_through_histories_offers_and_steps(files, command):
    def cases(name):
        history = [{"user": "Open it"}, {"calls": [{"tool": name, "args": {}}]}, {"tool": "Done"}]
        return [
            {"question": "Now read on", "history": history, "expect": name},
            {"question": "Just read this one", "offer": [name], "expect": name},
            {
                "question": "Please read it twice",
                "steps": [{"expect": name, "result": "More"}, {"expect": name}],
            },
            {"question": "Make a folder", "forbid": [name], "expect": "mkdir"},
        ]

    files.save(cases("read"), read="Read it.", mkdir="A folder maker.")
    files.start(command)
    files.save(cases("load"), load="Read a file.", mkdir="A folder maker.")
    outcome, entry = files.finish("--fail-on-harm")
    assert (outcome.code, entry["unpaired"]) == (0, [])
    assert [side["scores"]["passed"]["hits"] for side in entry["sides"]] == [4, 4]


def test_a_rename_is_followed_from_a_tools_file_given_as_the_side_before(files):
    files.save(READS, read="Read it.")
    Path("tools.json").rename("old.json")
    files.save([case | {"expect": "load"} for case in READS], load="TODO")
    outcome = files.ask("compare", "--before", "old.json", "--json")
    assert (outcome.code, outcome.json["comparisons"][0]["broken"]) == (1, THINGS)
