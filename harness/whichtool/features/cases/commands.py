"""`whichtool import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from whichtool.command.flags import Many, SourceFlags, Switch
from whichtool.util.errors import InputError

_MOST_PRINTED = 50


def import_command(
    *source: str,
    out: Path,
    tools: Many = (),
    column: Many = (),
    sample: int | None = None,
    seed: int | None = None,
    force: Switch = False,
    flags: SourceFlags = SourceFlags(),
) -> int:
    """Turn tools into a tool file, or logs, tables and benchmarks into a suite.

    Parameters
    ----------
    source
        For tools, a JSON, YAML or OpenAPI file, mcp:COMMAND, mcp:URL, python:FILE.py:NAME or
        python:MODULE:NAME. For cases, a CSV, TSV or JSON Lines table, a log, a trace, a promptfoo
        config or a BFCL_v4_CATEGORY.json. Several sources make one file.
    out
        The YAML file to write.
    tools
        The tools for the cases, in place of any that their source has. May be repeated.
    column
        FIELD=HEADER: the table's column for question, tool, args, id, tags or system. May be
        repeated.
    sample
        Keep this many cases, drawn evenly over the tools.
    seed
        Seeds that draw.
    force
        Replace that file if it exists.
    """
    from whichtool.features.cases.api import import_source
    from whichtool.output.console import print_json, say, warn
    from whichtool.util.text import plural

    options = flags.options(tools=tools, seed=seed)
    columns = dict(map(_column, column))
    done = import_source(source, out, options, force=force, columns=columns, sample=sample)
    skipped, warnings = list(map(str, done.skipped)), list(map(str, done.warnings))
    for line in skipped[:_MOST_PRINTED]:
        warn(line)
    if len(skipped) > _MOST_PRINTED:
        warn(f"and {done.left_out - _MOST_PRINTED:,} more left out. --json lists them.")
    for line in warnings:
        warn(line)
    if flags.json:
        written = {"version": 1, "path": str(done.path), "kind": done.kind, "count": done.count}
        print_json(written | {"left_out": done.left_out, "skipped": skipped, "warnings": warnings})
    else:
        count = plural(done.count, "tool" if done.kind == "tools" else "case")
        left_out = f", and left out {done.left_out:,}" if done.left_out else ""
        say(f"Wrote {count} to {done.path}{left_out}.")
    return 0


def _column(text: str) -> tuple[str, str]:
    field, _, header = text.partition("=")
    if not header.strip():
        raise InputError(f'--column takes FIELD=HEADER, such as question=Prompt, not "{text}".')
    return field.strip(), header.strip()


if TYPE_CHECKING:
    from whichtool.features.cases.review.types import Action, Decision, ReviewItem

_KEYS: "dict[str, Action]" = {"a": "accept", "b": "also-accept", "k": "keep"}


def review_command(
    run: Path,
    /,
    *,
    list_: Annotated[Switch, Parameter(name="--list")] = False,
    json: Switch = False,
    accept: Many = (),
    also_accept: Many = (),
    keep: Many = (),
) -> int:
    """Go through a run's failed and unreviewed cases, and mend the suite with one key each.

    Parameters
    ----------
    run
        A run's folder.
    list_
        Print the cases, and ask nothing.
    json
        Print them as JSON.
    accept
        Expect the model's answer to this case in place of yours. ID#2 takes its second answer.
        May be repeated.
    also_accept
        Expect either the model's answer to this case or yours. May be repeated.
    keep
        Keep this case's expectation, and mark it as reviewed. May be repeated.
    """
    from whichtool.features.cases.review.api import review
    from whichtool.features.cases.review.terminal import print_decision, print_doubt, review_json
    from whichtool.output.console import print_json, say
    from whichtool.util.text import plural

    decides = bool(accept or also_accept or keep)
    if not (list_ or json or decides) and all(s and s.isatty() for s in (sys.stdin, sys.stdout)):
        return _walk(run)
    done = review(run, accept=accept, also_accept=also_accept, keep=keep)
    if json:
        print_json(review_json(done))
        return 0
    for decision in done.decided:
        print_decision(decision)
    if list_ or not decides:
        for doubt in done.cases:
            print_doubt(doubt)
            say()
        count = sum(doubt.obstacle is None for doubt in done.cases)
        how = (
            " Decide with --accept, --also-accept or --keep ID, or in a terminal." if count else ""
        )
        say(f"{plural(count, 'case')} to review.{how}")
    return 0


def _walk(run: Path) -> int:
    from whichtool.engine.results import open_run
    from whichtool.features.cases.review.session import ReviewSession
    from whichtool.features.cases.review.terminal import print_decision, print_doubt
    from whichtool.output.console import say, warn
    from whichtool.util.text import plural

    desk = ReviewSession(open_run(run))
    every = desk.doubts()
    for why in dict.fromkeys(doubt.obstacle for doubt in every if doubt.obstacle):
        count = sum(doubt.obstacle == why for doubt in every)
        warn(f"{plural(count, 'case')} passed over, each because {why}.")
    doubts, decided = [doubt for doubt in every if not doubt.obstacle], 0
    try:
        for number, doubt in enumerate(doubts, 1):
            say()
            print_doubt(desk.refreshed(doubt), f"[{number}/{len(doubts)}] ")
            while decision := _ask(doubt):
                try:
                    desk.apply([decision])
                except InputError as error:
                    say(str(error), "yellow")
                    continue
                print_decision(decision)
                decided += 1
                break
    except EOFError:
        pass
    again = " Run the suite again for figures that count the changes." if decided else ""
    say(f"\nReviewed {decided:,} of {plural(len(doubts), 'case')}.{again}")
    return 0


def _ask(doubt: "ReviewItem") -> "Decision | None":
    """None to skip the case. Raises `EOFError` to stop."""
    from click import getchar

    from whichtool.features.cases.review.terminal import MOST_ANSWERS
    from whichtool.features.cases.review.types import Decision
    from whichtool.output.console import say

    answers = {str(n): answer for n, answer in enumerate(doubt.answers[:MOST_ANSWERS], 1)}
    chosen, shown = "1", None
    while True:
        can_accept = chosen in answers and not answers[chosen].obstacle
        offers = [f"[a] accept {chosen}", "[b] accept both"] if can_accept else []
        offers += ["[k] keep mine", "[s] skip", "[q] quit"]
        offers += [f"[1-{len(answers)}] pick"] if len(answers) > 1 else []
        if offers != shown:
            say("  ".join(shown := offers), "cyan")
        key = getchar().lower()
        if key in ("q", ""):
            raise EOFError
        if key in ("s", " "):
            return None
        if key == "k" or (key in _KEYS and can_accept):
            return Decision(doubt, _KEYS[key], None if key == "k" else answers[chosen])
        chosen = key if key in answers else chosen
