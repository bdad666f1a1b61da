"""The GitHub workflows that `init --ci` writes, and how they name the Action."""

import json
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from whichtool.loading.git import working_tree_root
from whichtool.types.files import EvalFile
from whichtool.types.settings import Model
from whichtool.util.errors import InputError
from whichtool.util.redaction import SECRET_NAME
from whichtool.util.text import literal
from whichtool.util.yaml_writer import one_line_yaml

COPIED_ACTION = "./.github/whichtool"
_ACTION_NAME = re.compile(r"[\w.-]+/[\w./-]+@[\w./+-]+|\./[\w./-]*", re.ASCII)
_GITHUB_URL = re.compile(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(\.git)?/?$")
_RUNNER_STEPS = {
    "pnpm": "npm install --global pnpm",
    "yarn": "corepack enable",
    "bun": "npm install --global bun",
    "uv": "pipx install uv",
    "poetry": "pipx install poetry",
}
"""How a runner gets each package manager that it lacks."""
_KEYLESS_PROVIDERS = ("local", "direct", "ollama", "ollama_chat", "vertex_ai")
_KEY_NAMES = {"bedrock": "AWS_BEARER_TOKEN_BEDROCK", "together_ai": "TOGETHERAI_API_KEY"}

_PULL_REQUEST = """\
on: pull_request
permissions: {contents: read}
"""
_NIGHTLY = """\
on: {schedule: [{cron: "17 3 * * *"}], workflow_dispatch: {}}
permissions: {contents: read}
concurrency: ${{ github.workflow }}
"""


@dataclass(frozen=True)
class Workflows:
    files: dict[Path, str | bytes]
    """By path, the content of the workflows, and of a copy of the Action if they need one."""
    action: str
    secrets: tuple[str, ...]
    baseline: Path


def plan_workflows(eval_path: Path, spec: EvalFile, action: str | None) -> Workflows:
    top = repository_of(eval_path)
    files: dict[Path, str | bytes] = {}
    action = action or _installed_action()
    if action == COPIED_ACTION and not (top / action / "action.yml").is_file():
        files = {top / action / name: content for name, content in _action_files()}
    baseline = eval_path.with_suffix(".baseline.json")
    inputs = {"eval": _path_input(eval_path, top)}
    secrets = tuple(dict.fromkeys(_secret_names(spec)))

    def job(checkout: str, inputs: dict[str, str]) -> str:
        programs = re.findall(r"[\w./-]+", " ".join([spec.setup or "", *spec.tools]))
        lines = [
            "- uses: actions/checkout@v7",
            f"  with: {{{checkout}}}",
            *(f"- run: {step}" for name, step in _RUNNER_STEPS.items() if name in programs),
            f"- uses: {action}",
            f"  with: {one_line_yaml(inputs)}",
        ]
        if secrets:
            pairs = (f'{name}: "${{{{ secrets.{name} }}}}"' for name in secrets)
            lines.append(f"  env: {{{', '.join(pairs)}}}")
        steps = "".join(f"      {line}\n" for line in lines)
        return f"jobs:\n  whichtool:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"

    folder, name = top / ".github" / "workflows", f"whichtool-{eval_path.stem}"
    # The checkout's token is not left on disk, where the project's build could read it.
    check = job("fetch-depth: 2, persist-credentials: false", inputs)
    gate = job("persist-credentials: false", inputs | {"baseline": _path_input(baseline, top)})
    workflows: dict[Path, str | bytes] = {
        folder / f"{name}.yml": _PULL_REQUEST + check,
        folder / f"{name}-nightly.yml": _NIGHTLY + gate,
    }
    return Workflows(workflows | files, action, secrets, baseline)


def check_action_name(action: str) -> None:
    if not _ACTION_NAME.fullmatch(action):
        raise InputError(f"--action takes OWNER/REPOSITORY@REF or ./FOLDER, not {literal(action)}.")


def repository_of(path: Path) -> Path:
    if (top := working_tree_root(path.resolve().parents)) is None:
        raise InputError("--ci needs a git repository. Run `git init` first.")
    return top


def _path_input(path: Path, top: Path) -> str:
    text = path.resolve().relative_to(top).as_posix()
    if "${{" in text or not text.isprintable():
        raise InputError(
            f"the path {literal(text)} has characters that cannot be used in a workflow. Rename "
            "the file or folder."
        )
    return text


def _secret_names(spec: EvalFile) -> Iterator[str]:
    """The models' keys, and the secrets that the eval file reads from the environment."""
    keys = (_key_variable(model) for model in spec.models)
    yield from (key for key in keys if key and re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII))
    variable = re.compile(r"\$\{?([A-Za-z_]\w*)", re.ASCII)
    in_sources = variable.findall(" ".join([*spec.tools, *spec.headers]).replace("$$", ""))
    yield from (name for name in in_sources if name not in ("HOME", "PATH", "PWD", "USER"))
    yield from filter(SECRET_NAME.search, variable.findall(spec.setup or ""))


def _key_variable(model: Model) -> str | None:
    if model.api_key_env or model.api_base or model.model.startswith("python:"):
        return model.api_key_env
    provider, slash, _ = model.model.partition("/")
    if not slash:
        raise InputError(
            f"--ci needs the provider of {literal(model.model)} to choose the secret that holds "
            f"its API key. Put the provider first, as in openai/{model.model}."
        )
    if provider in _KEYLESS_PROVIDERS:
        return None
    return _KEY_NAMES.get(provider, f"{provider.upper()}_API_KEY")


def _installation() -> tuple[str, str]:
    """The URL that whichtool was installed from, and its commit if that is a git URL."""
    record = json.loads(distribution("whichtool").read_text("direct_url.json") or "{}")
    return record.get("url", ""), record.get("vcs_info", {}).get("commit_id", "")


def _installed_action() -> str:
    """The commit on GitHub that whichtool was installed from, or else a copy in the project."""
    url, commit = _installation()
    on_github = _GITHUB_URL.search(url)
    return f"{on_github[1]}@{commit}" if on_github and commit else COPIED_ACTION


def _action_files() -> Iterator[tuple[str, str | bytes]]:
    """The Action, with whichtool's source as one archive, from the clone that was installed."""
    url = urlsplit(_installation()[0])
    installed_from = [Path(url2pathname(url.path))] if url.scheme == "file" else []
    clones = [Path(__file__).resolve().parents[4], *installed_from]
    clone = next((top for top in clones if (top / "harness/whichtool").is_dir()), None)
    if clone is None or not (clone / "action.yml").is_file():
        raise InputError(
            "whichtool was not installed from GitHub or from a clone, so the workflows cannot "
            "find its Action. Push whichtool to GitHub, and pass --action OWNER/REPOSITORY@REF."
        )
    yield from ((name, (clone / name).read_bytes()) for name in ("action.yml", "constraints.txt"))
    data = BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name in ("pyproject.toml", "README.md", "harness"):
            archive.add(clone / name, f"whichtool/{name}", filter=_archive_entry)
    yield "whichtool.tar.gz", data.getvalue()


def _archive_entry(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Leave out caches and hidden files, and the name of the files' owner."""
    if Path(entry.name).name.startswith((".", "__pycache__")):
        return None
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry
