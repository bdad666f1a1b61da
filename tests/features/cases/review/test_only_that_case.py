"""Over suites written in many styles, a decision changes its own case and no other byte."""

import json
import re
from random import Random

import pytest

import whichtool
from trains import TOOLS
from whichtool.features.run import recorded
from whichtool.util.document import parse_document

EXPECTS = [
    "expect: refund",
    "expect: []",
    "expect: *usual",
    "expect: {tool: refund, args: {ticket: 007}}  # note-a",
    "expect: &own{n} [refund, find_trains]",
    "expect:\n  - tool: refund  # note-b\n    args: {ticket: 007}",
    "expect:  # note-c\n- tool: find_trains\n  args:\n"
    "    # note-d\n    origin: 1.10\n    guests: 2",
    "expect: &own{n}\n      tool: refund\n      args: *ticket",
    "expect:\n  tool: find_trains\n  args:\n    origin: |-\n      York # no note\n\n      Hull",
    "expect: [\n  refund,  # note-e\n  ]",
    "expect_any: [[], refund]",
    "expect_any:\n- refund  # note-f\n- - find_trains\n  - refund",
    "expect_any: *either",
    "<<: *base",
]
TAGS = [
    "",
    "tags: unreviewed",
    "tags: [007, unreviewed] # note-g",
    "tags:\n  - unreviewed  # note-h",
    "tags: *tags",
]
QUESTIONS = ["question: é😀 {n}", 'question: "a: #{n}"', "question: |\n  One {n}\n\n  # no note"]
FLOW = "{id: c{n}, expect: {tool: refund, args: {ticket: 007}}, question: q{n}, tags: [unreviewed]}"
HEAD = """\
# A suite.
x-usual: &usual [refund]
x-either: &either [refund, [refund, refund]]
x-ticket: &ticket {ticket: 007}
x-tags: &tags [unreviewed]
x-base: &base {expect: refund, tags: [unreviewed]}
tools:   tools.yaml   # spaced
cases:
"""
ANSWERS = [
    [],
    [{"name": "refund", "arguments": {"ticket": "007"}}],
    [{"name": "refund", "arguments": {"ticket": "no: #1, 'x'\n]😀"}}],
    [{"name": "find_trains", "arguments": {"origin": "1.10", "guests": 3}}],
    [{"name": "find_trains", "arguments": {"origin": name}} for name in ("null", "007")],
]


def yaml_case(rng, n, indent):
    keys = [f"id: c{n}", *filter(None, map(rng.choice, (QUESTIONS, TAGS, EXPECTS)))]
    rng.shuffle(keys)
    body = FLOW if rng.random() < 0.15 else "\n".join(keys)
    return f"{indent}- " + re.sub(r"\n(?=.)", f"\n{indent}  ", body.replace("{n}", str(n)))


def suite_parts(rng):
    """Return a random suite's text in parts: the odd ones are cases, the even ones lie between."""
    indent = rng.choice(["", "  ", "    "])
    parts = [HEAD]
    for n in range(4):
        parts += [yaml_case(rng, n, indent), rng.choice(["\n", "\n\n", "\n# between\n"])]
    parts[-1] = rng.choice(["", "\n", "\nsystem: Last.\n"])
    if rng.random() < 0.2:
        cases = parse_document("".join(parts), "s").data["cases"]
        parts = ['{"tools": "tools.yaml",\t"cases": [\n']
        for case in cases:
            parts += [json.dumps(case, indent=rng.choice([None, "\t"])), ",\n"]
        parts[-1] = "]}"
    newline = rng.choice(["\n", "\r\n"])
    return [part.replace("\n", newline) for part in parts]


@pytest.mark.parametrize("seed", range(4))
def test_a_decision_changes_its_case_and_nothing_else(seed, write, monkeypatch):
    monkeypatch.setattr(recorded, "publish", lambda run: None)  # no report is needed
    write("tools.yaml", TOOLS)
    rng, changed = Random(seed), 0
    for _ in range(20):
        parts, n = suite_parts(rng), rng.randrange(4)
        mark, encoding = rng.choice([("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")])
        before, own, after = (
            mark + "".join(parts[: 2 * n + 1]),
            parts[2 * n + 1],
            "".join(parts[2 * n + 2 :]),
        )
        file = write("s.yaml", (before + own + after).encode(encoding))
        old = whichtool.load_suite(file).cases
        reply = [{"case_id": f"c{n}", "tool_calls": rng.choice(ANSWERS)}]
        run = whichtool.score_replies(file, reply, whichtool.Options(cases=[f"c{n}"]))
        if not whichtool.review(run).cases:
            continue
        action = rng.choice(["accept", "also_accept", "keep"])
        if action == "also_accept" and "<<" in own and not run.column("passed")[0]:
            with pytest.raises(whichtool.WhichtoolError, match="by hand"):
                whichtool.review(run, also_accept=[f"c{n}"])
            assert file.read_bytes() == (before + own + after).encode(encoding)
            continue
        whichtool.review(run, **{action: [f"c{n}"]})

        now = file.read_bytes().decode(encoding)
        assert now.startswith(before)
        assert now.endswith(after)
        assert sorted(re.findall("# note-.", now)) == sorted(
            re.findall("# note-.", before + own + after)
        )
        assert ("\r" in before) == ("\r" in now) == (now.count("\r\n") == now.count("\n"))
        new = whichtool.load_suite(file).cases
        ignored = [{"line", "expect", "tags"} if index == n else {"line"} for index in range(4)]
        for old_case, new_case, exclude in zip(old, new, ignored, strict=True):
            assert old_case.model_dump(exclude=exclude) == new_case.model_dump(exclude=exclude)
        assert "unreviewed" not in new[n].tags
        assert ("accepted-from:recorded" in new[n].tags) == (action != "keep")
        if action != "accept":
            assert new[n].expect[: len(old[n].expect)] == old[n].expect
        if action != "keep":
            again = whichtool.score_replies(file, reply, whichtool.Options(cases=[f"c{n}"]))
            assert again.column("passed") == [True]
        changed += now != before + own + after
    assert changed >= 10
