"""How tools appear in the tool files and suites that whichtool writes."""

from collections.abc import Sequence
from pathlib import Path

from whichtool.loading.kinds import file_kind
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.tool import Toolset, tool_file_body
from whichtool.usercode.addresses import source_label
from whichtool.usercode.live import is_live
from whichtool.util.document import read_document
from whichtool.util.files import relative_path, resolve_from


def tools_reference(sources: Sequence[str], toolset: Toolset, options: Options, out: Path) -> Json:
    """A suite's `tools` key: paths, so that the suite follows later edits, or else a marked copy.

    A suite can name neither a live source nor another suite, and it cannot filter its tools.
    """
    if options.only or options.exclude or any(map(_cannot_be_named, sources)):
        mark = {"copy_of": ", ".join(map(source_name, sources))}
        return {"tools": mark | tool_file_body(toolset.tools, toolset.instructions)}
    folder = out.resolve().parent
    paths = [relative_path(Path(s).expanduser().resolve(), folder).as_posix() for s in sources]
    return {"tools": paths[0] if len(paths) == 1 else paths}


def _cannot_be_named(source: str) -> bool:
    return is_live(source) or file_kind(read_document(resolve_from(Path(), source))) != "tools"


def source_name(source: str) -> str:
    """Name a source in a written file. Folders are left out, as they differ between machines."""
    return source_label(source) if is_live(source) else Path(source).name


def tool_file(toolset: Toolset) -> Json:
    """The content of a tool file. It omits rewrites of excluded tools, which would not load."""
    kept = {tool.name for tool in toolset.tools}
    rewrites = {
        name: own
        for name, patches in toolset.rewrites.items()
        if (own := {tool: patch for tool, patch in patches.items() if tool in kept})
    }
    body = tool_file_body(toolset.tools, toolset.instructions)
    return body | ({"rewrites": rewrites} if rewrites else {})
