"""The model that speed.py measures against: it waits, then always makes the same call.

It prints its port and serves until its standard input closes. The first part of the path is the
wait in milliseconds: /200/v1/chat/completions.
"""

import asyncio
import json
import socket
import sys

from aiohttp import web

CALL = {"name": "tool_0", "arguments": '{"city": "York", "unit": "metric"}'}
MESSAGE = {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": CALL}]}
REPLY = json.dumps(
    {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 900, "completion_tokens": 20, "total_tokens": 920},
    }
)


async def complete(request):
    await request.read()
    await asyncio.sleep(int(request.match_info["wait"]) / 1000)
    return web.json_response(text=REPLY)


async def serve():
    app = web.Application()
    app.router.add_post("/{wait}/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(serve())
