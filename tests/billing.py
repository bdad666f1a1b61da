"""A script for the scripted server that keeps a prompt cache and bills by the published rules.

Anthropic caches up to each `cache_control`. GPT-5.6 caches up to each `prompt_cache_breakpoint`,
and the whole prompt unless its mode is explicit. Earlier GPTs and Gemini cache every prefix, and
charge nothing for writing. An entry can be read once the response that wrote it has begun.
"""

import json
import threading
import time

from scripted import http, prose, render

MARKS = ("cache_control", "prompt_cache_breakpoint")
READ_PRICE = 0.1


def prompt_blocks(body):
    """The prompt in the order that it is read: each block's text, and whether it is marked."""
    system = body.get("system") or (body.get("system_instruction") or {}).get("parts") or []
    blocks = [*body.get("tools", []), *system]
    for turn in body.get("messages") or body.get("input") or body["contents"]:
        content = turn.get("content")
        rest = {key: value for key, value in turn.items() if key != "content"}
        blocks += [rest, *(content if isinstance(content, list) else [{"text": content}])]
    return [
        (
            json.dumps({key: value for key, value in block.items() if key not in (*MARKS, "type")}),
            any(mark in block for mark in MARKS),
        )
        for block in blocks
    ]


class Billing:
    def __init__(self, min_tokens, automatic=False):
        self.min_tokens, self.automatic = min_tokens, automatic
        self.tokens = self.read = self.written = 0
        self._entries, self._lock = set(), threading.Lock()

    @property
    def share(self):
        """What the input cost, as a share of its cost without a cache."""
        return (self.tokens - (1 - READ_PRICE) * self.read + 0.25 * self.written) / self.tokens

    def __call__(self, request):
        text, ends = "", []
        for block, marked in prompt_blocks(request.body):
            text += block
            ends += [text] if marked or self.automatic else []
        mode = request.body.get("prompt_cache_options", {}).get("mode")
        if request.format != "anthropic" and mode != "explicit":
            ends.append(text)
        ends = [end for end in ends if len(end) // 4 >= self.min_tokens]
        read = max((len(end) // 4 for end in ends if end in self._entries), default=0)
        written = 0 if self.automatic or not ends else len(ends[-1]) // 4 - read
        time.sleep(0.02)
        with self._lock:
            self._entries.update(ends)
            self.tokens += len(text) // 4
            self.read += read
            self.written += written
        body = render(prose("Hi", prompt_tokens=len(text) // 4, completion_tokens=0), request)
        details = {"cached_tokens": read, "cache_write_tokens": written}
        if request.format == "anthropic":
            body["usage"]["input_tokens"] -= read + written
            body["usage"] |= {
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
            }
        elif request.format == "gemini":
            body["usageMetadata"]["cachedContentTokenCount"] = read
        else:
            body["usage"][
                "prompt_tokens_details" if request.format == "chat" else "input_tokens_details"
            ] = details
        return http(200, body)
