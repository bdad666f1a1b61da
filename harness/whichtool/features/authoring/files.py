"""The suite that `generate` writes and the tool file that `improve` writes."""

import textwrap
from collections.abc import Sequence
from typing import Any

import yaml

from whichtool.schemas.sample_values import TODAY
from whichtool.types.base import Json
from whichtool.types.tool import Tool, tool_file_body
from whichtool.util.writing import dump_yaml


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


def tools_text(tools: Sequence[Tool], header: str, instructions: str = "") -> str:
    return dump_yaml(tool_file_body(tools, instructions), header)
