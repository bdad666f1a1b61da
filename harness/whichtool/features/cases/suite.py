"""The pool's cases as the text of a suite. The loader checks each, so the suite always loads."""

import json
import textwrap
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from whichtool.features.cases.pool import Drawn, Pool
from whichtool.features.cases.readers.found import ImportLog, Unusable
from whichtool.loading.suites import suite_from
from whichtool.types.base import Json
from whichtool.types.tool import Toolset
from whichtool.util.document import MAX_VALUES, parse_document
from whichtool.util.errors import InputError
from whichtool.util.reading import MAX_BYTES
from whichtool.util.text import plural, printable, shorten
from whichtool.util.writing import Inline, dump_yaml, one_line_yaml

CONFLICT = "conflict"
MOST_LOGGED = 10_000


@dataclass(frozen=True)
class Header:
    """What the suite sets for all its cases."""

    system: str
    entries: list[Json]
    """Its tools as the pool has them. Empty where they were given."""
    tools: Toolset


def case_texts(pool: Pool, header: Header, sample: int | None, account: ImportLog) -> list[str]:
    texts: dict[int, str] = {}
    ids: set[str] = set()
    size = values = logged = 0
    for drawn in pool.draw():
        found = drawn.candidate
        try:
            case = _checked(drawn, header, ids, account)
        except Unusable as error:
            account.skip(error, found.file, found.line)
            continue
        text = _comment(drawn) + textwrap.indent(
            dump_yaml([_styled(case)], width=1000), "  ", lambda line: line != "\n"
        )
        size += len(text.encode())
        values += sum(map(json.dumps(case).count, ",:[{"))
        logged += found.logged
        is_full = size > 0.8 * MAX_BYTES or values > 0.8 * MAX_VALUES
        if is_full or (logged > MOST_LOGGED and not sample):
            account.warn(
                f"the source has {pool.counts().cases:,} cases, too many for one suite, so "
                f"{len(texts):,} were drawn evenly over the tools. `--sample N` draws fewer."
            )
            break
        texts[drawn.position] = text
        if drawn.others:
            what = (
                f"answered in different ways, given the commonest answer and the tag `{CONFLICT}`"
            )
            account.count("request", what, found.file, found.line)
        if "system" in case:
            what = (
                "with a system prompt other than the suite's, which `system:FILE` leaves as it is"
            )
            account.count("case", what, found.file, found.line)
        if len(texts) == sample:
            break
    return [texts[position] for position in sorted(texts)]


def _checked(drawn: Drawn, header: Header, ids: set[str], account: ImportLog) -> Json:
    found = drawn.candidate
    case: Json = {"tags": found.tags + [CONFLICT] * bool(drawn.others)}
    case = case if case["tags"] else {}
    case |= {"system": found.system} if found.system != header.system else {}
    case |= found.asked | found.answer
    case |= {"tools": found.tools} if found.tools and found.tools != header.entries else {}
    try:
        text = json.dumps({"cases": [case]}, ensure_ascii=False, allow_nan=False)
        text = text.encode("utf-8", "replace").decode()  # half a surrogate pair is not text
        suite = suite_from(parse_document(text, "case.json"), header.tools)
    except InputError as error:
        raise Unusable(" ".join(problem.message for problem in error.problems[:3])) from None
    except ValueError:
        raise Unusable("it holds NaN or Infinity, which JSON lacks.") from None
    for warning in (each for each in suite.warnings if each.file == "case.json"):
        if found.logged and warning.code == "rejected-expectation":
            raise Unusable(warning.message)
        if not found.logged:
            account.warn(warning.message, found.file, found.line)
    wanted = suite.cases[0].id
    free = next(
        each for n in count(1) if (each := wanted if n == 1 else f"{wanted}-{n}") not in ids
    )
    if free != wanted and "id" in case:
        account.count("case", "with an id that another has, given a number", found.file, found.line)
    ids.add(free)
    return {"id": free, **json.loads(text)["cases"][0]} | {"id": free}


def _comment(drawn: Drawn) -> str:
    found = drawn.candidate
    place = Path(found.file).name + (f":{found.line}" if found.line else "")
    lines = [f"{place}, {drawn.times:,} times" if drawn.times > 1 else place]
    for step, answer, times in drawn.others:
        calls = one_line_yaml(answer["expect"] if answer.keys() == {"expect"} else answer)
        where = f" at step {step}" if "steps" in found.answer else ""
        lines.append(f"Answered {plural(times, 'time')}{where} with {shorten(calls, 300)}")
    return "".join(f"  # {printable(' '.join(line.split()))}\n" for line in lines)


def _styled(entry: Json) -> Json:
    """A case, a step or a turn, with tags and each call on one line."""

    def style(key: str, value: Any) -> Any:
        if key in ("history", "steps"):
            return list(map(_styled, value))
        if key in ("expect", "calls"):
            return list(map(Inline, value))
        return Inline(value) if key in ("tags", "expect_any", "forbid") else value

    return {key: style(key, value) for key, value in entry.items()}
