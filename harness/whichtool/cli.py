"""The `whichtool` command. Each command parses, calls the API and prints.

Commands are imported only when chosen, so that asking for help never waits for them.
"""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Group, Parameter

from whichtool.util.errors import WhichtoolError
from whichtool.util.scope import command_scope
from whichtool.util.text import printable

# By help group, each command with its feature and its line of help. The command NAME is the
# function NAME_command in features/FEATURE/commands.py.
COMMANDS = {
    "Measure": {
        "run": ("run", "Run a suite or an eval file, score it and write a report."),
        "explain": ("explain", "Group a run's failures by cause, and say which wording to edit."),
        "compare": (
            "compare",
            "Tell whether one variant of the tools is really better than another.",
        ),
        "diff": ("compare", "Compare two stored runs."),
        "report": ("run", "Score a stored run again and renew its report, with no request."),
        "score": ("run", "Score replies that were recorded elsewhere."),
        "merge": ("run", "Join the shards of a run."),
    },
    "Guard": {
        "baseline": ("gate", "Record how the cases do today."),
        "gate": ("gate", "Fail if anything has regressed since a commit or a baseline."),
        "history": ("history", "Turn a folder of runs into a page of trends."),
    },
    "Write": {
        "init": ("tools", "Start a tool file, a suite and an eval file."),
        "import": (
            "cases",
            "Turn tools into a tool file, or logs, tables and benchmarks into a suite.",
        ),
        "split": ("split", "Hold some of a suite's cases out, to judge edits on."),
        "review": ("cases", "Go through a run's failed and unreviewed cases, and mend the suite."),
        "show": ("tools", "Print tools as a model will read them."),
        "lint": ("lint", "Find faults in tools and suites, with no model."),
        "guide": ("explain", "Print the instructions for a coding agent that improves the tools."),
        "generate": ("authoring", "Have a model draft a suite."),
        "blame": ("authoring", "Find which words of a description carry the accuracy."),
        "improve": ("authoring", "Search for better descriptions and test them on held-out cases."),
    },
}


def _version() -> str:
    from importlib.metadata import version

    return version("whichtool")


def build_app() -> App:
    app = App(
        name="whichtool",
        help="Measure whether language models call the right tool with the right arguments.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
    )
    for position, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=position)
        for order, (name, (feature, text)) in enumerate(commands.items()):
            path = f"whichtool.features.{feature}.commands:{name}_command"
            app.command(path, name=name, help=text, group=group, sort_key=order)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        # Nearly all that a command makes lasts until it ends, so looking for garbage seldom pays.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # At the default of 5 ms, the event loop would stall while the report's libraries load.
        sys.setswitchinterval(0.0005)
        # Unwind as on Ctrl-C, so that child processes are stopped and temporary files removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # it was closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8", errors="replace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with command_scope():
            code = build_app()(arguments, exit_on_error=False, result_action="return_value")
        sys.stdout.flush()
    except CycloptsError:  # cyclopts has printed it
        return 2
    except WhichtoolError as error:
        print(printable(str(error)), file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(printable(f"{error.filename or 'error'}: {error.strerror or error}"), file=sys.stderr)
        return 2
    except Exception:
        import traceback

        # Python's own exit code, 1, would read as a regression.
        print(printable(traceback.format_exc()), end="", file=sys.stderr)
        print("This is a fault in whichtool. Please report it.", file=sys.stderr)
        return 70
    return code or 0
