"""The bare loops that speed.py compares with. They send the same requests and do nothing else.

python benchmarks/speed_loops.py aiohttp|litellm URL REQUESTS CONCURRENCY
"""

import asyncio
import os
import sys

TOOLS = [
    {
        "name": f"tool_{n}",
        "description": f"Look up report number {n} for one city. Not for any other report.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "The city's name, such as Leeds."},
                "unit": {"type": "string", "enum": ["metric", "imperial"]},
                "days": {"type": "integer", "minimum": 1, "description": "How far ahead."},
            },
            "required": ["city"],
        },
    }
    for n in range(10)
]


def question(n):
    return f"Request {n}: show report 0 for York, in metric units."


async def send_all(send, requests, concurrency):
    tools = [{"type": "function", "function": tool} for tool in TOOLS]
    numbers = iter(range(requests))

    async def worker():
        for n in numbers:
            messages = [{"role": "user", "content": question(n)}]
            assert await send(messages=messages, tools=tools, temperature=0) == "tool_0"

    await asyncio.gather(*(worker() for _ in range(concurrency)))


async def through_aiohttp(url, *size):
    import aiohttp

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:

        async def send(**body):
            async with client.post(
                f"{url}/chat/completions", json={"model": "mock", **body}
            ) as response:
                reply = await response.json()
            return reply["choices"][0]["message"]["tool_calls"][0]["function"]["name"]

        await send_all(send, *size)


async def through_litellm(url, *size):
    os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    import litellm

    async def send(**body):
        reply = await litellm.acompletion(model="openai/mock", api_base=url, api_key="x", **body)
        return reply.choices[0].message.tool_calls[0].function.name

    await send_all(send, *size)


if __name__ == "__main__":
    client, url, *size = sys.argv[1:]
    loop = {"aiohttp": through_aiohttp, "litellm": through_litellm}[client]
    asyncio.run(loop(url, *map(int, size)))
