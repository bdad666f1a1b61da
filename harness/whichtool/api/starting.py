"""A first tool file, suite and eval for a project."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from random import Random

from whichtool.api.importing import origin_of, tool_file
from whichtool.authoring.generate.sampling import sample
from whichtool.errors import InputError, Problem
from whichtool.files.document import read_document
from whichtool.files.writing import check_writable, dump_yaml, write_file
from whichtool.importers.live import is_live
from whichtool.loading.kinds import file_kind
from whichtool.loading.shape import Findings
from whichtool.loading.tools import DEFAULTS, load_tools
from whichtool.scoring.matchers import as_expected
from whichtool.text import literal
from whichtool.types.base import Json
from whichtool.types.settings import Options
from whichtool.types.tool import Tool, Toolset

LOCAL_MODEL = "local/smollm2-1.7b"
HOSTED_MODEL = "anthropic/claude-haiku-4-5"
_MOST_CASES = 10
_LOCAL_ROOM = 18_000
"""Characters of tools that leave room for a question and a reply in 8,192 tokens."""

_SUITE_HEADER = """\
A start, not a test of your descriptions: each `smoke` case names its tool and spells out made-up
arguments, so it shows only that a model can make the call. Replace them with questions that your
users would ask, or let a model draft some with `whichtool generate`."""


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
    options: Options = DEFAULTS,
    *,
    folder: str | Path = ".",
    name: str = "starter",
) -> Starter:
    """Write NAME.yaml under `tool_defs`, `suites` and `evals`: all three or none.

    The tools are a copy of `source`'s, or two examples. A source file in the project is used where
    it is, because a copy would drift from it. An existing file is an `InputError`.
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
        texts = [_template("tools", name), _template("suite", name), _eval(name, model, None)]
    else:
        toolset = load_tools([str(source)], options)
        tools = [tool.model_dump(exclude={"metadata"}) for tool in toolset.tools]
        if len(json.dumps(tools, ensure_ascii=False).encode()) > _LOCAL_ROOM:
            model = HOSTED_MODEL
        origin = origin_of(str(source))
        copy = dump_yaml(tool_file(toolset), f"A copy of the tools in {origin}")
        named = Path("..", own or f"tool_defs/{name}.yaml").as_posix()
        texts = [copy, _suite(toolset, named), _eval(name, model, origin, copied=not own)]
        warnings = toolset.warnings
    contents = dict(zip(paths, texts, strict=True))
    if own:
        del contents[paths[0]]
    _write(contents)
    tool_path = Path(folder, own) if own else paths[0]
    return Starter(tool_path, paths[1], paths[2], model, tuple(contents), warnings)


def _project_file(source: str | Path | None, folder: Path, options: Options) -> Path | None:
    """The source's path in the project, if a suite can name it as it is."""
    if source is None or options.only or options.exclude or is_live(str(source)):
        return None
    path, folder = Path(source).resolve(), folder.resolve()
    if not path.is_relative_to(folder) or file_kind(read_document(source)) != "tools":
        return None
    return path.relative_to(folder)


def _check(paths: list[Path]) -> None:
    found = Findings()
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
    text = files("whichtool.api").joinpath("starter", f"{kind}.yaml").read_text("utf-8")
    return text.replace("NAME", name)


def _suite(toolset: Toolset, tools: str) -> str:
    cases = [_smoke_case(tool) for tool in toolset.tools[:_MOST_CASES]]
    question = "Thanks, that is all. There is nothing more to do."
    cases.append({"id": "no-call", "question": question, "expect": []})
    return dump_yaml({"tools": tools, "cases": cases}, _SUITE_HEADER)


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


def _eval(name: str, model: str, origin: str | None, copied: bool = False) -> str:
    lines = ["Suites x variants x models. `-m MODEL` on the command line replaces the models."]
    variants = ["original", "vague"]
    if origin is not None:
        variants = ["original"]
        lines += [
            "Once the suite has real questions, add the variant `vague` to see what your",
            "descriptions are worth.",
        ]
    if copied:
        lines.append("To test the source instead of its copy, name it here under `tools:`.")
    data = {"suites": [f"../suites/{name}.yaml"], "variants": variants, "models": [model]}
    return dump_yaml(data, "\n".join(lines))
