"""Writing a project's first tool file, suite and eval file."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from random import Random

from whichtool.loading.kinds import file_kind
from whichtool.loading.tool_export import source_name, tool_file
from whichtool.loading.tools import load_tools
from whichtool.loading.validation import Diagnostics
from whichtool.schemas.sampling import sample_arguments
from whichtool.scoring.matchers import as_expected
from whichtool.types.base import Json
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.tool import Tool, Toolset
from whichtool.usercode.addresses import replace_secrets_with_variables
from whichtool.usercode.live import is_live, rebase_source
from whichtool.util.document import read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import check_writable, write_file
from whichtool.util.text import listed, literal
from whichtool.util.yaml_writer import dump_yaml

LOCAL_MODEL = "local/granite-350m"
HOSTED_MODEL = "anthropic/claude-haiku-4-5"
_MAX_CASES = 10
_LOCAL_MODEL_MAX_BYTES = 72_000
"""Bytes of tools and instructions that leave room for a question and a reply in 32,768 tokens."""

_SUITE_HEADER = """\
A start, not a test of your descriptions: each `smoke` case names its tool and spells out made-up
arguments, so it shows only that a model can make the call. Replace them with questions that your
users would ask, or let a model draft some with `whichtool generate`."""
_VAGUE_VARIANT_NOTE = """\
Once the suite has real questions, add the variant `vague` to see what your
descriptions are worth."""
_COPY_NOTE = "To test the source instead of its copy, name it here under `tools:`."
_LIVE_SOURCE_NOTE = "`tools` is read afresh for each run. Its paths start from this file's folder."


@dataclass(frozen=True)
class Starter:
    """What `init` wrote."""

    tools: Path
    suite: Path
    eval: Path
    model: str
    written: tuple[Path, ...]
    warnings: tuple[Problem, ...] = ()


def init(
    source: str | Path | None = None,
    options: Options = DEFAULT_OPTIONS,
    *,
    folder: str | Path = ".",
    name: str = "starter",
) -> Starter:
    """Write NAME.yaml under `tool_defs`, `suites` and `evals`: all three or none.

    The tool file holds a copy of `source`'s tools, or two examples. A copy would go out of date, so
    the eval file names a server or Python source directly, and a tool file that is already in the
    project is not copied at all. Raises `InputError` if one of the files exists.
    """
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"{literal(name)} cannot name a file. Use letters, digits, _ and -.")
    paths = [Path(folder, kind, f"{name}.yaml") for kind in ("tool_defs", "suites", "evals")]
    tools_path, suite_path, eval_path = paths
    project_file = _project_file(source, Path(folder), options)
    _check_paths([suite_path, eval_path] if project_file else paths)
    if source is None:
        contents = _example_contents(name, options)
    else:
        contents = _source_contents(str(source), options, name, project_file, eval_path)
    texts = {suite_path: contents.suite, eval_path: contents.eval}
    if project_file:
        tools_path = Path(folder, project_file)
    else:
        texts = {tools_path: contents.tools} | texts
    _write_all_or_none(texts)
    return Starter(
        tools_path, suite_path, eval_path, contents.model, tuple(texts), contents.warnings
    )


@dataclass(frozen=True)
class _Contents:
    """The text of the three files, and what to tell the user about them."""

    tools: str
    suite: str
    eval: str
    model: str = LOCAL_MODEL
    warnings: tuple[Problem, ...] = ()


def _example_contents(name: str, options: Options) -> _Contents:
    if options.only or options.exclude:
        raise InputError("--only and --exclude pick from a source. Name one.")
    return _Contents(
        _template("tools", name), _template("suite", name), _eval_text(name, LOCAL_MODEL)
    )


def _source_contents(
    source: str, options: Options, name: str, project_file: Path | None, eval_path: Path
) -> _Contents:
    toolset = load_tools([source], options)
    model = LOCAL_MODEL if _fits_local_model(toolset) else HOSTED_MODEL
    warnings, header = toolset.warnings, f"A copy of the tools in {source_name(source)}"
    live_keys: Json = {}
    notes = [] if project_file else [_COPY_NOTE]
    content = tool_file(toolset)
    if is_live(source):
        live_keys, secret_warnings = _live_keys(source, options, eval_path)
        warnings, notes = warnings + secret_warnings, [_LIVE_SOURCE_NOTE]
        header = f"A copy, to write cases against. evals/{name}.yaml tests the source itself."
        content = {"copy_of": source_name(source)} | content
    tools_reference = Path("..", project_file or f"tool_defs/{name}.yaml").as_posix()
    return _Contents(
        dump_yaml(content, header),
        _suite_text(toolset, tools_reference, f"evals/{name}.yaml" if live_keys else ""),
        _eval_text(name, model, ["original"], [_VAGUE_VARIANT_NOTE, *notes], live_keys),
        model,
        warnings,
    )


def _fits_local_model(toolset: Toolset) -> bool:
    tools = [tool.model_dump(exclude={"metadata"}) for tool in toolset.tools]
    text = json.dumps([tools, toolset.instructions], ensure_ascii=False)
    return len(text.encode()) <= _LOCAL_MODEL_MAX_BYTES


def _live_keys(source: str, options: Options, file: Path) -> tuple[Json, tuple[Problem, ...]]:
    """The eval file's keys for a live source, and a warning if they need environment variables."""
    source, headers, variables = replace_secrets_with_variables(
        rebase_source(file.parent, source), options.headers
    )
    optional = {"only": options.only, "exclude": options.exclude, "headers": headers}
    keys = {"tools": source} | {key: list(value) for key, value in optional.items() if value}
    message = (
        f"reads {listed(variables)} from the environment, as a value may be a secret. Set each "
        "there or in .env, or write a value that is no secret into this file."
    )
    return keys, (Problem(message, str(file)),) if variables else ()


def _project_file(source: str | Path | None, folder: Path, options: Options) -> Path | None:
    """The source's path within the project, if it is a tool file that a suite can name directly."""
    if source is None or options.only or options.exclude or is_live(str(source)):
        return None
    path, folder = Path(source).resolve(), folder.resolve()
    if not path.is_relative_to(folder) or file_kind(read_document(source)) != "tools":
        return None
    return path.relative_to(folder)


def _check_paths(paths: list[Path]) -> None:
    diagnostics = Diagnostics()
    for path in paths:
        with diagnostics.collecting():
            if path.is_symlink() or path.is_file():
                message = "already exists, so nothing was written. Choose another --name or --dir."
                raise InputError(Problem(message, str(path)))
            check_writable(path, overwrite=False)
    diagnostics.raise_errors()


def _write_all_or_none(texts: dict[Path, str]) -> None:
    written = []
    try:
        for path, text in texts.items():
            write_file(path, text)
            written.append(path)
    except BaseException:
        for path in written:
            with suppress(OSError):
                path.unlink()
        raise


def _template(kind: str, name: str) -> str:
    text = files("whichtool.features.tools").joinpath("starter", f"{kind}.yaml").read_text("utf-8")
    return text.replace("NAME", name)


def _suite_text(toolset: Toolset, tools: str, live_eval: str) -> str:
    cases = [_smoke_case(tool) for tool in toolset.tools[:_MAX_CASES]]
    question = "Thanks, that is all. There is nothing more to do."
    cases.append({"id": "no-call", "question": question, "expect": []})
    header = _SUITE_HEADER
    if live_eval:
        header += f"\nRun it through {live_eval}, which names the source of the tools."
    return dump_yaml({"tools": tools, "cases": cases}, header)


def _smoke_case(tool: Tool) -> Json:
    case: Json = {"id": f"smoke-{tool.name}", "tags": ["smoke"]}
    example = sample_arguments(tool, Random(tool.name))
    if example is None:
        question = f"Call the tool {tool.name}, making up any arguments that it needs."
        return case | {"question": question, "expect": {"tool": tool.name}}
    arguments = json.dumps(example.arguments, ensure_ascii=False)
    instruction = (
        f"with exactly these arguments: {arguments}" if example.arguments else "with no arguments."
    )
    expect = {"tool": tool.name, "args": as_expected(example.arguments)}
    return case | {"question": f"Call the tool {tool.name} {instruction}", "expect": expect}


def _eval_text(
    name: str,
    model: str,
    variants: Sequence[str] = ("original", "vague"),
    notes: Sequence[str] = (),
    live_keys: Json | None = None,
) -> str:
    lines = ["Suites x variants x models. `-m MODEL` on the command line replaces the models."]
    data = {"suites": [f"../suites/{name}.yaml"], **(live_keys or {})}
    data |= {"variants": list(variants), "models": [model]}
    return dump_yaml(data, "\n".join([*lines, *notes]))
