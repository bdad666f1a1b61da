"""Write the files that are derived from others: `python tools/generate.py`.

They are the JSON Schemas for editors, and the default pool of distractors, which has to be
inside the package. A test fails when one is out of date.
"""

import json
from pathlib import Path

from whichtool.loading.tools import load_tools
from whichtool.types.files import EvalFile, SuiteFile, ToolFile

ROOT = Path(__file__).resolve().parent.parent
# A change to this list changes what `distractors:N` shows, in users' baselines too.
POOL = ("home", "office", "shop", "support", "travel")


def derived() -> dict[Path, object]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    files: dict[Path, object] = {
        ROOT / "schemas" / f"{name}.schema.json": dialect | model.model_json_schema()
        for name, model in (("tools", ToolFile), ("suite", SuiteFile), ("eval", EvalFile))
    }
    pool = load_tools([str(ROOT / f"tool_defs/{name}.yaml") for name in POOL]).tools
    files[ROOT / "harness/whichtool/variants/pool.json"] = [
        tool.model_dump(exclude={"metadata"}) for tool in pool
    ]
    return files


if __name__ == "__main__":
    for path, content in derived().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
