"""The suite that `generate` writes and the tool file that `improve` writes."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from whichtool.authoring.generate.values import TODAY
from whichtool.files.paths import relative
from whichtool.files.writing import dump_yaml
from whichtool.importers.live import is_live
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.tool import Tool, Toolset, tool_file_body


def suite_text(cases: Sequence[Json], tools: Json, writer: str, seed: int, has_dates: bool) -> str:
    header = (
        f"Drafted by `whichtool generate` with seed {seed}. Arguments were drawn from the schemas\n"
        "and a model wrote the questions. Read the cases before you rely on them."
    )
    top = {"labelled_by": f"model-labelled: questions written by {writer}"}
    top |= {"system": f"Today is {TODAY}."} if has_dates else {}
    return f"{dump_yaml(top | tools, header)}\ncases:\n" + "\n".join(map(_case_text, cases))


def _case_text(case: Json) -> str:
    """Tags, alternatives and each argument on one line, as a person would write them."""
    root: Any = yaml.compose(dump_yaml([case]), yaml.SafeLoader)
    for key, node in root.value[0].value:
        if key.value in ("tags", "expect_any"):
            node.flow_style = True
        for call in node.value if key.value == "expect" else ():
            for _, argument in call.value[1][1].value if call.value[1:] else ():
                argument.flow_style = True
    text: str = yaml.serialize(root, Dumper=yaml.SafeDumper, allow_unicode=True, width=10_000)
    return textwrap.indent(text, "  ")


def tools_keys(sources: Sequence[str], toolset: Toolset, options: Options, out: Path) -> Json:
    """Paths, so that the suite follows later edits, unless they would offer other tools."""
    if options.only or options.exclude or any(map(is_live, sources)):
        body = tool_file_body(toolset.tools, toolset.instructions)
        return {"tools": body} if toolset.instructions else body
    folder = out.resolve().parent
    paths = [relative(Path(s).expanduser().resolve(), folder).as_posix() for s in sources]
    return {"tools": paths[0] if len(paths) == 1 else paths}


def tools_text(tools: Sequence[Tool], header: str, instructions: str = "") -> str:
    return dump_yaml(tool_file_body(tools, instructions), header)
