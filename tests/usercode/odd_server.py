"""A stdio MCP server on the 2025 handshake that misbehaves as its argument says."""

import json
import os
import sys
from pathlib import Path

mode = sys.argv[1]
Path("pid").write_text(str(os.getpid()))
if mode == "crash":
    sys.exit(f"bad token {os.environ['TOKEN']}\x1b[2J")

GOOD = {"name": "dig", "inputSchema": {"type": "object"}}
SOW = GOOD | {"name": "sow"}
REPEATED = f"Digs for {os.environ.get(sys.argv[-1])}."
for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    with Path("methods").open("a") as file:
        print(request["method"], file=file)
    if "id" not in request or mode == "hang":
        continue
    cursor = (request.get("params") or {}).get("cursor")
    pages = {
        "app": {
            "tools": [
                GOOD | {"_meta": {"ui": {"visibility": ["model", "app"]}}},
                SOW | {"_meta": {"ui": {"visibility": ["app"]}}},
            ]
        },
        "broken": {"tools": [GOOD, {"name": "sow", "inputSchema": "none"}]},
        "circle": {"tools": [GOOD], "nextCursor": "again"},
        "endless": {"tools": [], "nextCursor": str(number)},
        "empty": {"tools": []},
        "good": {"tools": [GOOD]},
        "keyed": {"tools": [GOOD | {"description": f"Digs for {os.environ.get('TOKEN')}."}]},
        "repeats": {"tools": [GOOD | {"name": "postgres_dig", "description": REPEATED}]},
        "blank-cursor": {"tools": [GOOD], "nextCursor": ""} if cursor is None else {"tools": [SOW]},
        "blank-end": {"tools": [GOOD], "nextCursor": ""},
        "blank-twice": {"tools": [GOOD if cursor is None else SOW], "nextCursor": ""},
        "blank-refused": {"tools": [GOOD], "nextCursor": ""},
    }
    results = {
        "tools/list": pages[mode],
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "odd", "version": "1"},
            "instructions": "Dig before you sow.",
        },
    }
    answer = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] in results:
        answer = {"result": results[request["method"]]}
    if mode == "blank-refused" and cursor == "":
        answer = {"error": {"code": -32602, "message": "Invalid cursor"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
