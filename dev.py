"""Install whichtool into .venv and use it, with nothing but Python.

python3 dev.py quickstart [options of `whichtool run`]
python3 dev.py test [options of pytest]
python3 dev.py install [extras, by default `dev`]
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

DOWNLOADS = """\
On first use this downloads:
  - Python packages into .venv (about 1 GB once installed);
  - the model SmolLM2-1.7B-Instruct from huggingface.co (3.4 GB), which it converts into
    your cache folder (2.2 GB more).
The run then takes 6 to 14 minutes on 2 cores, and 4 GB of memory. It needs no key.
"""


def call(*command: object) -> None:
    if code := subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(code)


def install(extras: str) -> None:
    # pip comes last in a new environment, so its absence also marks an interrupted one.
    if not any(PYTHON.parent.glob("pip*")):
        call(sys.executable, "-m", "venv", ".venv")
    print(f"Installing whichtool[{extras}] into .venv.", file=sys.stderr)
    call(PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", f".[{extras}]")


def main(task: str = "", *rest: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("whichtool needs Python 3.11 or newer.")
    if task == "quickstart":
        print(DOWNLOADS, file=sys.stderr)
        install("local")
        call(PYTHON, "-m", "whichtool", "run", "evals/quickstart.yaml", *rest)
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
