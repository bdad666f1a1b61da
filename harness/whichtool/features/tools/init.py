"""A first tool file, suite and eval for a project."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from random import Random

from whichtool.loading.kinds import file_kind
from whichtool.loading.shape import Diagnostics
from whichtool.loading.tool_format import origin_of, tool_file
from whichtool.loading.tools import load_tools
from whichtool.schemas.sampling import sample
from whichtool.scoring.matchers import as_expected
from whichtool.types.base import Json
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.tool import Tool, Toolset
from whichtool.usercode.addresses import with_variables
from whichtool.usercode.live import is_live, seen_from
from whichtool.util.document import read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed, literal
from whichtool.util.writing import check_writable, dump_yaml, write_file

LOCAL_MODEL = "local/granite-350m"
HOSTED_MODEL = "anthropic/claude-haiku-4-5"
_MOST_CASES = 10
_LOCAL_ROOM = 72_000
"""Bytes of tools and instructions that leave room for a question and a reply in 32,768 tokens."""

_SUITE_HEADER = """\
A start, not a test of your descriptions: each `smoke` case names its tool and spells out made-up
arguments, so it shows only that a model can make the call. Replace them with questions that your
users would ask, or let a model draft some with `whichtool generate`."""
_ON_VAGUE = """\
Once the suite has real questions, add the variant `vague` to see what your
descriptions are worth."""
_ON_A_COPY = "To test the source instead of its copy, name it here under `tools:`."
_ON_THE_SOURCE = "`tools` is read afresh for each run. Its paths start from this file's folder."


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

    The tool file holds a copy of `source`'s tools, or two examples. As a copy would drift, the eval
    names a server or code itself, and a file in the project is not copied at all. An existing file
    is an `InputError`.
    """
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"{literal(name)} cannot name a file. Use letters, digits, _ and -.")
    paths = [Path(folder, kind, f"{name}.yaml") for kind in ("tool_defs", "suites", "evals")]
    own = _project_file(source, Path(folder), options)
    _check(paths[1:] if own else paths)
    model = LOCAL_MODEL
    warnings: tuple[Problem, ...] = ()
    if source is None:
        if options.only or options.exclude:
            raise InputError("--only and --exclude pick from a source. Name one.")
        texts = [_template("tools", name), _template("suite", name), _eval(name, model)]
    else:
        toolset = load_tools([str(source)], options)
        tools = [tool.model_dump(exclude={"metadata"}) for tool in toolset.tools]
        if (
            len(json.dumps([tools, toolset.instructions], ensure_ascii=False).encode())
            > _LOCAL_ROOM
        ):
            model = HOSTED_MODEL
        warnings, header = toolset.warnings, f"A copy of the tools in {origin_of(str(source))}"
        live: Json = {}
        notes = [] if own else [_ON_A_COPY]
        if is_live(str(source)):
            live, notices = _live_keys(str(source), options, paths[2])
            warnings, notes = warnings + notices, [_ON_THE_SOURCE]
            header += f"\nOnly the suite by itself reads it. evals/{name}.yaml reads the source."
        named = Path("..", own or f"tool_defs/{name}.yaml").as_posix()
        texts = [
            dump_yaml(tool_file(toolset), header),
            _suite(toolset, named, f"evals/{name}.yaml" if live else ""),
            _eval(name, model, ["original"], [_ON_VAGUE, *notes], live),
        ]
    contents = dict(zip(paths, texts, strict=True))
    if own:
        del contents[paths[0]]
    _write(contents)
    tool_path = Path(folder, own) if own else paths[0]
    return Starter(tool_path, paths[1], paths[2], model, tuple(contents), warnings)


def _live_keys(source: str, options: Options, file: Path) -> tuple[Json, tuple[Problem, ...]]:
    """The keys that have an eval file read this source, and what the user must do for that."""
    source, headers, variables = with_variables(seen_from(file.parent, source), options.headers)
    more = {"only": options.only, "exclude": options.exclude, "headers": headers}
    keys = {"tools": source} | {key: list(value) for key, value in more.items() if value}
    message = (
        f"reads {listed(variables)} from the environment, as a value may be a secret. Set each "
        "there or in .env, or write a value that is no secret into this file."
    )
    return keys, (Problem(message, str(file)),) if variables else ()


def _project_file(source: str | Path | None, folder: Path, options: Options) -> Path | None:
    """The source's path in the project, if a suite can name it as it is."""
    if source is None or options.only or options.exclude or is_live(str(source)):
        return None
    path, folder = Path(source).resolve(), folder.resolve()
    if not path.is_relative_to(folder) or file_kind(read_document(source)) != "tools":
        return None
    return path.relative_to(folder)


def _check(paths: list[Path]) -> None:
    found = Diagnostics()
    for path in paths:
        with found.collecting():
            if path.is_symlink() or path.is_file():
                message = "already exists, so nothing was written. Choose another --name or --dir."
                raise InputError(Problem(message, str(path)))
            check_writable(path, overwrite=False)
    found.raise_errors()


def _write(texts: dict[Path, str]) -> None:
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


def _suite(toolset: Toolset, tools: str, live_eval: str) -> str:
    cases = [_smoke_case(tool) for tool in toolset.tools[:_MOST_CASES]]
    question = "Thanks, that is all. There is nothing more to do."
    cases.append({"id": "no-call", "question": question, "expect": []})
    header = _SUITE_HEADER
    if live_eval:
        header += f"\nRun {live_eval} to test today's tools. This file by itself tests a copy."
    return dump_yaml({"tools": tools, "cases": cases}, header)


def _smoke_case(tool: Tool) -> Json:
    case: Json = {"id": f"smoke-{tool.name}", "tags": ["smoke"]}
    drawn = sample(tool, Random(tool.name))
    if drawn is None:
        question = f"Call the tool {tool.name}, making up any arguments that it needs."
        return case | {"question": question, "expect": {"tool": tool.name}}
    stated = json.dumps(drawn.arguments, ensure_ascii=False)
    how = f"with exactly these arguments: {stated}" if drawn.arguments else "with no arguments."
    expect = {"tool": tool.name, "args": as_expected(drawn.arguments)}
    return case | {"question": f"Call the tool {tool.name} {how}", "expect": expect}


def _eval(
    name: str,
    model: str,
    variants: Sequence[str] = ("original", "vague"),
    notes: Sequence[str] = (),
    live: Json | None = None,
) -> str:
    lines = ["Suites x variants x models. `-m MODEL` on the command line replaces the models."]
    data = {"suites": [f"../suites/{name}.yaml"], **(live or {})}
    data |= {"variants": list(variants), "models": [model]}
    return dump_yaml(data, "\n".join([*lines, *notes]))
