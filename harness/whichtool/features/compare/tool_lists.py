"""Sides that a Python caller gives as tools, which are loaded like any other tool file."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from whichtool.command.plan import RunPlan, plan_run
from whichtool.loading.experiments import Source
from whichtool.loading.tools import tools_from_objects
from whichtool.types.settings import Options
from whichtool.types.tool import Tool


def plan_with_tools(source: Source, options: Options, sides: Mapping[str, object]) -> RunPlan:
    """Plan a run in which each of `sides` is a variant that shows those tools."""
    toolsets = {name: tools_from_objects(objects) for name, objects in sides.items()}
    with TemporaryDirectory() as folder:

        def tool_file(name: str, tools: Iterable[Tool], instructions: str = "") -> str:
            entries = [tool.model_dump(mode="json", exclude_defaults=True) for tool in tools]
            path = Path(folder, f"{name}.json")
            path.write_text(json.dumps({"tools": entries, "instructions": instructions}), "utf-8")
            return str(path)

        files = {name: tool_file(name, s.tools, s.instructions) for name, s in toolsets.items()}
        if len(sides) == 2 and isinstance(source, str | Path) and not options.tools:
            # The suite then needs no tools, and its cases may expect those of either side.
            tools = {tool.name: tool for toolset in toolsets.values() for tool in toolset.tools}
            options = options.model_copy(update={"tools": [tool_file("both", tools.values())]})
        plan = plan_run(source, options, named_variants=files)
    # The run must not record a temporary path, or it could never be resumed.
    variants = plan.experiment.variants | {name: f"{name}.json" for name in files}
    return RunPlan(plan.experiment.replace(variants=variants), plan.options)
