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
for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    with Path("methods").open("a") as file:
        print(request["method"], file=file)
    if "id" not in request or mode == "hang":
        continue
    pages = {
        "broken": {"tools": [GOOD, {"name": "sow", "inputSchema": "none"}]},
        "circle": {"tools": [GOOD], "nextCursor": "again"},
        "endless": {"tools": [], "nextCursor": str(number)},
        "empty": {"tools": []},
    }
    results = {
        "tools/list": pages[mode],
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "odd", "version": "1"},
        },
    }
    answer = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] in results:
        answer = {"result": results[request["method"]]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
