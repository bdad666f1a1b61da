"""One response gets one verdict through litellm, `direct/` and `score`."""

import json

import pytest

from scripted import ReceivedRequest, calls, http, prose, render
from whichtool import Options, run, score_replies

TOOLS = [
    {"name": "clock"},
    {
        "name": "water",
        "parameters": {"type": "object", "properties": {"bed": {"enum": ["north", "south"]}}},
    },
]
NORTH = ("water", {"bed": "north"})
WANTED = {"water": {"tool": "water", "args": {"bed": "north"}}, "clock": "clock", "nothing": []}
PATHS = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "anthropic": "/messages",
    "gemini": ":generateContent",
    "ollama": "/api/chat",
}


def body(form, reply, **changes):
    return http(200, render(reply, ReceivedRequest(PATHS[form], {}, {})) | changes)


def chat(reason="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    return body("chat", prose(""), choices=[choice])


def gemini(reason, *parts):
    content = {"content": {"role": "model", "parts": parts}} if parts else {}
    return body("gemini", prose(""), candidates=[{**content, "finishReason": reason}])


def call(name, arguments):
    return [{"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}]


def groq(generated):
    return http(
        400, {"error": {"code": "tool_use_failed", "message": "No", "failed_generation": generated}}
    )


def nested(depth):
    return [nested(depth - 1)] if depth else []


THOUGHT = "<think>maybe <tool_call> water ... no.</think>"
WELL_FORMED = '<function=water>{"bed": "north"}</function>'
XML = "XML syntax error on line 3: element <parameter> closed by </function>"
TABLE = {
    "chat": [
        ("water", body("chat", calls(NORTH)), "passed"),
        ("nothing", chat(content=f"{THOUGHT}You are welcome."), "passed"),
        ("nothing", chat(content="maybe <tool_call> ... no.</think>Welcome."), "passed"),
        ("nothing", chat(content=THOUGHT), "empty_reply"),
        ("water", chat(content=THOUGHT, tool_calls=call("water", '{"bed": "north"}')), "passed"),
        ("clock", chat(tool_calls=call("clock", None)), "passed"),
        ("clock", chat(tool_calls=call("clock", "")), "passed"),
        ("clock", chat(tool_calls=call("clock", "null")), "malformed_call"),
        ("nothing", chat("safety", content="I will not."), "refused"),
        ("nothing", chat("SAFETY", content=None), "refused"),
        ("nothing", chat(content=None, refusal="No."), "refused"),
        ("nothing", chat("length", content="You are"), "truncated"),
        ("nothing", chat("error", content="You are"), "error"),
        ("nothing", chat("something_new", content="You are"), "error"),
        ("clock", chat("something_new", tool_calls=call("clock", "{}")), "passed"),
        ("nothing", body("chat", prose("Hi"), choices=[]), "error"),
        ("nothing", body("chat", prose("Hi"), error={"message": "upstream fell"}), "error"),
        ("clock", chat(tool_calls=call("clock", "{}"), reasoning_details=nested(400)), "error"),
        ("water", groq(WELL_FORMED), "passed"),
        ("water", groq(WELL_FORMED.replace("north", "west")), "not_in_enum"),
        ("water", groq('{"name": "water", "arguments": {"bed": "south"}}'), "wrong_value"),
        ("water", groq('<tool_call>{"name": "hose", "arguments": {}}</tool_call>'), "unknown_tool"),
        ("water", groq(WELL_FORMED.replace("water>", "water")), "malformed_call"),
        ("nothing", groq("You are welcome."), "malformed_call"),
        ("water", http(500, {"error": {"message": XML}}), "malformed_call"),
        ("water", http(400, {"error": {"code": "content_filter", "message": "No"}}), "refused"),
    ],
    "gemini": [
        ("water", body("gemini", calls(NORTH)), "passed"),
        ("clock", gemini("STOP", {"functionCall": {"name": "clock"}}), "passed"),
        (
            "nothing",
            gemini("STOP", {"text": "<tool_call>", "thought": True}, {"text": "Hi"}),
            "passed",
        ),
        ("nothing", gemini("STOP"), "empty_reply"),
        ("water", gemini("MALFORMED_FUNCTION_CALL"), "malformed_call"),
        ("water", gemini("SAFETY"), "refused"),
        ("water", http(200, {"promptFeedback": {"blockReason": "OTHER"}}), "refused"),
        ("water", gemini("MISSING_THOUGHT_SIGNATURE"), "error"),
        ("water", gemini("PUP_LIMITED_DISABLED"), "error"),
    ],
    "ollama": [
        ("water", body("ollama", calls(NORTH)), "passed"),
        ("water", body("ollama", calls(NORTH, truncated=True)), "truncated"),
        ("water", http(500, {"error": XML}), "malformed_call"),
    ],
    "anthropic": [
        ("water", body("anthropic", calls(NORTH, text="On it.")), "passed"),
        ("nothing", body("anthropic", prose("No."), stop_reason="refusal"), "refused"),
    ],
    "responses": [
        ("water", body("responses", calls(NORTH)), "passed"),
        ("nothing", body("responses", prose("Wel", truncated=True)), "truncated"),
        ("nothing", body("responses", prose("Wel"), status="failed"), "error"),
    ],
}


@pytest.mark.parametrize("route", [*TABLE, "groq"])
def test_a_response_has_one_verdict_however_it_arrives(route, server, model, write):
    rows = TABLE.get(route, TABLE["chat"])
    cases = [
        {"id": str(n), "question": str(n), "expect": WANTED[row[0]]} for n, row in enumerate(rows)
    ]
    suite = write("s.json", {"tools": TOOLS, "cases": cases})
    lines = [{"case_id": str(n), "response": row[1].body} for n, row in enumerate(rows)]
    server.script = lambda request: rows[int(request.question)][1]

    def run_through(route):
        return run(suite, Options(models=[model(route)], retries=0, concurrency=1))

    recorded = score_replies(suite, write("r.jsonl", "\n".join(map(json.dumps, lines))))
    for finished in (run_through(route), run_through("direct"), recorded):
        verdicts = [(r.score.failure or "passed") if r.score else "error" for r in finished.results]
        assert verdicts == [verdict for *_, verdict in rows]
        assert finished.column("prompt_tokens") == recorded.column("prompt_tokens")


def test_a_rejected_call_leaves_the_cost_known(server, model, ask):
    server.script = lambda request: groq(WELL_FORMED)
    priced = model("groq", input_price=1, output_price=1)
    first, again = ask(priced), ask(priced)
    assert (again.cached, again.cost) == (True, first.cost)
    assert 0 < first.cost < 0.001
