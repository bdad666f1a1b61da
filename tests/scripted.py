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
class ScriptedReply:
    text: str = ""
    calls: tuple = ()
    truncated: bool = False
    prompt_tokens: int | None = None
    """By default a quarter of the request's length."""
    completion_tokens: int = 12


@dataclass(frozen=True)
class RawResponse:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def calls(*named_arguments, text="", **fields):
    """Tool calls, each `(name, arguments)`. Arguments given as a string are sent as they are."""
    return ScriptedReply(text, tuple(named_arguments), **fields)


def prose(text, **fields):
    return ScriptedReply(text, **fields)


def http(status, body=None, headers=None):
    """Any response. A body that is not text or bytes is sent as JSON."""
    if body is None:
        body = {"error": {"message": f"scripted HTTP {status}"}}
    return RawResponse(status, body, headers or {})


HANG = "hang"
"""A script returns this to make the server never answer."""
RESET = "reset"
"""A script returns this to make the server drop the connection."""


@dataclass(frozen=True)
class ReceivedRequest:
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


def _as_json_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _as_json_data(arguments):
    return json.loads(arguments) if isinstance(arguments, str) else arguments


def _chat(reply, model, prompt_tokens, completion_tokens):
    message = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": name, "arguments": _as_json_text(args)},
            }
            for n, (name, args) in enumerate(reply.calls)
        ]
    reason = "length" if reply.truncated else "tool_calls" if reply.calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        },
    }


def _responses(reply, model, prompt_tokens, completion_tokens):
    output = []
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]})
    output += [
        {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}"}
        | {"name": name, "arguments": _as_json_text(arguments)}
        for n, (name, arguments) in enumerate(reply.calls)
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "incomplete" if reply.truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.truncated else None,
        "output": [item | {"status": "completed"} for item in output],
        "usage": {
            "input_tokens": prompt_tokens,
            "output_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        },
    }


def _anthropic(reply, model, prompt_tokens, completion_tokens):
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": _as_json_data(arguments)}
        for n, (name, arguments) in enumerate(reply.calls)
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "max_tokens"
        if reply.truncated
        else "tool_use"
        if reply.calls
        else "end_turn",
        "usage": {"input_tokens": prompt_tokens, "output_tokens": completion_tokens},
    }


def _gemini(reply, model, prompt_tokens, completion_tokens):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [
        {"functionCall": {"name": name, "args": _as_json_data(args)}} for name, args in reply.calls
    ]
    reason = "MAX_TOKENS" if reply.truncated else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": prompt_tokens,
            "candidatesTokenCount": completion_tokens,
            "totalTokenCount": prompt_tokens + completion_tokens,
        },
    }


def _ollama(reply, model, prompt_tokens, completion_tokens):
    message = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": _as_json_data(args)}}
            for name, args in reply.calls
        ]
    return {
        "model": model,
        "message": message,
        "done": True,
        "done_reason": "length" if reply.truncated else "stop",
        "prompt_eval_count": prompt_tokens,
        "eval_count": completion_tokens,
    }


_RENDERERS = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}


def render(reply, request):
    """The body that answers `request`, for a test to change and send with `http(200, ...)`."""
    prompt_tokens = (
        len(json.dumps(request.body)) // 4 if reply.prompt_tokens is None else reply.prompt_tokens
    )
    model = request.body.get("model", "scripted")
    return _RENDERERS[request.format](reply, model, prompt_tokens, reply.completion_tokens)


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
        request = ReceivedRequest(self.path, headers, json.loads(raw or b"{}"))
        if request.format is None:
            self._send(http(404))
            return
        owner.requests.append(request)
        try:
            answer = owner.script(request)
            if isinstance(answer, ScriptedReply):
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
    """Serves from the moment it is created. `close` re-raises any exception from the script."""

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
