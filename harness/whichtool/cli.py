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
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from whichtool.util.errors import WhichtoolError
from whichtool.util.scope import command_scope
from whichtool.util.text import printable

# By help group, each command with its feature and its line in the list of commands. The command
# NAME is the function NAME_command in features/FEATURE/commands.py.
COMMANDS = {
    "Get started": {
        "init": ("tools", "Set up a project, with your tools and placeholder test cases."),
        "show": ("tools", "Print tools as a model will see them."),
        "lint": ("lint", "Check tools and suites for problems, without a model."),
    },
    "Write cases": {
        "import": ("cases", "Convert existing tools, logs, tables or benchmarks."),
        "generate": ("authoring", "Have a model draft a suite for your tools."),
        "review": ("cases", "Go through failed cases and correct what they expect."),
    },
    "Run and compare": {
        "run": ("run", "Run the cases against a model and write a report."),
        "compare": ("compare", "Test whether a change makes the results better or worse."),
        "diff": ("compare", "Compare two stored runs."),
        "report": ("run", "Rebuild a stored run's scores and report, without a model."),
        "score": ("run", "Score replies that were recorded outside whichtool."),
        "merge": ("run", "Join the parts of a run that was split with --shard."),
    },
    "Catch regressions in CI": {
        "gate": ("gate", "Fail if results have regressed since a commit or a baseline."),
        "baseline": ("gate", "Record today's results for the gate to compare with."),
        "history": ("history", "Chart a folder of runs over time."),
    },
    "Improve descriptions": {
        "explain": ("explain", "Group a run's failures by cause, and show what to edit."),
        "guide": ("explain", "Print instructions for a coding agent that improves tools."),
        "split": ("split", "Set some cases aside for a final test of your edits."),
        "blame": ("authoring", "Measure how much each part of a description matters."),
        "improve": ("authoring", "Have a model rewrite descriptions, and test the result."),
    },
}
_OPTIONS = Group("Options", sort_key=len(COMMANDS))


def _version() -> str:
    from importlib.metadata import version

    return version("whichtool")


def build_app(chosen: str | None = None) -> App:
    """The `chosen` command is imported anyway, so its help is its function's whole docstring."""
    app = App(
        name="whichtool",
        help="Measure whether language models call the right tool with the right arguments.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
    )
    for flag in ("--help", "--version"):
        app[flag].group = _OPTIONS
    for position, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=position)
        for order, (name, (feature, text)) in enumerate(commands.items()):
            path = f"whichtool.features.{feature}.commands:{name}_command"
            # Unlike plain text, Markdown rewraps a docstring's lines to fit the terminal.
            shown: dict[str, Any] = (
                {"help_format": "markdown"} if name == chosen else {"help": text}
            )
            app.command(path, name=name, group=group, sort_key=order, **shown)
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
            words = sys.argv[1:] if arguments is None else arguments
            app = build_app(words[0] if words else None)
            code = app(words, exit_on_error=False, result_action="return_value")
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
        print("This is a bug in whichtool. Please report it.", file=sys.stderr)
        return 70
    return code or 0
