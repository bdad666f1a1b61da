"""What each wire format's responses are read as, and what is passed back in a next step."""

import json

import pytest

from scripted import calls, http, prose, render
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Request
from whichtool.wire.errors import ProviderError

FORMATS = ["direct", "chat", "responses", "anthropic", "gemini", "ollama"]
YORK = ("find_trains", {"origin": "York"})
CALL = Call("find_trains", '{"origin": "York"}')


def edited(reply, edit):
    def script(request):
        body = render(reply, request)
        edit(body)
        return http(200, body)

    return script


def with_message(**fields):
    return edited(prose(""), lambda body: body["choices"][0]["message"].update(fields))


@pytest.mark.parametrize("route", FORMATS)
def test_calls_text_and_usage_are_read(route, server, model, ask):
    server.script = lambda r: calls(YORK, YORK, text="Looking.", prompt_tokens=90)
    reply = ask(model(route))
    assert (reply.text, reply.calls, reply.ending) == ("Looking.", (CALL, CALL), "done")
    assert (reply.prompt_tokens, reply.completion_tokens, reply.message) == (90, 12, None)


@pytest.mark.parametrize("route", FORMATS)
def test_a_call_cut_short_is_truncated(route, server, model, ask):
    server.script = lambda r: calls(YORK, truncated=True)
    assert ask(model(route)).ending == "truncated"


@pytest.mark.parametrize("route", ["direct", "chat", "groq"])
@pytest.mark.parametrize(
    ("function", "read"),
    [
        ({"name": "f", "arguments": '{"id": '}, [Call("f", '{"id": ')]),
        ({"name": "f", "arguments": None}, [Call("f", "")]),
        ({"name": "f", "arguments": {"a": 1}}, [Call("f", '{"a": 1}')]),
        ({"name": "f", "arguments": [1]}, [Call("f", "[1]")]),
        ({"arguments": "{}"}, [Call(None, "{}")]),
        (None, [Call(None, "")]),
        (
            {
                "name": "multi_tool_use.parallel",
                "arguments": json.dumps(
                    {"tool_uses": [{"recipient_name": "functions.f", "parameters": {}}] * 2}
                ),
            },
            [Call("f", "{}")] * 2,
        ),
        (
            {"name": "multi_tool_use.parallel", "arguments": "{}"},
            [Call("multi_tool_use.parallel", "{}")],
        ),
    ],
)
def test_odd_calls_are_kept_as_the_models(route, function, read, server, model, ask):
    server.script = with_message(tool_calls=[{"id": "1", "type": "function", "function": function}])
    assert list(ask(model(route)).calls) == read
    assert len(server.requests) == 1


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_legacy_calls_and_refusals_are_read(route, server, model, ask):
    server.script = with_message(function_call={"name": "f", "arguments": "{}"})
    assert ask(model(route), "a").calls == (Call("f", "{}"),)
    server.script = with_message(refusal="No.")
    refused = ask(model(route), "b")
    assert (refused.ending, refused.text) == ("refused", "No.")


@pytest.mark.parametrize(
    ("reason", "text", "ending"),
    [
        ("MALFORMED_FUNCTION_CALL", "", "malformed"),
        ("MALFORMED_FUNCTION_CALL", "Sure.", "malformed"),
        ("UNEXPECTED_TOOL_CALL", "Sure.", "malformed"),
        ("SAFETY", "", "refused"),
    ],
)
def test_geminis_own_reason_decides(reason, text, ending, server, model, ask):
    server.script = edited(prose(text), lambda b: b["candidates"][0].update(finishReason=reason))
    reply = ask(model("gemini"))
    assert (reply.ending, reply.finish_reason, len(server.requests)) == (ending, reason, 1)


@pytest.mark.parametrize(
    ("route", "edit"),
    [
        ("gemini", lambda b: b["candidates"][0]["content"]["parts"][0]["functionCall"].pop("args")),
        ("gemini", lambda b: b.pop("usageMetadata")),
        ("anthropic", lambda b: b["content"][0].pop("id")),
        ("anthropic", lambda b: b.pop("usage")),
    ],
)
def test_a_reply_that_litellm_cannot_parse_is_recovered(route, edit, server, model, ask):
    server.script = edited(calls(("f", {})), edit)
    assert ask(model(route)).calls == (Call("f", "{}"),)


@pytest.mark.parametrize("route", ["direct", "chat", "groq"])
def test_a_malformed_call_sent_as_an_error_is_a_reply(route, server, model, ask):
    error = {"message": "Failed", "code": "tool_use_failed", "failed_generation": "<f> rate limit"}
    server.script = lambda r: http(400, {"error": error})
    reply = ask(model(route))
    assert (reply.ending, reply.text, len(server.requests)) == ("malformed", "<f> rate limit", 1)


@pytest.mark.parametrize("route", ["direct", "chat", "groq"])
@pytest.mark.parametrize(
    "script",
    [
        edited(prose("Hi"), lambda body: body.update(choices=[])),
        edited(prose("Hi"), lambda body: body["choices"][0].update(finish_reason="error")),
        lambda request: http(200, {"error": {"message": "upstream fell over"}}),
    ],
)
def test_a_200_without_an_answer_is_the_providers_failure(route, script, server, model, ask):
    server.script = script
    assert isinstance(ask(model(route), retries=1), ProviderError)
    assert len(server.requests) == 2


@pytest.mark.parametrize("route", [*FORMATS, "groq"])
def test_json_that_is_no_reply_is_not_scored(route, server, model, ask):
    server.script = lambda request: http(200, {"message": "hello"})
    assert "not a model reply" in str(ask(model(route), retries=0))


@pytest.mark.parametrize("route", ["direct", "chat", "groq"])
def test_a_gateways_error_in_a_choice_is_blamed_on_the_provider_or_the_model(
    route, server, model, ask
):
    def asked(question, **fields):
        server.script = edited(prose("Let me"), lambda body: body["choices"][0].update(fields))
        return ask(model(route), question, retries=0)

    assert "aborted the reply" in str(
        asked("a", finish_reason=None, error={"message": "Upstream fell"})
    )
    botched = asked("b", finish_reason="error", native_finish_reason="MALFORMED_FUNCTION_CALL")
    assert botched.ending == "malformed"
    assert asked("c", finish_reason="content_filter", message=None).ending == "refused"


REFUSAL = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"} | {
    "content": [{"type": "refusal", "refusal": "No."}]
}


@pytest.mark.parametrize(
    ("output", "ending", "text"),
    [
        ([REFUSAL], "refused", "No."),
        ([], "done", ""),
        ([{"type": "reasoning", "id": "rs_1", "summary": []}], "done", ""),
    ],
)
def test_no_answer_on_the_responses_api_is_the_models(output, ending, text, server, model, ask):
    server.script = edited(prose(""), lambda body: body.update(output=output, model="x-2026"))
    reply = ask(model("responses"))
    assert (reply.ending, reply.text, reply.model_version) == (ending, text, "x-2026")
    assert (reply.completion_tokens, len(server.requests)) == (12, 1)


@pytest.mark.parametrize(
    ("error", "kind"),
    [(None, "transient"), ({"code": "insufficient_quota", "message": ""}, "model")],
)
def test_a_failed_response_is_the_providers(error, kind, server, model, ask):
    server.script = edited(prose("Let me"), lambda body: body.update(status="failed", error=error))
    assert ask(model("responses"), retries=0).kind == kind


def test_responses_in_flight_together_are_kept_apart(server, model, ask):
    server.script = lambda r: edited(prose("Hi"), lambda body: body.update(model=r.question))(r)
    names = [f"m{n}" for n in range(12)]
    assert [reply.model_version for reply in ask.many(model("responses"), names)] == names


def test_a_reply_that_ollama_broke_off_is_truncated_and_uncounted(server, model, ask):
    message = {"role": "assistant", "content": "la la la"}
    server.script = lambda r: http(200, {"model": "x", "message": message, "done": False})
    reply = ask(model("ollama"))
    assert (reply.ending, reply.prompt_tokens, reply.completion_tokens) == ("truncated", None, None)


@pytest.mark.parametrize(("reported", "total"), [(5, 115), (105, 115)])
def test_reasoning_tokens_are_counted_once(reported, total, server, model, ask):
    usage = {"prompt_tokens": 10, "completion_tokens": reported, "total_tokens": total}
    usage["completion_tokens_details"] = {"reasoning_tokens": 100}
    server.script = edited(prose("Hi"), lambda body: body.update(usage=usage))
    assert ask(model()).completion_tokens == 105


@pytest.mark.parametrize("call_id", [{"id": "toolu_0"}, {}])
def test_cached_prompt_tokens_are_counted_once(call_id, server, model, ask):
    content = [{"type": "tool_use", "name": "f", "input": {}, **call_id}]
    usage = {"input_tokens": 10, "cache_read_input_tokens": 1000, "output_tokens": 5}
    server.script = edited(calls(YORK), lambda body: body.update(content=content, usage=usage))
    assert ask(model("anthropic")).prompt_tokens == 1010


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_missing_usage_is_unknown_not_free(route, server, model, ask):
    server.script = edited(prose("Hi"), lambda body: body.pop("usage"))
    reply = ask(model(route, input_price=1, output_price=1))
    assert (reply.prompt_tokens, reply.completion_tokens, reply.cost) == (None, None, None)


def test_cost_is_listed_given_or_unknown(server, model, ask):
    server.script = lambda r: prose("Hi", prompt_tokens=1000, completion_tokens=100)
    assert ask(model("anthropic")).cost == pytest.approx(0.0015)
    assert ask(model("anthropic", model="anthropic/claude-unlisted")).cost is None
    assert ask(model()).cost is None
    priced = ask(model(input_price=2, output_price=10))
    assert (priced.cost, priced.cached) == (pytest.approx(0.003), True)


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_lone_surrogates_can_be_stored(route, server, model, ask):
    server.script = lambda r: calls(("f\ud800", '{"a": "\udc00"}'), text="\ud83d")
    reply = ask(model(route))
    assert (reply.text, reply.calls) == ("\\ud83d", (Call("f\\ud800", '{"a": "\\udc00"}'),))


def second_step(route, edit, server, model, ask):
    """The request that follows a reply whose message has been through the cache."""
    server.script = edited(calls(YORK), edit)
    ask(model(route))
    message = ask(model(route)).message
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "two"}
    turns = ({"role": "user", "content": "Trains?"}, message, result)
    assert ask(model(route), Request(turns, (Tool(name="find_trains"),))).calls
    return server.requests[-1].body


def test_anthropic_gets_its_thinking_back(server, model, ask):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "SIG"}
    body = second_step("anthropic", lambda b: b["content"].insert(0, thought), server, model, ask)
    _, assistant, answer = body["messages"]
    use = {"type": "tool_use", "id": "toolu_0", "name": "find_trains", "input": YORK[1]}
    assert assistant == {"role": "assistant", "content": [thought, use]}
    assert answer["content"][0]["tool_use_id"] == "toolu_0"


@pytest.mark.parametrize("usage", [True, False])
def test_gemini_gets_its_thought_signature_back(usage, server, model, ask):
    def sign(body):
        body["candidates"][0]["content"]["parts"][0]["thoughtSignature"] = "SIG"
        if not usage:
            del body["usageMetadata"]

    _, assistant, answer = second_step("gemini", sign, server, model, ask)["contents"]
    [part] = assistant["parts"]
    assert (part["thoughtSignature"], part["function_call"]["args"]) == ("SIG", YORK[1])
    assert answer["parts"][0]["function_response"]["name"] == "find_trains"


def test_the_responses_api_gets_its_reasoning_back(server, model, ask):
    item = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIG"}
    body = second_step("responses", lambda b: b["output"].insert(0, item), server, model, ask)
    _, reasoning, call, output = body["input"]
    assert reasoning["encrypted_content"] == "SIG"
    assert (call["type"], output["type"]) == ("function_call", "function_call_output")
    assert call["call_id"] == output["call_id"]


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_a_chat_server_gets_its_own_fields_back(route, server, model, ask):
    signature = {"google": {"thought_signature": "SIG"}}

    def sign(body):
        body["choices"][0]["message"]["reasoning_content"] = "Hm."
        body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signature

    _, assistant, answer = second_step(route, sign, server, model, ask)["messages"]
    [call] = assistant["tool_calls"]
    assert (assistant["reasoning_content"], call["extra_content"]) == ("Hm.", signature)
    assert call["id"] == answer["tool_call_id"] == "call_0"
