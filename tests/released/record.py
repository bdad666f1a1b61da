"""Makes the samples in `tests/samples/release-0.1`, all but `project`, with the release itself.

PYTHONPATH=RELEASE_CHECKOUT/harness:tests python -m released.record

With a new folder's name, such as `stored-v3`, it records only the runs and baselines of the same
project, into that folder of `tests/samples`. Do that for each release that changes a stored format.
"""

import inspect
import io
import json
import os
import shutil
import sqlite3
import sys
from contextlib import chdir, closing, contextmanager, redirect_stdout
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock, patch
from urllib.parse import urlsplit

from pydantic import BaseModel

import scripted
import whichtool
from released import usage
from released.contents import kind
from released.library import (
    CACHED_MODELS,
    RECORDED_URL,
    RELEASE,
    SAMPLES,
    clerk,
    unpack,
    upgrade_project,
)
from whichtool import pytest_plugin
from whichtool.cli import main


def command(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        return main(arguments), out.getvalue()


def save(name, data, target=RELEASE):
    """One entry a line."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    (target / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


@contextmanager
def project(*folders):
    with TemporaryDirectory() as folder, TemporaryDirectory() as cache, chdir(folder):
        os.environ["WHICHTOOL_CACHE"] = cache
        unpack(RECORDED_URL, "project", *folders)
        yield Path(cache)


def shape(values):
    """What `contents.lost_names` checks: every name that any of `values` has."""
    values = [value for value in values if value is not None]
    found = kind(values[0]) if values else "null"
    values = [value for value in values if kind(value) == found]
    if found == "list" and (items := [item for value in values for item in value]):
        return [shape(items)]
    parts = {}
    for value in values:
        if found == "mapping":
            for name in (name for name in value if isinstance(name, str)):
                parts.setdefault(name, []).append(value[name])
        elif found == "object":
            for name in sorted(set(dir(value)) - {*dir(BaseModel), *dir(Exception)}):
                exported = type(value).__name__ in whichtool.__all__
                if name[0] != "_" and (exported or not callable(getattr(value, name))):
                    parts.setdefault(f".{name}", []).append(getattr(value, name))
    return {name: shape(parameter) for name, parameter in parts.items()} or found


def stored(target):
    with project():
        command("run", "eval.yaml", "--no-cache", "--out", "runs/finished")
        half = ("--concurrency", "1", "--max-requests", "9")
        command("run", "eval.yaml", "--no-cache", *half, "--out", "unfinished")
        for n in (1, 2):
            command("run", "eval.yaml", "--no-cache", "--shard", f"{n}/2", "--out", f"shards/{n}")
        command("baseline", "eval.yaml", "--save", "baselines/desk.json")
        model = ("-m", "direct/clerk", "--api-base", RECORDED_URL)
        command("baseline", "shelf.yaml", *model, "--save", "baselines/shelf.json")
        derived = shutil.ignore_patterns("*.html", "*.parquet", "*.md")
        for name in ("runs", "unfinished", "shards", "baselines"):
            shutil.copytree(name, target / "stored" / name, ignore=derived)
        run = whichtool.open_run("runs/finished")
        save("rows.json", {f"{r['case_id']} {r['variant']}": r for r in usage.rows(run)}, target)


def verdicts(target):
    """The folders of the commands that store more than a run."""
    derived = shutil.ignore_patterns("*.html", "*.parquet", "*.md", "*.xml")
    for name in usage.VERDICTS:
        with project(target / "stored"):
            if target != RELEASE:
                upgrade_project()
            command(*usage.VERDICTS[name].split(), "--out", name)
            shutil.copytree(name, target / "verdicts" / name, ignore=derived)


def cache():
    with project() as folder:
        for model in CACHED_MODELS:
            ask = ("-m", model, "--api-base", RECORDED_URL, "-v", "hidden")
            assert command("run", "eval.yaml", *ask)[0] == 0
        with closing(sqlite3.connect(folder / "replies.sqlite")) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            lines = [f"PRAGMA user_version = {version};", *database.iterdump(), ""]
        (RELEASE / "cache.sql").write_text("\n".join(lines), encoding="utf-8")


def commands():
    outcomes = {}
    for name in usage.COMMANDS:
        with project("stored"):
            before = usage.files()
            code, out = command(*usage.arguments(name, RECORDED_URL))
            written = sorted(f for f in usage.files() - before if not f.startswith("reports/"))
            documents = [f for f in written if f.endswith(".json") and f != "out/run.json"]
            outcomes[name] = {
                "code": code,
                "json": shape([json.loads(out)]),
                "files": written,
                "documents": {f: shape([json.loads(Path(f).read_bytes())]) for f in documents},
            }
    save("commands.json", outcomes)


def surface():
    with project("stored"):
        results = usage.program(RECORDED_URL)
        save("results.json", {name: shape([result]) for name, result in results.items()})
    names = dict.fromkeys(line.split()[0] for line in usage.COMMANDS.values())
    save("flags.json", {name: sorted(usage.flags(command(name, "--help")[1])) for name in names})
    parameters = {}
    for name in set(whichtool.__all__) - {"WhichtoolError"}:
        found = inspect.signature(getattr(whichtool, name)).parameters.values()
        parameters[name] = [
            {
                "name": parameter.name,
                "kind": parameter.kind.name,
                "required": parameter.default is parameter.empty,
            }
            | (
                {"default": parameter.default}
                if kind(parameter.default) in ("bool", "number")
                else {}
            )
            for parameter in found
        ]
    save("parameters.json", dict(sorted(parameters.items())))
    parser = Mock()
    pytest_plugin.pytest_addoption(parser)
    save(
        "surface.json",
        {
            "names": whichtool.__all__,
            "columns": results["run"].dataframe().dtypes.astype(str).to_dict(),
            "pytest flags": [c.args[0] for c in parser.getgroup().addoption.call_args_list],
            "pytest settings": [c.args[0] for c in parser.addini.call_args_list],
            "litellm": metadata.version("litellm"),
        },
    )


if __name__ == "__main__":
    os.environ |= {"COLUMNS": "200", "CLERK_KEY": "not-a-real-key"}
    fixed = scripted._Server(("127.0.0.1", urlsplit(RECORDED_URL).port), scripted._Handler)
    with patch.object(scripted, "_Server", return_value=fixed), scripted.ScriptedServer(clerk):
        target = SAMPLES / sys.argv[1] if sys.argv[1:] else RELEASE
        stored(target)
        verdicts(target)
        if target == RELEASE:
            cache()
            commands()
            surface()
