"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LOG_LINES = 30


@contextmanager
def progress(total: int, noun: str, show: bool) -> Iterator[Callable[[bool], None]]:
    """Yield a function to call for each finished item. Its argument says whether that failed."""
    if not show or not total:
        yield lambda failed: None
        return
    done = errors = 0
    last_logged = time.monotonic()

    def count(failed: bool) -> str:
        nonlocal done, errors
        done, errors = done + 1, errors + failed
        return f"{done:,}/{total:,} {noun}" + (f", {errors:,} with errors" if errors else "")

    def log(failed: bool) -> None:
        nonlocal last_logged
        line = count(failed)
        if time.monotonic() - last_logged >= _SECONDS_BETWEEN_LOG_LINES:
            last_logged = time.monotonic()
            print(line, file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), "{task.description}", TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(f"0/{total:,} {noun}", total=total)
        yield lambda failed: bar.update(task, advance=1, description=count(failed))
