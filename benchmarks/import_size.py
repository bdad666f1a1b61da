"""Time and peak memory of `whichtool import` on a large log.

    python benchmarks/import_size.py [MEGABYTES]

Every request is distinct, which is the hardest case for finding repeats, and one line in a
thousand is broken. It exits with 1 above 500 MB of memory.
"""

import json
import sys
import tempfile
from pathlib import Path
from random import Random

from speed import WHICHTOOL, timed

MAX_MEGABYTES = 500
WORDS = "order parcel refund invoice address delivery late broken account please today".split()  # noqa: SIM905


def write_log(path: Path, size: float) -> int:
    rng = Random(0)

    def text(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words))

    properties = {"id": {"type": "string"}, "note": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": ["id"]}
    tools = [
        {
            "type": "function",
            "function": {"name": f"tool_{number}", "description": text(20), "parameters": schema},
        }
        for number in range(10)
    ]
    system, lines = {"role": "system", "content": text(100)}, 0
    with path.open("w", encoding="utf-8") as file:
        while size > 0:
            lines += 1
            earlier = [{"role": role, "content": text(30)} for role in ("user", "assistant")]
            messages = [system, *earlier, {"role": "user", "content": f"{text(12)} A{lines}"}]
            arguments = json.dumps({"id": f"A{lines}", "note": text(6)})
            call = {
                "id": "c",
                "function": {"name": f"tool_{rng.randrange(10)}", "arguments": arguments},
            }
            response = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
            line = json.dumps(
                {"request": {"messages": messages, "tools": tools}, "response": response}
            )
            size -= file.write((line if lines % 1000 else line[:100]) + "\n")
    return lines


def main(megabytes: float) -> int:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        lines = write_log(log, megabytes * 1e6)
        out = f"{folder}/suite.yaml"
        timing, printed, _ = timed([WHICHTOOL, "import", str(log), "--json", "--out", out])
    result = json.loads(printed)
    print(f"{megabytes:,.0f} MB in {lines:,} lines")
    print(f"{result['count']:,} cases, {result['left_out']:,} left out")
    print(f"{timing}, peak memory {timing.megabytes:.0f} MB")
    return int(timing.megabytes > MAX_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 1000))
