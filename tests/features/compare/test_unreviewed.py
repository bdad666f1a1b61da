"""A result says how many unreviewed cases it rests on, and counts no others."""

from pathlib import Path

import pytest


@pytest.fixture
def logged(shop):
    cases = shop.cases(10)
    shop.suite([*(case | {"tags": ["unreviewed"]} for case in cases[:3]), *cases[3:]])
    return shop


def test_a_run_and_a_shard_count_their_own(logged):
    assert "3 of 10 cases are unreviewed" in logged.ask("run").out
    assert "2 of 5 cases are unreviewed" in logged.ask("run", "--shard", "1/2").out


@pytest.mark.parametrize(("cases", "message"), [("c[2-5]", "1 of 4 cases is"), ("c[4-5]", "")])
def test_a_diff_counts_the_paired_cases(logged, cases, message):
    logged.run("a")
    logged.run("b", "--case", cases)
    logged.diff("a", "b")
    page = Path("out/report.html").read_text("utf-8")
    assert logged.warnings.get("unreviewed", "").partition(" unreviewed")[0] == message
    assert ("Not yet reviewed" in page) == bool(message)
    assert "3 of 10 cases" not in page


def test_the_gates_files_say_it(logged):
    logged.ask("baseline", "--save", "then.json")
    logged.ask("gate", "--baseline", "then.json", "--junit", "g.xml", "--markdown", "g.md")
    for name in ("g.xml", "g.md"):
        assert "3 of 10 cases are unreviewed" in Path(name).read_text("utf-8")
