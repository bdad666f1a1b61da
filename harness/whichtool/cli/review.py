"""`whichtool review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from whichtool.cli.flags import Many, Switch
from whichtool.errors import InputError

if TYPE_CHECKING:
    from whichtool.types.review import Action, Decision, Doubt

_KEYS: "dict[str, Action]" = {"a": "accept", "b": "also-accept", "k": "keep"}


def command(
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
    from whichtool.api.reviewing import review
    from whichtool.report.review import print_decision, print_doubt, review_json
    from whichtool.report.shared.console import print_json, say
    from whichtool.text import plural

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
    from whichtool.authoring.review.desk import Desk
    from whichtool.report.review import print_decision, print_doubt
    from whichtool.report.shared.console import say, warn
    from whichtool.runner.trials.results import open_run
    from whichtool.text import plural

    desk = Desk(open_run(run))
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


def _ask(doubt: "Doubt") -> "Decision | None":
    """None to skip the case. Raises `EOFError` to stop."""
    from click import getchar

    from whichtool.report.review import MOST_ANSWERS
    from whichtool.report.shared.console import say
    from whichtool.types.review import Decision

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
