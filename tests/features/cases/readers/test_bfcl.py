import json
from pathlib import Path

import pytest

import bfcl_agreement
import bfcl_sample
from whichtool.features.run.recorded import score_replies
from whichtool.loading.suites import load_suite
from whichtool.util.text import digest

PROPERTIES = {
    "plant": {"type": "string"},
    "litres": {"type": "float"},
    "pots": {"type": "integer", "enum": ["1", "2"]},
    "days": {"type": "tuple", "items": {"type": "string"}, "enum": ["mon", "fri"]},
    "bed": {"type": "dict", "properties": {"row": {"type": "integer"}, "$id": {"type": "any"}}},
    "warm": {"type": "boolean", "default": False},
}
TOOL = {
    "name": "garden.water",
    "description": "Water a plant.",
    "parameters": {"type": "dict", "properties": PROPERTIES, "required": ["plant"]},
}
ASK = {"role": "user", "content": "Water the sweet pea."}


def category(write, name, answers, turn=(ASK,)):
    file = f"BFCL_v4_{name}.json"
    rows = [{"id": f"c{n}", "question": [turn], "function": [TOOL]} for n in range(len(answers))]
    write(file, "\n".join(map(json.dumps, rows)))
    truths = [
        {"id": f"c{n}", "ground_truth": [{"garden.water": answer}]}
        for n, answer in enumerate(answers)
        if answer
    ]
    if truths:
        write(f"possible_answer/{file}", "\n".join(map(json.dumps, truths)))
    return file


def test_an_answer_keeps_its_meaning(cli, write):
    answer = {
        "plant": ["Sweet Pea", "lathyrus", ""],
        "litres": [2.0, ""],
        "pots": [2, ""],
        "days": [["mon"], ""],
        "bed": [{"row": [1, 2], "$id": ["a", ""]}, ""],
    }
    assert cli("import", category(write, "live_simple", [answer]), "--out", "s.yaml").code == 0
    right = {"plant": "sweet-pea"}
    table = [
        (right, True),
        (right | {"litres": 2, "pots": 2, "days": ["mon"], "bed": {"row": 2, "$id": "A"}}, True),
        (right | {"bed": {"row": 1}}, True),
        (right | {"bed": {"row": 3}}, False),
        (right | {"litres": "2"}, False),
        (right | {"warm": False}, False),
        ({}, False),
    ]
    calls = ([{"name": "garden.water", "arguments": arguments}] for arguments, _ in table)
    write("r.jsonl", "\n".join(json.dumps({"case_id": "c0", "tool_calls": c}) for c in calls))
    scores = [result.score for result in score_replies("s.yaml", "r.jsonl").results]
    assert [(score.args_ok, score.passed) for score in scores] == [(ok, ok) for _, ok in table]
    assert "Berkeley Function Calling Leaderboard" in load_suite("s.yaml").description


def test_cases_that_cannot_be_taken_or_were_widened_are_reported(cli, write):
    answers = [{"plant": [7]}, None, {"plant": []}, {"plant": ["a"], "hose": [1]}, {"plant": 3}]
    done = cli("import", category(write, "simple_python", answers), "--out", "s.yaml")
    assert done.code == 0
    assert all(f".json:{n + 1}: c{n} is left out" in done.err for n in range(1, 5))
    assert "in 1 case the labelled answer contradicts" in done.err
    (case,) = load_suite("s.yaml").cases
    assert case.expect[0][0].args["plant"] == 7
    assert case.tags == ("simple_python", "widened")


def test_irrelevance_needs_no_answers_and_keeps_the_conversation(cli, write):
    turn = [{"role": role, "content": role} for role in ("system", "user", "assistant")] + [ASK]
    file = category(write, "live_irrelevance", [None], turn)
    assert cli("import", file, "--out", "s.yaml").code == 0
    (case,) = load_suite("s.yaml").cases
    assert (case.system, case.question, case.expect) == ("system", ASK["content"], ((),))
    assert [message.content for message in case.history] == ["user", "assistant"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("multiple", "possible_answer"), ("simple_java", "Java"), ("multi_turn_base", "running")],
)
def test_other_categories_are_refused(cli, write, name, cause):
    done = cli("import", category(write, name, [None]), "--out", "s.yaml")
    assert done.code == 2
    assert cause in done.err
    assert not Path("s.yaml").exists()


def test_we_agree_with_the_official_checker(shared):
    folder = shared / "data/bfcl"
    total, disagreements = bfcl_agreement.compare(folder, folder / "verdicts")
    assert total == 5000
    assert len(disagreements) <= 10


def test_the_sample_is_fixed(shared):
    ids = [case["id"] for case in bfcl_sample.sample(shared / "data/bfcl")["cases"]]
    assert (len(ids), digest(ids)[:8]) == (100, "c280b86f")
