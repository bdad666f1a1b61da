"""Record the samples beside this file: real libraries, talking to the scripted server.

    uv venv /tmp/recording
    uv pip install -p /tmp/recording -r tests/samples/logs/versions.txt
    /tmp/recording/bin/python tests/samples/logs/record.py [NAME...]

Every sample holds the same two conversations. Each is recorded in a process of its own, since
instrumentation patches the libraries. Exporters write to memory or to a server on loopback.

`openllmetry-numbered` needs opentelemetry-instrumentation-openai 0.47.3 and wrapt 1, since later
versions write the GenAI conventions. `record.mjs` says what `vercel-ai` needs.
"""

import base64
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent))

from scripted import ScriptedServer, calls, prose  # noqa: E402

SYSTEM = "You sell train tickets."
USERS = [["Trains from York and from Hull?"], ["Refund my ticket.", "It is 02134."]]
REPLIES = [
    calls(("find_trains", {"origin": "York"}), ("find_trains", {"origin": "Hull"})),
    prose("Both leave at 09:00."),
    prose("Which ticket?"),
    calls(("refund", {"ticket": "02134"}), text="One moment."),
    prose("It is refunded."),
]


def find_trains(origin: str) -> str:
    """List trains."""
    return f"09:00 from {origin}"


def refund(ticket: str) -> str:
    """Refund a ticket."""
    return "refunded"


FUNCTIONS = {"find_trains": find_trains, "refund": refund}
TOOLS = [
    {
        "name": name,
        "description": FUNCTIONS[name].__doc__,
        "parameters": {
            "type": "object",
            "properties": {key: {"type": "string"}},
            "required": [key],
        },
    }
    for name, key in (("find_trains", "origin"), ("refund", "ticket"))
]


def talk(ask, follow):
    """An agent's loop. `follow` gives the messages that a response adds, and whether to go on."""
    log = []
    for questions in USERS:
        messages = []
        for question in questions:
            messages, more = [*messages, {"role": "user", "content": question}], True
            while more:
                request, response = ask(messages)
                log.append({"request": request, "response": response.to_dict()})
                added, more = follow(response)
                messages = messages + added
    return log


def openai_chat(server, wrap=lambda client: client):
    from openai import OpenAI

    def ask(messages):
        request = {
            "model": "m",
            "messages": [{"role": "system", "content": SYSTEM}, *messages],
            "tools": [{"type": "function", "function": tool} for tool in TOOLS],
        }
        return request, wrap(OpenAI(base_url=server.url)).chat.completions.create(**request)

    def follow(response):
        message = response.choices[0].message
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": run(call.function)}
            for call in message.tool_calls or ()
        ]
        return [message.to_dict(), *results], bool(results)

    return talk(ask, follow)


def run(call):
    return FUNCTIONS[call.name](**json.loads(call.arguments))


def openai_responses(server):
    from openai import OpenAI

    def ask(messages):
        tools = [{"type": "function", **tool} for tool in TOOLS]
        request = {"model": "m", "instructions": SYSTEM, "input": messages, "tools": tools}
        return request, OpenAI(base_url=server.url).responses.create(**request)

    def follow(response):
        results = [
            {"type": "function_call_output", "call_id": item.call_id, "output": run(item)}
            for item in response.output
            if item.type == "function_call"
        ]
        return [item.to_dict() for item in response.output] + results, bool(results)

    return talk(ask, follow)


def anthropic_messages(server):
    from anthropic import Anthropic

    def ask(messages):
        tools = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in TOOLS
        ]
        request = {"model": "m", "max_tokens": 99, "system": SYSTEM, "messages": messages}
        request["tools"] = tools
        return request, Anthropic(base_url=server.root).messages.create(**request)

    def follow(response):
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": FUNCTIONS[b.name](**b.input)}
            for b in response.content
            if b.type == "tool_use"
        ]
        said = [{"role": "assistant", "content": response.to_dict()["content"]}]
        return said + [{"role": "user", "content": results}] * bool(results), bool(results)

    return talk(ask, follow)


def pydantic_ai_runs(server, instrument=False):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=server.url))
    Agent.instrument_all(instrument)
    agent = Agent(model, instructions=SYSTEM, tools=[find_trains, refund])
    for questions in USERS:
        messages = []
        for question in questions:
            result = agent.run_sync(question, message_history=messages)
            messages = result.all_messages()
        yield {"messages": json.loads(result.all_messages_json())}


def openai_agents_runs(server):
    import agents

    agents.set_tracing_disabled(True)
    os.environ["OPENAI_BASE_URL"] = server.url
    tools = [agents.function_tool(each) for each in FUNCTIONS.values()]
    agent = agents.Agent(name="tickets", model="m", instructions=SYSTEM, tools=tools)
    for questions in USERS:
        items = []
        for question in questions:
            items = [*items, {"role": "user", "content": question}]
            items = agents.Runner.run_sync(agent, items).to_input_list()
        yield {"messages": items}


def langchain_runs(server, config=None):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="m", base_url=server.url)
    agent = create_agent(model, list(FUNCTIONS.values()), system_prompt=SYSTEM)
    for questions in USERS:
        messages = []
        for question in questions:
            state = {"messages": [*messages, ("user", question)]}
            messages = agent.invoke(state, config)["messages"]
        yield {"messages": [message.model_dump() for message in messages]}


def traced(work, instrumentor=None, console=False, export_with=None):
    """The spans of `work`, as the SDK's console exporter prints them or as OTLP JSON lines."""

    def record(server):
        from google.protobuf.json_format import MessageToDict
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider, export
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        provider, memory = TracerProvider(resource=Resource({})), InMemorySpanExporter()
        provider.add_span_processor(export.SimpleSpanProcessor(memory))
        trace.set_tracer_provider(provider)
        if instrumentor:
            module, name = instrumentor.rsplit(".", 1)
            getattr(__import__(module, fromlist=[name]), name)().instrument()
        list(work(server))
        spans = memory.get_finished_spans()
        if console:
            return "".join(map(export.ConsoleSpanExporter().formatter, spans))
        if export_with:
            return export_with(encode_spans(spans).resource_spans[0].scope_spans[0].spans)
        batch = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
        for scope in batch["resourceSpans"][0]["scopeSpans"]:
            for span in scope["spans"]:  # OTLP JSON differs from protobuf's in its hex ids
                for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                    span[key] = base64.b64decode(span[key]).hex()
        return [batch]

    return record


@contextmanager
def collector():
    """Stands in for a tracing service. Yields its address, and the bodies that it is sent."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PATCH = do_POST

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{service.server_port}", bodies
        service.shutdown()


def langfuse(framework):
    """Langfuse's SDK writes spans, which the tests also put in the form of its exports."""

    def work(server):
        from langfuse import Langfuse

        with collector() as (url, _):
            client = Langfuse(public_key="pk", secret_key="sk", base_url=url)
            if framework == "langchain":
                from langfuse.langchain import CallbackHandler

                yield from langchain_runs(server, {"callbacks": [CallbackHandler()]})
            else:
                __import__("langfuse.openai")
                yield from framework(server)
            client.flush()

    return traced(work)


def langsmith(work):
    """The runs that LangSmith's SDK sends, each with the update that ends it."""

    def record(server):
        from langsmith import Client, tracing_context

        with collector() as (url, bodies):
            client = Client(url, api_key="none", auto_batch_tracing=False)
            with tracing_context(enabled=True, client=client):
                list(work(server))
        runs = {}
        for update in map(json.loads, filter(None, bodies)):
            run = runs.setdefault(update["id"], {})
            run |= {key: value for key, value in update.items() if value is not None}
            run.get("extra", {}).pop("runtime", None)  # It describes the recording machine.
        return list(runs.values())

    return record


def wrapped_openai_chat(server):
    from langsmith.wrappers import wrap_openai

    return openai_chat(server, wrap_openai)


def phoenix_table(spans):
    """Phoenix's table of spans, as pandas saves it."""
    from phoenix.trace.otel import decode_otlp_span
    from phoenix.trace.trace_dataset import TraceDataset

    table = TraceDataset.from_spans(list(map(decode_otlp_span, spans))).dataframe
    return table.to_json(orient="records", lines=True, date_format="iso")


def vercel_ai(server):
    command = ["node", os.environ["RECORD_MJS"], server.url, json.dumps([SYSTEM, USERS, TOOLS])]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


OPENLLMETRY = "opentelemetry.instrumentation.openai.OpenAIInstrumentor"
OTEL = "opentelemetry.instrumentation.openai_v2.OpenAIInstrumentor"
INFERENCE = "openinference.instrumentation"
SAMPLES = {
    "openai-chat.jsonl": openai_chat,
    "openai-responses.jsonl": openai_responses,
    "anthropic.jsonl": anthropic_messages,
    "messages-pydantic-ai.jsonl": pydantic_ai_runs,
    "messages-openai-agents.jsonl": openai_agents_runs,
    "messages-langchain.jsonl": langchain_runs,
    "otel-openai.console.txt": traced(openai_chat, OTEL, console=True),
    "otel-pydantic-ai.otlp.jsonl": traced(lambda server: pydantic_ai_runs(server, True)),
    "openinference-openai.console.txt": traced(
        openai_chat, f"{INFERENCE}.openai.OpenAIInstrumentor", console=True
    ),
    "openinference-responses.otlp.jsonl": traced(
        openai_responses, f"{INFERENCE}.openai.OpenAIInstrumentor"
    ),
    "openinference-anthropic.otlp.jsonl": traced(
        anthropic_messages, f"{INFERENCE}.anthropic.AnthropicInstrumentor"
    ),
    "openinference-langchain.otlp.jsonl": traced(
        langchain_runs, f"{INFERENCE}.langchain.LangChainInstrumentor"
    ),
    "openllmetry.otlp.jsonl": traced(openai_chat, OPENLLMETRY),
    "openllmetry-numbered.otlp.jsonl": traced(openai_chat, OPENLLMETRY),
    "langfuse-openai.otlp.jsonl": langfuse(openai_chat),
    "langfuse-responses.otlp.jsonl": langfuse(openai_responses),
    "langfuse-langchain.otlp.jsonl": langfuse("langchain"),
    "langsmith-openai.jsonl": langsmith(wrapped_openai_chat),
    "langsmith-langchain.jsonl": langsmith(langchain_runs),
    "phoenix.jsonl": traced(
        openai_chat, f"{INFERENCE}.openai.OpenAIInstrumentor", export_with=phoenix_table
    ),
    "vercel-ai.otlp.jsonl": vercel_ai,
}


def main(names):
    if len(names) != 1:
        for name in names or SAMPLES:
            subprocess.run([sys.executable, __file__, name], check=False)
        return
    os.environ.update(
        OPENAI_API_KEY="none",
        ANTHROPIC_API_KEY="none",
        PHOENIX_TELEMETRY_ENABLED="false",
        TRACELOOP_TELEMETRY="false",
        OTEL_SEMCONV_STABILITY_OPT_IN="gen_ai_latest_experimental",
        OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="span_only",
    )
    replies = iter(REPLIES)
    with ScriptedServer(lambda request: next(replies)) as server:
        made = SAMPLES[names[0]](server)
        text = made if isinstance(made, str) else "".join(f"{json.dumps(x)}\n" for x in made)
    (HERE / names[0]).write_text(text, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
