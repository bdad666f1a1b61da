"""How a suite that whichtool writes refers to its tools."""

from collections.abc import Sequence
from pathlib import Path

from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.tool import Toolset, tool_file_body
from whichtool.usercode.live import is_live
from whichtool.util.paths import relative


def tools_keys(sources: Sequence[str], toolset: Toolset, options: Options, out: Path) -> Json:
    """Paths, so that the suite follows later edits, unless they would offer other tools."""
    if options.only or options.exclude or any(map(is_live, sources)):
        body = tool_file_body(toolset.tools, toolset.instructions)
        return {"tools": body} if toolset.instructions else body
    folder = out.resolve().parent
    paths = [relative(Path(s).expanduser().resolve(), folder).as_posix() for s in sources]
    return {"tools": paths[0] if len(paths) == 1 else paths}
