"""Writing a project's first tool file, suite and eval file, and its workflows."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from whichtool.features.tools.project import find_build
from whichtool.features.tools.workflows import (
    Workflows,
    check_action_name,
    plan_workflows,
    repository_of,
)
from whichtool.loading.builds import build_working_tree
from whichtool.loading.experiments import named_model
from whichtool.loading.git import has_tracked_files, is_ignored, working_tree_root
from whichtool.loading.kinds import file_kind
from whichtool.loading.tool_export import relative_source, source_name, tool_file
from whichtool.loading.tools import load_tools
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.sources.skills import is_skills, source_path
from whichtool.types.base import Json
from whichtool.types.files import EvalFile
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.tool import Tool, Toolset
from whichtool.usercode.addresses import replace_secrets_with_variables
from whichtool.usercode.live import is_live, rebase_source
from whichtool.util.document import read_document
from whichtool.util.errors import InputError, Problem, SetupError
from whichtool.util.files import (
    atomic_replace,
    check_writable,
    relative_path,
    resolve_from,
    write_file,
)
from whichtool.util.text import listed, literal
from whichtool.util.yaml_writer import dump_yaml, one_line_yaml

LOCAL_MODEL = "local/granite-350m"
HOSTED_MODEL = "anthropic/claude-haiku-4-5"
_FOLDERS = ("tool_defs", "suites", "evals")
_MAX_CASES = 10
_LOCAL_MODEL_MAX_BYTES = 72_000
"""Bytes of tools and instructions that leave room for a question and a reply in 32,768 tokens."""

_SUITE_HEADER = """\
These cases do not test your descriptions. Each `smoke` case names its tool and accepts any valid
arguments, so it shows only that a model can make the call. Replace them with questions that your
users would ask, or let a model draft some with `whichtool generate`."""
_VAGUE_VARIANT_NOTE = """\
Once the suite has real questions, add the variant `vague` to measure how much your
descriptions help."""
_EVAL_HEADER = "Every suite is run with every variant and model. `-m MODEL` replaces the models."
_SOURCE_NOTE = "`tools` is read again for each run. Its paths are relative to this file's folder."


@dataclass(frozen=True)
class Starter:
    """What `init` wrote."""

    tools: Path
    suite: Path
    eval: Path
    model: str
    written: tuple[Path, ...]
    warnings: tuple[Problem, ...] = ()
    setup: str | None = None
    action: str | None = None
    """How the workflows name the Action, if there are any."""
    secrets: tuple[str, ...] = ()
    """The repository secrets that the workflows read."""
    baseline: Path | None = None
    """The baseline that the nightly workflow expects."""


def init(
    source: str | Path | None = None,
    options: Options = DEFAULT_OPTIONS,
    *,
    folder: str | Path = ".",
    name: str = "starter",
    setup: str | None = None,
    ci: bool = False,
    action: str | None = None,
) -> Starter:
    """Write NAME.yaml under `tool_defs`, `suites` and `evals`, and make git ignore the reports.

    The tool file holds two examples, or a copy of `source`'s tools to write cases against. A copy
    would go out of date, so the eval file names the source itself, and a tool file is not copied
    at all. `setup` builds the project; by default it is worked out from the project's files.

    With `ci`, GitHub workflows are written too, or only those if `source` is an eval file.
    Raises `InputError` if one of the files exists, and then writes none.
    """
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"{literal(name)} is not a valid --name. Use letters, digits, _ and -.")
    if action is not None:
        if not ci:
            raise InputError(
                "--action only applies to the GitHub workflows. Add --ci to write them."
            )
        check_action_name(action)
    if (options.api_base or options.api_key_env) and not options.models:
        raise InputError("--api-base and --api-key-env apply to the models named with -m. Add -m.")
    source, folder = None if source is None else str(source), Path(folder)
    if source and ci and _source_kind(source) == "eval":
        draft = _existing_eval(resolve_from(Path(), source), options, setup)
    else:
        draft = _new_draft(source, folder, name)
        if ci:
            repository_of(draft.eval)  # before a slow build
        if source is None:
            _add_example(draft, options, setup)
        else:
            _add_source(draft, source, options, _setup_text(source, draft, options, setup, ci))
    workflows = _add_workflows(draft, action) if ci else None
    _write_all_or_none(draft.files)
    ignore_files = _ignore_outputs(folder, draft.spec.setup)
    return Starter(
        draft.tools,
        draft.suite,
        draft.eval,
        draft.spec.models[0].model,
        (*draft.files, *ignore_files),
        (*draft.warnings, *draft.tool_warnings),
        draft.spec.setup,
        workflows.action if workflows else None,
        workflows.secrets if workflows else (),
        workflows.baseline if workflows else None,
    )


@dataclass
class _Draft:
    """The files to write, and what to tell the user about them."""

    tools: Path
    suite: Path
    eval: Path
    names_source: bool = False
    """Whether the suite names the source itself, so that no copy is needed."""
    spec: EvalFile = field(init=False)
    files: dict[Path, str | bytes] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)
    tool_warnings: tuple[Problem, ...] = ()
    """These come last, and are the first to be cut for space, because lint lists them too."""

    def add_eval(self, keys: Json, notes: Sequence[str] = ()) -> None:
        data = {"suites": [f"../suites/{self.suite.name}"], **keys}
        self.spec = EvalFile.model_validate(data)
        self.files[self.eval] = dump_yaml(data, "\n".join([_EVAL_HEADER, *notes]))


def _source_kind(source: str) -> str:
    if is_live(source):
        return "live"
    return "skills" if is_skills(source) else file_kind(read_document(resolve_from(Path(), source)))


def _new_draft(source: str | None, folder: Path, name: str) -> _Draft:
    """Choose the paths, and refuse any that is taken."""
    tools, suite, eval_path = (folder / part / f"{name}.yaml" for part in _FOLDERS)
    if source and _source_kind(source) in ("tools", "skills"):
        _check_paths([suite, eval_path])
        return _Draft(source_path(Path(), source), suite, eval_path, names_source=True)
    _check_paths([tools, suite, eval_path])
    return _Draft(tools, suite, eval_path)


def _add_example(draft: _Draft, options: Options, setup: str | None) -> None:
    if options.only or options.exclude or setup:
        raise InputError(
            "--only, --exclude and --setup apply to your own tools. Pass their source, as in "
            "`whichtool init tools.yaml`."
        )
    draft.files[draft.tools] = _template("tools", draft.eval.stem)
    draft.files[draft.suite] = _template("suite", draft.eval.stem)
    models = _model_entries(options, LOCAL_MODEL, draft.eval)
    draft.add_eval({"variants": ["original", "vague"], "models": models})


def _add_source(draft: _Draft, source: str, options: Options, setup: str | None) -> None:
    keys: Json = {"setup": setup} if setup else {}
    if options.python:
        keys["python"] = _interpreter_text(options.python, draft.eval)
    if setup:
        _run_setup(setup, draft.eval, options)
    toolset, folder = load_tools([source], options), draft.eval.parent
    draft.tool_warnings = toolset.warnings
    if draft.names_source:
        tools_reference = relative_source(source, draft.suite.parent.resolve())
    else:
        header = (
            f"A copy of the tools, for writing cases. evals/{draft.eval.name} tests the source "
            "itself."
        )
        content = {"copy_of": source_name(source)} | tool_file(toolset)
        draft.files[draft.tools] = dump_yaml(content, header)
        tools_reference = f"../tool_defs/{draft.tools.name}"
        if is_live(source):
            live_keys, secret_warnings = _live_keys(source, options, draft.eval)
            keys |= live_keys
            draft.warnings += secret_warnings
        else:
            keys["tools"] = _path_from(folder, resolve_from(Path(), source))
    filters = {"only": list(options.only), "exclude": list(options.exclude)}
    keys |= {key: patterns for key, patterns in filters.items() if patterns}
    draft.files[draft.suite] = _suite_text(
        toolset, tools_reference, f"evals/{draft.eval.name}" if keys else ""
    )
    default = LOCAL_MODEL if _fits_local_model(toolset) else HOSTED_MODEL
    keys |= {"variants": ["original"], "models": _model_entries(options, default, draft.eval)}
    draft.add_eval(keys, [_VAGUE_VARIANT_NOTE, *([_SOURCE_NOTE] if "tools" in keys else [])])


def _existing_eval(path: Path, options: Options, setup: str | None) -> _Draft:
    if options.models or options.only or options.exclude or setup:
        raise InputError(
            "init does not edit an existing eval file. Remove -m, --only, --exclude and --setup, "
            f"and set them in {path} instead."
        )
    diagnostics = Diagnostics()
    doc = diagnostics.add(read_document(path))
    spec = parse_model(EvalFile, file_body(doc, "suites"), doc, [], diagnostics)
    diagnostics.raise_errors()
    if not (spec and spec.models):
        raise InputError(Problem("names no model. Add one under `models:`.", str(path)))
    suite = resolve_from(path.parent, spec.suites[0])
    draft = _Draft(suite, suite, path)
    draft.spec = spec
    builds = (find_build(source, path.parent, options, install=True) for source in spec.tools)
    if not spec.setup and (build := next(filter(None, builds), None)):
        line = one_line_yaml(_started_in(build.folder, build.command, path))
        message = (
            "CI must install your project, so add this top-level line, which whichtool will also "
            f"run on your machine: `setup: {line}`"
        )
        draft.warnings.append(Problem(message, str(path)))
    return draft


def _add_workflows(draft: _Draft, action: str | None) -> Workflows:
    workflows = plan_workflows(draft.eval, draft.spec, action)
    files = {relative_path(path): content for path, content in workflows.files.items()}
    _check_paths(list(files))
    draft.files |= files
    if not draft.tools.resolve().is_relative_to(repository_of(draft.eval)):
        message = "is outside the repository, where CI cannot read it. Move it into the repository."
        draft.warnings.append(Problem(message, str(draft.tools)))
    return workflows


def _setup_text(
    source: str, draft: _Draft, options: Options, given: str | None, ci: bool
) -> str | None:
    if given is not None:
        return _started_in(Path(), given, draft.eval) if given.strip() else None
    build = find_build(source, Path(), options, install=ci)
    return _started_in(build.folder, build.command, draft.eval) if build else None


def _started_in(folder: Path, command: str, eval_path: Path) -> str:
    return f"cd {shlex.quote(_path_from(eval_path.parent, folder))} && {command}"


def _run_setup(command: str, eval_path: Path, options: Options) -> None:
    """Run the command from the eval file's folder, which is removed again if it is new."""
    new_folders = [folder for folder in eval_path.parents if not folder.exists()]
    eval_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        build_working_tree(EvalFile.model_construct(suites=[], setup=command), eval_path, options)
    except SetupError as error:
        raise SetupError(
            f"{error}\nGive another build command with --setup, or skip the build with --setup ''."
        ) from None
    finally:
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()


def _interpreter_text(python: Path | str, eval_path: Path) -> str:
    """A path is not resolved, because a virtual environment's interpreter is a link."""
    path = Path(python)
    if path.is_absolute() and not path.is_relative_to(Path.cwd()):
        return str(path)
    if not os.path.lexists(path) and len(path.parts) == 1:  # a command such as python3.12
        return str(path)
    return relative_path(path.expanduser(), eval_path.parent).as_posix()


def _path_from(folder: Path, path: Path) -> str:
    return relative_path(path.resolve(), folder.resolve()).as_posix()


def _model_entries(options: Options, default: str, eval_path: Path) -> list[str | Json]:
    entries: list[str | Json] = []
    for given in options.models or [default]:
        model = named_model(given, options)
        entry = model.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
        if entry["model"].startswith("python:"):
            entry["model"] = rebase_source(eval_path.parent, entry["model"])
        entries.append(entry if len(entry) > 1 else entry["model"])
    return entries


def _ignore_outputs(folder: Path, setup: str | None) -> list[Path]:
    """Make git ignore the runs, which go to reports/ in the working directory, and a new .venv."""
    has_git = bool(shutil.which("git"))
    top = working_tree_root([folder]) if has_git else None
    places = [folder, *([Path()] if top and top == working_tree_root([Path()]) else [])]
    changed = []
    for place in places:
        # A project may have reports of its own there. The name of a run starts with its date.
        is_shared = top and has_tracked_files(Path("reports"), place)
        patterns = {
            "reports/20000101-000000-x/run.json": "/reports/2*-*/" if is_shared else "/reports/"
        }
        if setup and re.search(r"\.venv|\buv sync", setup):
            patterns[".venv/pyvenv.cfg"] = ".venv/"
        file = place / ".gitignore"
        old = file.read_bytes() if file.is_file() else b""
        lines = [
            pattern.encode()
            for example, pattern in patterns.items()
            if not (top and is_ignored(Path(example), place))
            and pattern.encode() not in old.splitlines()
        ]
        if lines:
            end = b"\r\n" if b"\r\n" in old else b"\n"
            with file.open("ab") as stream:
                stream.write(
                    (end if old and not old.endswith(b"\n") else b"") + end.join(lines) + end
                )
            changed.append(file)
    return changed


def _fits_local_model(toolset: Toolset) -> bool:
    tools = [tool.model_dump(exclude={"metadata"}) for tool in toolset.tools]
    text = json.dumps([tools, toolset.instructions], ensure_ascii=False)
    return len(text.encode()) <= _LOCAL_MODEL_MAX_BYTES


def _live_keys(source: str, options: Options, file: Path) -> tuple[Json, tuple[Problem, ...]]:
    """The eval file's keys for a live source, and a warning if they need environment variables."""
    source, headers, variables = replace_secrets_with_variables(
        rebase_source(file.parent, source), options.headers
    )
    keys: Json = {"tools": source, "headers": headers} if headers else {"tools": source}
    message = (
        f"reads {listed(variables)} from the environment, because the values may be secrets. Set "
        "them there or in .env. A value that is not secret can be written into this file."
    )
    return keys, (Problem(message, str(file)),) if variables else ()


def _check_paths(paths: list[Path]) -> None:
    diagnostics = Diagnostics()
    for path in paths:
        with diagnostics.collecting():
            if path.is_symlink() or path.is_file():
                message = "already exists, so nothing was written. Choose another --name or --dir."
                raise InputError(Problem(message, str(path)))
            check_writable(path, overwrite=False)
    diagnostics.raise_errors()


def _write_all_or_none(contents: dict[Path, str | bytes]) -> None:
    written = []
    try:
        for path, content in contents.items():
            if isinstance(content, str):
                write_file(path, content)
            else:
                with atomic_replace(path) as partial:
                    partial.write_bytes(content)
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
        header += f"\nTo test your current tools with these cases: whichtool run {live_eval}"
    return dump_yaml({"tools": tools, "cases": cases}, header)


def _smoke_case(tool: Tool) -> Json:
    question = f"Call the tool {tool.name} now. Make up valid values for any required arguments."
    return {
        "id": f"smoke-{tool.name}",
        "tags": ["smoke"],
        "question": question,
        "expect": tool.name,
    }
