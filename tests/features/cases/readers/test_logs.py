"""The samples were written by real libraries: see tests/samples/logs/record.py."""

import json
from collections import Counter
from pathlib import Path

import pytest

import whichtool
from trains import TOOLS
from whichtool.features.cases import suite as suite_writer
from whichtool.loading.expected_values import accepted_value

SAMPLES = Path(__file__).parents[3] / "samples/logs"
REQUESTS = sorted(
    path.name
    for path in SAMPLES.iterdir()
    if not path.name.startswith(("messages", "record", "versions", "_"))
)
CONVERSATIONS = sorted(path.name for path in SAMPLES.glob("messages-*"))
BOTH = [("find_trains", {"origin": {"$text": city}}) for city in ("York", "Hull")]
REFUND = [("refund", {"ticket": "02134"})]


def function(name, **properties):
    schema = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


TEXT = {"type": "string"}
WORDS = {"type": "output_text", "text": "It is sunny."}
OFFERED = [function("dig", depth={"type": "integer"}), function("sow"), function("mow")]


def assistant(*tool_calls, text=None):
    calls = [
        {"id": f"c{n}", "function": {"name": name, "arguments": json.dumps(args)}}
        for n, (name, args) in enumerate(tool_calls)
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})


def user(text):
    return {"role": "user", "content": text}


def result(text, call="c0"):
    return {"role": "tool", "tool_call_id": call, "content": text}


def line(question, *tool_calls, text=None, before=(), **request):
    request = {"messages": [*before, user(question)], "tools": OFFERED} | request
    return {
        "request": request,
        "response": {"choices": [{"message": assistant(*tool_calls, text=text)}]},
    }


def calls_of(answers):
    return [(call.tool, call.args) for call in answers[0]]


@pytest.fixture
def imported(write, cli):
    def run(lines, *flags):
        text = "\n".join(entry if isinstance(entry, str) else json.dumps(entry) for entry in lines)
        done = cli("import", write("log.jsonl", text), "--out", "s.yaml", "--force", *flags)
        assert done.code == 0, done.err
        return whichtool.load_suite("s.yaml"), done

    return run


@pytest.mark.parametrize("name", REQUESTS)
def test_every_library_s_record_of_the_same_requests_gives_the_same_cases(name, cli, write):
    # This instrumentation records no tools.
    flags = ["--tools", write("tools.yaml", TOOLS)] if name.startswith("otel-openai") else []
    done = cli("import", SAMPLES / name, "--out", "s.yaml", *flags)
    assert "Wrote 5 cases to s.yaml.\n" in done.out
    assert "left out" not in done.err
    assert done.err.count("personal data") == 1
    suite = whichtool.load_suite("s.yaml")
    assert [tool.name for tool in suite.tools] == ["find_trains", "refund"]
    assert [calls_of(case.expect) for case in suite.cases] == [BOTH, [], [], REFUND, []]
    assert {(case.system, case.own_system) for case in suite.cases} == {
        ("You sell train tickets.", False)
    }
    first, _, second, *_ = (case.id for case in suite.cases)
    assert [case.group for case in suite.cases] == [first] * 2 + [second] * 3
    assert all("unreviewed" in case.tags for case in suite.cases)
    assert [
        (message.role, message.content, len(message.calls)) for message in suite.cases[1].history
    ] == [
        ("user", "Trains from York and from Hull?", 0),
        ("assistant", "", 2),
        ("tool", "09:00 from York", 0),
        ("tool", "09:00 from Hull", 0),
    ]
    assert [message.content for message in suite.cases[4].history[2:]] == [
        "It is 02134.",
        "One moment.",
        "refunded",
    ]


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_frameworks_messages_become_steps_that_they_pass(name, cli, write):
    refused = cli("import", SAMPLES / name, "--out", "s.yaml")
    assert (refused.code, "--tools" in refused.err) == (2, True)
    cli("import", SAMPLES / name, "--out", "s.yaml", "--tools", write("tools.yaml", TOOLS))
    first, second = whichtool.load_suite("s.yaml").cases
    assert (calls_of(first.expect), first.steps) == (BOTH, ())
    assert [(calls_of(step.expect), step.user) for step in second.steps] == [
        ([], "It is 02134."),
        (REFUND, ""),
    ]
    lines = map(json.loads, (SAMPLES / name).read_text().splitlines())
    replies = [
        entry | {"case_id": case.id} for entry, case in zip(lines, (first, second), strict=True)
    ]
    assert whichtool.score_replies("s.yaml", replies).column("passed") == [True, True]


def test_a_fine_tuning_conversation_is_cut_into_tasks(imported):
    messages = [
        *(assistant(text="Welcome!"), user("Dig, then sow.")),
        *(assistant(("dig", {"depth": 2}), ("mow", {})), result("short", "c1"), result("a hole")),
        *(assistant(("sow", {})), result("sown"), assistant(text="Done.")),
        *(user("Mow."), assistant(("dig", {})) | {"weight": 0}, result("oops")),
        assistant(("mow", {})),
    ]
    suite, done = imported([{"messages": messages, "tools": OFFERED}])
    first, second = suite.cases
    assert [(len(step.expect[0]), step.results) for step in first.steps] == [
        (2, ("a hole", "short")),
        (1, ()),
    ]
    assert (second.question, calls_of(second.expect), second.history[-1].content) == (
        "",
        [("mow", None)],
        "oops",
    )
    assert "started with the assistant" in done.err


def test_repeats_are_one_case_and_different_answers_are_flagged(imported):
    same = [line("Sow.", ("sow", {}))] * 2
    suite, done = imported([line("Go.", ("mow", {})), *[line("Go.", ("sow", {}))] * 2, *same])
    assert [
        (case.question, calls_of(case.expect), "conflict" in case.tags) for case in suite.cases
    ] == [
        ("Go.", [("sow", None)], True),
        ("Sow.", [("sow", None)], False),
    ]
    assert "1 request had conflicting answers" in done.err
    assert "Answered 1 time with [{tool: mow}]" in Path("s.yaml").read_text()


def conversation(*messages):
    return {"messages": messages, "tools": OFFERED}


def test_conversations_that_share_a_greeting_are_cases_with_their_own_first_request(imported):
    asked = {"Sow.": "sow", "Mow.": "mow", "Dig.": "dig"}
    lines = [
        conversation(
            user("Hi"),
            assistant(text=f"Hello {n}."),
            user(question),
            assistant((asked[question], {})),
        )
        for n, question in enumerate([*asked, "Sow."])
    ]
    suite, done = imported(lines)
    assert [
        ([message.content for message in case.history], case.question, calls_of(case.expect))
        for case in suite.cases
    ] == [
        ([], "Hi", []),
        (["Hi", "Hello 0."], "Sow.", [("sow", None)]),
        (["Hi", "Hello 1."], "Mow.", [("mow", None)]),
        (["Hi", "Hello 2."], "Dig.", [("dig", None)]),
    ]
    assert {case.tags for case in suite.cases} == {("unreviewed",)}
    assert "1 repeat of" in done.err
    assert len(imported(lines, "--sample", 2)[0].cases) == 2


def test_another_result_makes_another_case(imported):
    start = user("Go."), assistant(("dig", {"depth": 2}))
    wet = conversation(
        *start, result("wet"), assistant(("sow", {})), result("sown"), assistant(("mow", {}))
    )
    suite, _ = imported([wet, conversation(*start, result("dry"), assistant(("mow", {})))])
    shared, first, other = suite.cases
    assert (calls_of(shared.expect), shared.steps) == ([("dig", {"depth": 2})], ())
    assert [(calls_of(step.expect), step.results) for step in first.steps] == [
        ([("sow", None)], ("sown",)),
        ([("mow", None)], ()),
    ]
    assert [message.content for message in other.history] == ["Go.", "", "dry"]
    assert other.history[1].calls[0].args == {"depth": 2}
    assert (calls_of(other.expect), other.tags) == ([("mow", None)], ("unreviewed", "after-result"))


def test_the_commonest_answer_wins_at_a_later_step_and_a_shorter_copy_is_a_repeat(imported):
    start = user("Go."), assistant(("dig", {}))
    mow, sow = (
        conversation(*start, result("a hole"), assistant((name, {}))) for name in ("mow", "sow")
    )
    suite, done = imported([conversation(*start), mow, sow, sow])
    (case,) = suite.cases
    assert [calls_of(step.expect) for step in case.steps] == [[("dig", None)], [("sow", None)]]
    assert "conflict" in case.tags
    assert "Answered 1 time at step 2 with [{tool: mow}]" in Path("s.yaml").read_text()
    assert "3 repeats of" in done.err


def test_what_follows_an_answer_that_lost_is_not_lost(imported):
    dug = conversation(user("Hi"), assistant(("dig", {})))
    suite, _ = imported(
        [
            dug,
            dug,
            conversation(user("Hi"), assistant(text="Yes?"), user("Sow."), assistant(("sow", {}))),
        ]
    )
    assert [
        (case.question, calls_of(case.expect), "conflict" in case.tags) for case in suite.cases
    ] == [
        ("Hi", [("dig", None)], True),
        ("Sow.", [("sow", None)], False),
    ]


def test_what_cannot_be_a_case_is_named_and_the_rest_is_kept(imported):
    cut = line("Cut.", text="I wi")
    cut["response"]["choices"][0]["finish_reason"] = "length"
    table = [
        ('{"request": ', "not JSON"),
        ("null", "no request"),
        ({"level": "info"}, "no request"),
        (line("a", ("dig", {"depth": "deep"})), "invalid"),
        (line("b", ("digg", {})), 'Did you mean "dig"'),
        (line("c", ("dig", [])), "not a JSON object"),
        (line("d"), "empty"),
        (cut, "truncated"),
        (line("e") | {"response": {"error": {"message": "overloaded"}}}, "overloaded"),
        (line("j") | {"response": 'data: {"choices": []}'}, "stream"),
        (line("k") | {"response": "ChatCompletion(id='c')"}, "object converted to text"),
        (line("l") | {"response": '{"choices": [{"mess'}, "truncated"),
        (line("m", text='<tool_call>{"name": "sow"}</tool_call>'), "in its text"),
        (line("n", ("sow", {}), messages=[user("Sow."), assistant(text="I will")]), "prefill"),
        (line([{"type": "image_url"}], ("sow", {})), "image"),
        (line("f", ("sow", {}), tool_choice={"function": {"name": "sow"}}), "tool_choice"),
        (line("f", text="No.", function_call="none"), "tool_choice"),
        (line("f", text="No.", tool_choice={"type": "allowed_tools"}), "tool_choice"),
        (line("f", text="No.", toolConfig={"functionCallingConfig": {"mode": "NONE"}}), "choice"),
        (line("o") | {"response": "Internal Server Error", "status": 500}, "status is 500"),
        (line("o") | {"response": {"status_code": 429, "text": "Slow down"}}, "429"),
        (line("o") | {"response": "<html>Bad Gateway</html>"}, "a web page"),
        (line("p") | {"response": {"content": "Wait.", "stop_reason": "tool_use"}}, "not logged"),
        (line("q") | {"response": {"output": [{"type": "web_search_call"}, WORDS]}}, "built-in"),
        ({"request": {"model": "m", "input": "r", "conversation": "conv_1"}}, "`conversation`"),
        (line("g", ("sow", {}), previous_response_id="r"), "previous_response_id"),
        (line("h", ("sow", {}), before=[user("x"), assistant(("sow", {}))]), "no result"),
        (line("i", ("sow", {}), before=[{"role": "narrator"}]), "narrator"),
    ]
    suite, done = imported(
        [*(entry for entry, _ in table), line("Sow \ud83d.", ("sow", {}))], "--json"
    )
    assert (len(suite.cases), done.json["left_out"]) == (1, len(table))
    for number, (message, (_, cause)) in enumerate(
        zip(done.json["skipped"], table, strict=True), 1
    ):
        assert message.startswith(f"log.jsonl:{number}: left out")
        assert cause in message


def test_the_commonest_prompt_and_tools_are_the_suites(imported):
    def under(system, question, **more):
        return line(question, text="Hi.", before=[{"role": "system", "content": system}], **more)

    lines = [under("B", "q", tools=OFFERED[:1]), under("A", "q"), under("A", "r")]
    suite, done = imported([*lines, under("Title this.", "s", tools=[])])
    assert [
        (case.system, case.own_system, case.offer and len(case.offer)) for case in suite.cases
    ] == [
        ("B", True, 1),
        ("A", False, None),
        ("A", False, None),
    ]
    assert "offered no tools" in done.err


def test_given_tools_replace_the_logs_and_their_instructions_are_sent_once(imported, write):
    write("t.yaml", {"tools": [{"name": "garden.sow"}], "instructions": "Be kind."})
    system = {"role": "system", "content": "It is May.\n\nBe kind."}
    suite, _ = imported([line("Sow.", ("garden_sow", {}), before=[system])], "--tools", "t.yaml")
    assert (suite.cases[0].system, calls_of(suite.cases[0].expect)) == (
        "It is May.",
        [("garden.sow", None)],
    )


@pytest.mark.parametrize(
    ("name", "schema", "logged", "right", "wrong"),
    [
        ("city", TEXT, "New York", "new york", "Boston"),
        ("order", TEXT, "ab-17", "ab-17", "AB-17"),
        ("seat", {"enum": ["first", "First"]}, "first", "first", "First"),
        ("query", TEXT, "red shoes", "cheap Red  shoes", "hats"),
        ("query", TEXT, "footwear in red", "crimson sneakers", None),
        ("about", TEXT, "They never arrived at my house.", "Lost in the post", None),
        ("size", {"type": ["integer", "null"]}, None, None, 4),
        ("city", {"type": ["string", "null"]}, None, None, "York"),
        ("filter", {"type": "object"}, {"$any": 1}, {"$any": 1}, {"$any": 2}),
    ],
)
def test_free_text_is_matched_leniently_and_codes_exactly(
    imported, name, schema, logged, right, wrong
):
    tools = [function("f", **{name: schema})]
    suite, _ = imported([line("Find red shoes.", ("f", {name: logged}), tools=tools)])
    sent = ({} if value is None else {name: value} for value in (right, wrong))
    replies = [
        {"case_id": suite.cases[0].id, "tool_calls": [{"name": "f", "args": args}]} for args in sent
    ]
    assert whichtool.score_replies(suite, replies).column("passed") == [True, False]


def test_a_sample_is_even_over_the_tools_whatever_the_order(imported):
    counts = {"dig": 60, "sow": 20, "mow": 2}
    lines = [line(f"{name} {n}", (name, {})) for name in counts for n in range(counts[name])]
    drawn = [
        {case.question for case in imported(log, "--sample", 12, *seed)[0].cases}
        for log, seed in ((lines, ()), (lines[::-1], ()), (lines, ("--seed", 1)))
    ]
    assert Counter(question[:3] for question in drawn[0]) == {"dig": 5, "sow": 5, "mow": 2}
    assert drawn[0] == drawn[1] != drawn[2]


def test_a_log_too_large_for_a_suite_is_sampled_and_says_so(imported, monkeypatch):
    monkeypatch.setattr(suite_writer, "MAX_LOGGED_CASES", 4)
    suite, done = imported([line(f"q{n}", ("sow", {})) for n in range(9)])
    assert len(suite.cases) == 4
    assert "has 9 cases, too many" in done.err


def test_spans_without_content_say_how_to_get_it(cli, write):
    span = {"context": {}, "attributes": {"gen_ai.operation.name": "chat"}}
    done = cli("import", write("spans.json", json.dumps(span, indent=4)), "--out", "s.yaml")
    assert (done.code, "message content capture" in done.err) == (2, True)
    assert not Path("s.yaml").exists()


@pytest.mark.parametrize(
    ("name", "request_"),
    [
        ("r.json", {"messages": [user("Sow."), assistant(("sow", {}))], "tools": OFFERED}),
        ("r.jsonl", {"messages": [user("Sow.")], "tools": OFFERED}),
        (
            "r.json",
            {"messages": [user("Sow.")], "toolConfig": {"tools": [{"toolSpec": {"name": "a"}}]}},
        ),
    ],
)
def test_one_whole_request_is_a_source_of_tools(name, request_, cli, write):
    done = cli("import", write(name, json.dumps(request_)), "--out", "t.yaml", "--json")
    assert done.json["kind"] == "tools"


def test_a_request_may_lie_anywhere_that_gateways_put_it(imported):
    request, response = line("Sow.", ("sow", {})).values()
    reply = response["choices"][0]["message"]
    forms = [
        request | {"response": response},
        request | {"choices": response["choices"]},
        request | {"tool_calls": reply["tool_calls"]},
        {"request_body": json.dumps(request), "response_body": json.dumps(response)},
        {"request": {"body": request}, "response": {"status_code": 200, "body": response}},
        {"inputs": request, "outputs": {"messages": [user("Sow."), reply]}},
        {"input": request, "output": reply},
        {"request": request | {"messages": [user("Sow."), reply]}, "response": response},
        {
            "request": {
                "contents": [{"role": "user", "parts": [{"text": "Sow."}]}],
                "tools": OFFERED,
            },
            "response": {
                "candidates": [{"content": {"parts": [{"functionCall": {"name": "sow"}}]}}]
            },
        },
    ]
    (case,) = imported(forms)[0].cases
    assert (calls_of(case.expect), case.tags) == ([("sow", None)], ("unreviewed",))
    assert f"{len(forms)} times" in Path("s.yaml").read_text()


def test_a_call_is_read_beside_the_words_and_after_a_message_without_a_role(imported):
    call = {"name": "sow", "arguments": "{}"}
    beside = {"messages": [user("a")], "tools": OFFERED, "response": "Wait.", "function_call": call}
    gemini = line("", ("sow", {}))
    gemini["request"] = {"contents": [{"parts": [{"text": "b"}]}], "tools": OFFERED}
    suite, done = imported([beside, gemini, line("c", ("sow", {}), tool_choice="required")])
    assert [(case.question, calls_of(case.expect)) for case in suite.cases] == [
        (question, [("sow", None)]) for question in "abc"
    ]
    assert "1 request had a `tool_choice` that forced a call" in done.err


def test_answers_that_differ_only_in_case_are_no_conflict(imported):
    tools = [function("go", city=TEXT)]
    cities = [("a", "York"), ("a", "york"), ("b", "York"), ("b", "Hull")]
    suite, _ = imported(line(asked, ("go", {"city": city}), tools=tools) for asked, city in cities)
    assert ["conflict" in case.tags for case in suite.cases] == [False, True]


def test_a_list_of_tools_under_a_comment_is_no_log(cli, write):
    done = cli("import", write("t.json", f"// Ours\n{json.dumps(OFFERED)}"), "--out", "t.yaml")
    assert done.out == "Wrote 3 tools to t.yaml.\nNext: whichtool lint t.yaml\n"


def test_a_case_names_the_tools_that_it_offers_and_has_no_copies(imported, write):
    reworded = [{"name": "sow", "description": "Old.", "parameters": {"type": "object"}}]
    lines = [
        line("a", ("sow", {})),
        line("b", ("sow", {})),
        line("c", ("sow", {}), tools=reworded),
        line("d", text="No.", tools=[function("rake"), OFFERED[2]]),
    ]
    suite, done = imported(lines)
    assert [(tool.name, tool.description) for tool in suite.tools] == [
        (name, "") for name in ("dig", "sow", "mow", "rake")
    ]
    assert [case.offer for case in suite.cases[1:]] == [
        ("dig", "sow", "mow"),
        ("sow",),
        ("mow", "rake"),
    ]
    assert all(case.tools is None for case in suite.cases)
    assert "several versions of sow" in done.err

    given = write("t.yaml", {"tools": [{"name": name} for name in ("sow", "mow", "new")]})
    suite, _ = imported(lines, "--tools", given)
    assert [case.offer for case in suite.cases] == [None, None, ("sow", "new"), ("mow", "new")]


def test_requests_that_differ_only_in_a_tools_version_are_one_case(imported):
    versions = ([{"name": "sow", "description": text}] for text in "ABB")
    suite, _ = imported(line("Sow.", ("sow", {}), tools=tools) for tools in versions)
    assert (len(suite.cases), suite.tools[0].description) == (1, "B")


def test_turns_of_one_conversation_share_a_group(imported):
    greeting = [user("Hi"), assistant(text="Hello.")]
    lines = [
        line("Hi", text="Hello."),
        line("Sow.", text="Where?", before=greeting),
        line("Mow.", ("mow", {}), before=greeting),
        line("Here.", ("sow", {}), before=[*greeting, user("Sow."), assistant(text="Where?")]),
        line("Dig.", ("dig", {})) | {"session_id": "s"},
        line("Deeper.", ("dig", {})) | {"metadata": {"session_id": "s"}},
    ]
    cases = imported(lines)[0].cases
    sow, dig = cases[1].id, cases[4].id
    assert [case.group for case in cases] == [None, sow, None, sow, dig, dig]


def test_a_long_conversation_gives_a_stated_number_of_cases_in_one_group(imported):
    tasks = (
        (user(f"Dig {n}."), assistant(("dig", {"depth": n})), result("ok"), assistant(text="Done."))
        for n in range(300)
    )
    suite, done = imported([conversation(*(message for task in tasks for message in task))])
    assert (len(suite.cases), {case.group for case in suite.cases}) == (50, {suite.cases[0].id})
    assert "first 50 of this conversation's 300 user turns" in done.err


@pytest.mark.parametrize(
    ("name", "value", "unchecked"),
    [
        ("sql", "SELECT name FROM users ORDER BY age", False),
        ("query", "select name from users order by age", False),
        ("query", "is:open label:bug crash on start", False),
        ("command", "git log -n 5 main and more", False),
        ("content", "def add(a, b): return a + b", False),
        ("address", "12 Long Lane, Little Snoring, Norfolk", False),
        ("title", "Dune", False),
        ("message", "sorry that we are late", True),
        ("message", "Select a seat from the map, please.", True),
        ("about", "It never came to my house.", True),
    ],
)
def test_import_and_review_leave_only_prose_unchecked(imported, name, value, unchecked):
    tool = function("f", **{name: TEXT})
    suite, done = imported([line("Go.", ("f", {name: value}), tools=[tool])])
    expected = suite.cases[0].expect[0][0].args[name]
    assert expected == ({"$any": True} if unchecked else {"$text": value})
    assert ("1 argument with free text will accept any value" in done.err) == unchecked
    accepted = accepted_value(value, name, tool["function"]["parameters"])
    assert accepted == ({"$any": True} if unchecked else value)


@pytest.mark.parametrize("tools", [["dig"], [{"name": "dig", "description": "Dig a hole."}]])
def test_a_log_without_schemas_asks_for_the_tools(tools, cli, write):
    lines = [line("a", ("dig", {"depth": 2}), tools=tools), line("b", text="No.", tools=tools)]
    command = "import", write("log.jsonl", "\n".join(map(json.dumps, lines))), "--out", "s.yaml"
    done = cli(*command)
    assert (done.code, "without their parameters. Add --tools" in done.err) == (2, True)
    assert cli(*command, "--tools", write("t.json", json.dumps(OFFERED))).code == 0


def test_a_logs_secrets_become_placeholders(imported):
    key = "ghp_" + "a1B2" * 9
    lines = [
        line(f"Use {key} now", ("f", {"query": f"{key}"}), tools=[function("f", query=TEXT)])
        | {"session_id": key},
        line("Again.", text="No.") | {"session_id": key},
    ]
    _, done = imported(lines, "--json")
    assert "a1b2a1b2" not in (Path("s.yaml").read_text() + done.out + done.err).lower()
    assert done.json["secrets"] == 1


def test_a_tool_with_a_parameter_named_like_an_attribute_is_no_trace(cli, write):
    tools = json.dumps([function("f", **{"ai.model": TEXT}), *OFFERED])
    assert cli("import", write("t.json", tools), "--out", "t.yaml").out.startswith("Wrote 4 tools")


def test_a_logged_null_for_a_string_passes_its_own_case(imported):
    tools = [function("f", city={"type": ["string", "null"]})]
    suite, _ = imported([line("Go.", ("f", {"city": None}), tools=tools)])
    replies = [
        {"case_id": suite.cases[0].id, "tool_calls": [{"name": "f", "args": {"city": city}}]}
        for city in (None, "null")
    ]
    assert whichtool.score_replies(suite, replies).column("passed") == [True, False]


def test_a_model_call_that_is_left_out_is_not_reported_as_missing(cli, write):
    def messages(role):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": "Well"}]}])

    attributes = {
        "gen_ai.input.messages": messages("user"),
        "gen_ai.output.messages": messages("assistant"),
        "gen_ai.response.finish_reasons": ["length"],
    }
    done = cli("import", write("spans.json", [{"attributes": attributes}]), "--out", "s.yaml")
    assert "the reply was truncated" in done.err
    assert "none of them is a model call" not in done.err
