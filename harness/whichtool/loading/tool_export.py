"""How tools appear in the tool files and suites that whichtool writes."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whichtool.loading.copies import copied_source
from whichtool.loading.kinds import file_kind
from whichtool.sources.skills import is_skills, source_path
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.tool import SKILLS_PREFIX, Toolset, tool_file_body
from whichtool.usercode.addresses import source_label
from whichtool.usercode.live import is_live
from whichtool.util.document import read_document
from whichtool.util.errors import InputError
from whichtool.util.files import relative_path, resolve_from
from whichtool.wire.untyped import as_dict, as_list


def tools_reference(sources: Sequence[str], toolset: Toolset, options: Options, out: Path) -> Json:
    """A suite's `tools` key: paths, so that the suite follows later edits, or else a marked copy.

    A suite can name neither a live source nor another suite, and it cannot filter its tools.
    """
    if _needs_copy(sources, options):
        mark = {"copy_of": ", ".join(map(source_name, sources))}
        return {"tools": mark | tool_file_body(toolset.tools, toolset.instructions)}
    paths = [relative_source(source, out.resolve().parent) for source in sources]
    return {"tools": paths[0] if len(paths) == 1 else paths}


def how_to_run(suite: Path, sources: Sequence[str], options: Options) -> str:
    """How to run a suite that was written for the tools of `sources`, as a command if possible.

    A copy of the tools is never tested in their place, so the command then names them itself. It
    cannot if a source is only a copy too, or if that would take printing a secret.
    """
    has_secrets = options.headers or any(source_label(source) != source for source in sources)
    if has_secrets or any(map(_is_copy, sources)):
        if eval_file := _eval_file_of(suite):
            return shlex.join(["whichtool", "run", str(eval_file)])
        return (
            f"run an eval file that lists {suite} under `suites:` and the tools' source under "
            "`tools:`, such as the one that `whichtool init SOURCE` writes."
        )
    words = ["whichtool", "run", str(suite), "-m", "MODEL"]
    if sources and _needs_copy(sources, options):
        flags = {"--tools": sources, "--only": options.only, "--exclude": options.exclude}
        words += (word for flag in flags for value in flags[flag] for word in (flag, value))
        words += ["--python", str(options.python)] if options.python else []
    return shlex.join(words)


def _eval_file_of(suite: Path) -> Path | None:
    """The eval file that `init` puts beside this suite, if it names the suite and some tools."""
    path = suite.parent.parent / "evals" / suite.name
    with suppress(InputError):
        data = as_dict(read_document(path).data)
        suites = (resolve_from(path.parent, str(name)) for name in as_list(data.get("suites")))
        if data.get("tools") and suite.resolve() in map(Path.resolve, suites):
            return path
    return None


def _is_copy(source: str) -> bool:
    if is_live(source) or is_skills(source):
        return False
    file = resolve_from(Path(), source)
    data = as_dict(read_document(file).data)
    return "copy_of" in data | as_dict(data.get("tools")) or bool(copied_source([str(file)]))


def _needs_copy(sources: Sequence[str], options: Options) -> bool:
    return bool(options.only or options.exclude) or any(map(_cannot_be_named, sources))


def relative_source(source: str, folder: Path) -> str:
    """A tool file or `skills:DIR`, as a file in `folder` names it."""
    path = relative_path(source_path(Path(), source).resolve(), folder)
    return SKILLS_PREFIX * is_skills(source) + path.as_posix()


def _cannot_be_named(source: str) -> bool:
    if is_skills(source):
        return False
    return is_live(source) or file_kind(read_document(resolve_from(Path(), source))) != "tools"


def source_name(source: str) -> str:
    """Name a source in a written file. Folders are left out, as they differ between machines."""
    if is_skills(source):
        return SKILLS_PREFIX + source_path(Path(), source).resolve().name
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
