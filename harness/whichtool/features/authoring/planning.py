"""What the plans of `generate`, `blame` and `improve` share: option checks and the workload."""

from collections.abc import Callable, Sequence

from whichtool.output.console import note, print_json, print_line, warn
from whichtool.types.base import Frozen
from whichtool.types.settings import Options
from whichtool.util.errors import InputError, did_you_mean


class Workload(Frozen):
    """The requests that a command is about to send."""

    summary: str
    requests: int
    """The most requests that it may send, not counting retries after provider errors."""
    notices: tuple[str, ...] = ()


def check_options(options: Options, command: str) -> None:
    """Refuse the options that `run` takes and the authoring commands do not."""
    unused = [key for key in ("resume", "shard", "min_pass") if getattr(options, key) is not None]
    problems = [f"{command} does not take the option `{key}`. Leave it out." for key in unused]
    if options.held_out != "exclude":
        problems.append(f"{command} shows the cases that it uses, so it cannot use held-out ones.")
    if len(options.variants) > 1:
        problems.append(f"{command} starts from a single variant. Give -v once.")
    if problems:
        raise InputError(*problems)


def chosen_tools(wanted: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return the tools that `--tool` names, or all of them if it names none."""
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(
            *(f'--tool: no tool "{name}". {did_you_mean(name, known)}' for name in unknown)
        )
    return [name for name in known if not wanted or name in wanted]


def print_dry_run(workload: Workload, as_json: bool) -> None:
    if as_json:
        print_json(workload.model_dump(mode="json"))
        return
    print_line(f"{workload.summary} Nothing was sent. To start, remove --dry-run.")
    for notice in workload.notices:
        print_line(f"warning: {notice}", "yellow")


def announce(workload: Workload, options: Options) -> None:
    if options.progress:
        note(workload.summary)
        for notice in workload.notices:
            warn(notice)


def progress_printer(options: Options) -> Callable[[str], None]:
    return note if options.progress else lambda line: None
