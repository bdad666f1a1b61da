"""Install whichtool into .venv and use it, with nothing but Python.

python3 dev.py quickstart [options of `whichtool run`]
python3 dev.py test [options of pytest]
python3 dev.py install [extras, by default `dev`]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UV = PYTHON.with_stem("uv")

DOWNLOADS = """\
The first use installs packages into .venv (1 GB) and downloads granite-4.0-350m from huggingface.co
(0.7 GB, and 0.6 GB more once converted). It takes about 2 minutes and 1.1 GB of memory."""


def status(*command: object) -> int:
    return subprocess.call([str(part) for part in command], cwd=ROOT)


def call(*command: object) -> None:
    if code := status(*command):
        sys.exit(code)


def install(extras: str) -> None:
    target = f".[{extras}]" if extras else "."
    print(f"Installing whichtool{target[1:]} into .venv.", file=sys.stderr)
    # pip comes last in a new environment, so its absence also marks an interrupted one.
    if not any(PYTHON.parent.glob("pip*")):
        call(sys.executable, "-m", "venv", ".venv")
    pinned = ("install", "--quiet", "-c", "constraints.txt")
    if not UV.exists():
        call(PYTHON, "-m", "pip", *pinned, "uv")
    if status(UV, "pip", *pinned, "--python", PYTHON, "-e", target):
        # uv does not read pip's settings, which may name a company's mirror or certificates.
        print("uv could not install it. Trying pip, which is slower.", file=sys.stderr)
        call(PYTHON, "-m", "pip", *pinned, "-e", target)


def quickstart(*options: str) -> None:
    parser = argparse.ArgumentParser("dev.py quickstart", add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--model", action="append", default=[])
    parser.add_argument("-v", "--variant", action="append", default=[])
    given = parser.parse_known_args(options)[0]
    models = given.model
    if not models:
        print(DOWNLOADS, file=sys.stderr)
    # onnxruntime has no wheel for some machines, where a hosted model must still work.
    local = not models or any(model.startswith("local/") for model in models)
    install("local" if local else "")
    # A first run asks every case once, with the tools as written. The eval has three more variants.
    variant = [] if given.variant else ["-v", "precise"]
    call(PYTHON, "-m", "whichtool", "run", "evals/quickstart.yaml", *variant, *options)
    command = PYTHON.with_stem("whichtool").relative_to(ROOT)
    print(f"In this clone, the whichtool command is {command}", file=sys.stderr)


def main(task: str = "", *rest: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("whichtool needs Python 3.11 or newer.")
    if task == "quickstart":
        quickstart(*rest)
    elif task == "test":
        install("test")
        call(PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *rest)
    elif task == "install":
        install(",".join(rest) or "dev")
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
