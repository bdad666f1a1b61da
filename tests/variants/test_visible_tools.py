"""`retrieve:K` and `search:K`: tools that have to be found before they can be chosen."""

import json
from pathlib import Path

import pytest

import whichtool
from judging import case_of, tool
from scripted import calls, prose
from whichtool.report.sections.finding import findability
from whichtool.types.suite import Message
from whichtool.types.tool import Tool
from whichtool.types.trial import Search
from whichtool.types.view import View
from whichtool.variants.ranking import Ranking
from whichtool.variants.visible_tools import VisibleTools

CATALOGUE = [
    Tool(name="getHTTPStatus"),
    Tool(name="a1", description="Refunds an order."),
    tool("a2", postcode={"type": "string", "description": "Where the parcel goes."}),
    Tool(name="a3", description="查询城市的天气"),
    Tool(name="a4", description="Отправить письмо через GitHub"),
    Tool(name="a0", description="Nothing much."),
]
REFUND, SEARCH = ("refund", {"ticket": "02134"}), ("search_tools", {"query": "refund a ticket"})


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("http status please", "getHTTPStatus"),
        ("refunding my orders", "a1"),
        ("by postcode", "a2"),
        ("my parcel", "a2"),
        ("明天天气怎么样", "a3"),
        ("письмо", "a4"),
        ("github", "a4"),
        ("?", "a0"),
        ("unheard-of", "a0"),
    ],
)
def test_ranking_reads_all_of_a_tool_and_ignores_the_lists_order(query, best):
    ranked = Ranking(CATALOGUE).best(query, 6)
    assert ranked[0] == best
    assert ranked == Ranking(CATALOGUE[::-1]).best(query, 6)


@pytest.fixture
def play(run, server):
    def call(variant, replies, case="refund"):
        server.script = lambda request: replies[
            sum(message["role"] == "assistant" for message in request.body["messages"])
        ]
        done = run("-v", variant, "--case", case, "--out", "out")
        assert done.code == 0, done.err
        return whichtool.open_run("out")

    return call


def shown(server):
    return [[tool["name"] for tool in request.tools] for request in server.requests]


@pytest.mark.parametrize("variant", ["distractors:30+retrieve:3", "retrieve:3+distractors:30"])
def test_retrieve_shows_only_the_best_tools(play, server, variant):
    [result] = play(variant, [calls(REFUND)]).results
    [names] = shown(server)
    assert (len(names), "refund" in names) == (3, True)
    assert (result.score.passed, result.score.found) == (True, True)


def test_a_tool_that_is_not_retrieved_fails_as_not_found_even_if_guessed(play, write):
    case = {"id": "refund", "question": "My trains money back.", "expect": "refund"}
    write("suite.yaml", {"tools": "tools.yaml", "cases": [case]})
    run = play("retrieve:1", [calls(REFUND)])
    assert (run.column("failure"), run.column("found")) == (["not_found"], [False])
    [[missed]] = [section.tools for section in findability(run)]
    assert (missed.tool, missed.found.value) == ("refund", 0)
    assert missed.outranked_by == [("find_trains", 1)]
    assert [search.query for search in missed.missed] == ["My trains money back."]


def test_each_search_adds_tools_and_is_not_penalised(play, server):
    trains = ("search_tools", {"query": "trains"})
    run = play("search:1", [calls(trains), calls(SEARCH), calls(REFUND)])
    assert shown(server) == [["search_tools", "find_trains", "refund"][:n] for n in (1, 2, 3)]
    assert [run.column(name) for name in ("passed", "found", "steps")] == [[True], [True], [3]]
    assert "search_tools" not in run.column("called")[0]
    [found] = findability(run)
    assert found.tokens_shown > found.tokens_whole  # two tools are not worth hiding


@pytest.mark.parametrize(
    ("replies", "failure", "found", "words"),
    [
        ([prose("No.")], "not_found", False, "did not search"),
        ([calls(SEARCH, REFUND)], "not_found", False, "never shown"),
        ([calls(SEARCH), prose("No.")], "no_call", True, "got no call"),
        ([calls(SEARCH)] * 5, "max_steps", True, "5 replies"),
    ],
)
def test_being_found_is_scored_apart_from_being_chosen(play, replies, failure, found, words):
    [result] = play("search:1", replies).results
    assert (result.score.failure, result.score.found) == (failure, found)
    assert words in result.score.reason


def test_a_case_that_wants_no_call_may_search_first(play):
    [result] = play("search:1", [calls(SEARCH), prose("Bye.")], "thanks").results
    assert (result.score.passed, result.score.found) == (True, None)


def test_searches_go_between_steps_under_other_names(play, write):
    steps = [{"expect": "find_trains", "result": "02134"}, {"expect": "refund"}]
    write(
        "suite.yaml",
        {"tools": "tools.yaml", "cases": [{"id": "refund", "question": "?", "steps": steps}]},
    )
    first = [
        calls(("search_tools", {"query": "trains"})),
        calls(("x_find_trains", {"origin": "a"})),
    ]
    run = play("prefix:x_+search:1", [*first, calls(SEARCH), calls(("x_refund", REFUND[1]))])
    assert (run.column("passed"), run.column("found")) == ([True], [True])


def test_a_stored_run_is_scored_by_the_searches_that_it_holds(play):
    play("search:1", [calls(SEARCH), calls(REFUND)])
    trial = json.loads(Path("out/trials.jsonl").read_text())
    trial["searches"][0]["found"] = ["find_trains"]
    Path("out/trials.jsonl").write_text(json.dumps(trial))
    assert whichtool.open_run("out").column("failure") == ["not_found"]


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ("retrieve:0", "at least 1"),
        ("search:-1", "at least 1"),
        ("search", "as in search:5"),
        ("search:5", "already has that name"),
        ("host:cursor", "Choose from: claude-code, codex"),
        ("prefix:a b", "cannot start a tool's name"),
        (f"prefix:{'x' * 64}", "once names are cut to 64"),
    ],
)
def test_bad_input_is_refused_before_any_request(run, server, write, variant, words):
    write(
        "suite.yaml",
        {
            "tools": ["tools.yaml", {"name": "search_tools"}],
            "cases": [{"question": "a", "expect": []}],
        },
    )
    done = run("-v", variant)
    assert (done.code, server.requests, words in done.err) == (2, [], True)


def test_lint_names_tools_that_their_questions_would_not_find(write):
    def findings(fillers):
        tools = [{"name": f"a{n}", "description": "Money matters."} for n in range(fillers)]
        tools.append({"name": "refund", "description": "Reverse a charge."})
        cases = [{"question": q, "expect": "refund"} for q in ("My money back", "Refund me")]
        found = whichtool.lint_source(write("s.yaml", {"tools": tools, "cases": cases}))
        return [
            (finding.tool, finding.message) for finding in found if finding.code == "hard-to-find"
        ]

    [(name, message)] = findings(30)
    assert (name, '1 of its 2 questions. For "My money back"' in message) == ("refund", True)
    assert findings(8) == []


TRAINS, HULL = ("search_tools", {"query": "trains"}), ("find_trains", {"origin": "Hull"})


@pytest.mark.parametrize(
    ("case", "replies", "passed", "found"),
    [
        ({"expect": ["find_trains", "refund"]}, [[TRAINS], [HULL, SEARCH], [REFUND]], True, True),
        ({"expect": ["find_trains", "refund"]}, [[TRAINS, SEARCH], [HULL]], False, True),
        ({"expect": "refund", "max_steps": 1}, [[SEARCH], [REFUND]], True, True),
        (
            {"expect": "refund", "allow": {"find_trains": "a"}, "max_steps": 3},
            [[TRAINS], [HULL], [SEARCH], [REFUND]],
            True,
            True,
        ),
        (
            {
                "steps": [
                    {"expect": {"tool": "find_trains", "args": {"origin": "York"}}, "result": "a"},
                    {"expect": "refund"},
                ]
            },
            [[TRAINS], [HULL]],
            False,
            None,
        ),
        (
            {"expect": "refund", "history": [{"user": "a"}, {"calls": "refund"}, {"tool": "b"}]},
            [[], [REFUND]],
            True,
            True,
        ),
    ],
)
def test_searching_costs_a_case_nothing_and_excuses_nothing(
    play, write, case, replies, passed, found
):
    write(
        "suite.yaml", {"tools": "tools.yaml", "cases": [{"id": "refund", "question": "?", **case}]}
    )
    [result] = play("search:1", [calls(*made) for made in replies]).results
    assert (result.score.passed, result.score.found) == (passed, found)


def test_a_tool_that_the_query_names_comes_first():
    ranking = Ranking([Tool(name="get_me"), Tool(name="get", description="get get"), *CATALOGUE])
    assert ranking.best("select:get_me", 1) == ("get_me",)


@pytest.mark.parametrize(("name", "count"), [("x_refund", 1), ("refund", 0)])
@pytest.mark.parametrize("step", ["retrieve:1", "search:1"])
def test_a_forbidden_tool_is_forbidden_while_hidden(play, write, step, name, count):
    case = {"id": "refund", "question": "Trains?", "expect": [], "forbid": ["refund"]}
    write("suite.yaml", {"tools": "tools.yaml", "cases": [case]})
    [result] = play(f"prefix:x_+{step}", [calls((name, REFUND[1]))]).results
    failure = "forbidden_call" if count else "unknown_tool"
    assert (result.score.forbidden, result.score.failure) == (count, failure)


def test_an_invalid_search_is_the_failure_and_is_not_called_no_search(play):
    [result] = play("search:2", [calls(("search_tools", {"query": "refund", "limit": 3}))]).results
    assert (result.score.failure, result.score.found) == ("unknown_argument", False)
    assert result.score.faults[1].reason == "refund was never shown: the search was invalid"


@pytest.mark.parametrize(
    ("query", "description"),
    [("iptal", "İptal eder."), ("IŞIK", "ışık açar."), ("猫", "查找猫的照片"), ("我想看猫", "猫")],
)
def test_ranking_knows_the_turkish_i_and_chinese_words_of_one_character(query, description):
    assert Ranking([*CATALOGUE, Tool(name="z", description=description)]).best(query, 1) == ("z",)


def retrieved(question, *said, stored=()):
    roles = ("user", "assistant") * len(said)
    history = tuple(
        Message(role=role, content=text) for role, text in zip(roles, said, strict=False)
    )
    case = case_of([]).model_copy(update={"question": question, "history": history})
    view = View(suite="s", variant="v", tools=tuple(CATALOGUE), retrieve=2)
    return [tool.name for tool in VisibleTools(view, case, stored=stored).view.tools]


def test_retrieve_ranks_on_the_conversation_and_the_latest_counts_most():
    assert retrieved("Yes.", "Find my parcel.", "Done.", "Refund it.", "Sure?") == ["a1", "a2"]
    assert retrieved("", "Refund it.", "Sure?", "Yes.")[0] == "a1"
    assert retrieved("github", *["Refund the order, parcel, postcode."] * 6)[0] == "a4"


def test_a_stored_trial_keeps_the_tools_that_it_was_shown():
    assert retrieved("Yes.", "Refund it.", "Sure?", stored=[Search("Yes.", ("a0",))]) == ["a0"]
