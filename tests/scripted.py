"""A model server on loopback that answers as a test tells it to.

    with ScriptedServer() as server:
        server.script = lambda request: calls(("find_trains", {"origin": "York"}))
        ...  # -m direct/x --api-base server.url

It speaks OpenAI chat, OpenAI Responses, Anthropic, Gemini and Ollama, and answers in the format
that it was asked in. Each request has its own thread, so a script may block.
"""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Said:
    text: str = ""
    calls: tuple = ()
    truncated: bool = False
    prompt_tokens: int | None = None
    """By default a quarter of the request's length."""
    completion_tokens: int = 12


@dataclass(frozen=True)
class Http:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def calls(*made, text="", **more):
    """Tool calls, each `(name, arguments)`. Arguments given as a string are sent as they are."""
    return Said(text, tuple(made), **more)


def prose(text, **more):
    return Said(text, **more)


def http(status, body=None, headers=None):
    """Any response. A body that is not text or bytes is sent as JSON."""
    if body is None:
        body = {"error": {"message": f"scripted HTTP {status}"}}
    return Http(status, body, headers or {})


HANG = "hang"
"""The answer that never comes."""
RESET = "reset"
"""The answer that drops the connection."""


@dataclass(frozen=True)
class Seen:
    """A request as it arrived. Header names are in lower case."""

    path: str
    headers: dict
    body: dict

    @property
    def format(self):
        path = self.path.partition("?")[0]
        return next((name for end, name in _FORMATS.items() if path.endswith(end)), None)

    @property
    def question(self):
        """The last thing that the user said."""
        turns = self.body.get("messages") or self.body.get("input") or self.body.get("contents")
        for turn in reversed(turns or []):
            if turn.get("role") != "user":
                continue
            content = turn.get("content", turn.get("parts"))
            if isinstance(content, str):
                return content
            if texts := [part["text"] for part in content if "text" in part]:
                return "".join(texts)
        return ""

    @property
    def tools(self):
        """Each as `{name, description, parameters}`."""
        found = []
        for entry in self.body.get("tools") or []:
            group = entry.get("function_declarations") or entry.get("functionDeclarations")
            found += group or [entry.get("function", entry)]
        return [
            {
                "name": tool["name"],
                "description": tool.get("description", ""),
                "parameters": next((tool[key] for key in _SCHEMA_KEYS if key in tool), {}),
            }
            for tool in found
        ]


_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema")
_FORMATS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "anthropic",
    ":generateContent": "gemini",
    "/api/chat": "ollama",
}


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _data(arguments):
    return json.loads(arguments) if isinstance(arguments, str) else arguments


def _chat(said, model, used, made):
    message = {"role": "assistant", "content": said.text or None}
    if said.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": name, "arguments": _text(a)},
            }
            for n, (name, a) in enumerate(said.calls)
        ]
    reason = "length" if said.truncated else "tool_calls" if said.calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": used, "completion_tokens": made, "total_tokens": used + made},
    }


def _responses(said, model, used, made):
    output = []
    if said.text:
        part = {"type": "output_text", "text": said.text, "annotations": []}
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]})
    output += [
        {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}"}
        | {"name": name, "arguments": _text(arguments)}
        for n, (name, arguments) in enumerate(said.calls)
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "incomplete" if said.truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if said.truncated else None,
        "output": [item | {"status": "completed"} for item in output],
        "usage": {"input_tokens": used, "output_tokens": made, "total_tokens": used + made},
    }


def _anthropic(said, model, used, made):
    content = [{"type": "text", "text": said.text}] if said.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": _data(arguments)}
        for n, (name, arguments) in enumerate(said.calls)
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "max_tokens" if said.truncated else "tool_use" if said.calls else "end_turn",
        "usage": {"input_tokens": used, "output_tokens": made},
    }


def _gemini(said, model, used, made):
    parts = [{"text": said.text}] if said.text else []
    parts += [{"functionCall": {"name": name, "args": _data(a)}} for name, a in said.calls]
    reason = "MAX_TOKENS" if said.truncated else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": used,
            "candidatesTokenCount": made,
            "totalTokenCount": used + made,
        },
    }


def _ollama(said, model, used, made):
    message = {"role": "assistant", "content": said.text}
    if said.calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": _data(a)}} for name, a in said.calls
        ]
    return {
        "model": model,
        "message": message,
        "done": True,
        "done_reason": "length" if said.truncated else "stop",
        "prompt_eval_count": used,
        "eval_count": made,
    }


_RENDERERS = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}


def render(said, request):
    """The body that answers `request`, for a test to change and send with `http(200, ...)`."""
    used = len(json.dumps(request.body)) // 4 if said.prompt_tokens is None else said.prompt_tokens
    model = request.body.get("model", "scripted")
    return _RENDERERS[request.format](said, model, used, said.completion_tokens)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        owner = self.server.owner
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Seen(self.path, headers, json.loads(raw or b"{}"))
        if request.format is None:
            self._send(http(404))
            return
        owner.requests.append(request)
        try:
            answer = owner.script(request)
            if isinstance(answer, Said):
                answer = http(200, render(answer, request))
        except Exception as error:
            owner.failures.append(error)
            answer = http(400, f"the test's script failed: {error!r}")
        if answer == HANG:
            owner.closing.wait()
            self.close_connection = True
        elif answer == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        else:
            self._send(answer)

    def _send(self, answer):
        body, kind = answer.body, "text/html"
        if not isinstance(body, str | bytes):
            body, kind = json.dumps(body), "application/json"
        payload = body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        headers = {"Content-Type": kind, "Content-Length": len(payload)} | answer.headers
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class ScriptedServer:
    """Serves from the moment it is made. Closing it raises what a script raised."""

    def __init__(self, script=None):
        self.script = script or (lambda request: prose("Hello."))
        self.requests = []
        self.failures = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        """The `api_base` for Anthropic, Gemini and Ollama."""
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self.failures:
            raise self.failures.pop(0)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
