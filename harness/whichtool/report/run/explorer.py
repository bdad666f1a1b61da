"""The data behind the report's case explorer.

Whatever repeats (a tool, a verdict, a transcript) is stored once in `pool` and referred to by
its index. JSON values travel as text, because a browser would round a long integer, drop the
`.0` of a float and reorder numeric keys.
"""

import json
from functools import cache

from whichtool.analysis.run.confusion import picks
from whichtool.analysis.run.failures import faulty_arguments
from whichtool.report.run.sections import Sections
from whichtool.text import literal, storable
from whichtool.types.base import Json
from whichtool.types.score import SCORES, ReadCall, Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import Trial
from whichtool.types.view import View

LONGEST = 4000
"""Characters kept of one text that a model or a provider wrote."""
_FIRST_INDEX = 93
"""A shuffled order is a string with a character per tool. From here on none needs escaping."""


def explorer_json(page: Sections) -> str:
    """JSON that is safe inside a script element."""
    pool = _Pool()
    cases = {key: index for index, key in enumerate(page.cases)}
    variants = {name: index for index, name in enumerate(page.variants)}
    models = {name: index for index, name in enumerate(page.models)}
    views: dict[int, int] = {}
    system = cache(pool.add)
    flipped = {(f.suite, f.case_id, f.variant, f.model) for f in page.flips}

    def row(result: Result) -> str:
        trial = result.trial
        experiment, key = page.grid.source(trial.key)
        case, view = experiment.cases[key.case], experiment.view_for(key)
        order = (orders := page.orders[id(experiment)]).of(key)
        if id(view) not in views:
            views[id(view)] = pool.add(_view(view, pool))
        cost, latency = trial.total("cost"), trial.total("latency")
        return _dump(
            [
                cases[trial.case],
                variants[trial.variant],
                models[trial.model],
                trial.repeat,
                pool.add(_score(case, result.score)) if result.score else None,
                pool.add(_transcript(trial)),
                views[id(view)],
                system(view.system_for(case)),
                pool.add("".join(chr(_FIRST_INDEX + i) for i in order)) if order else None,
                orders.third(key) if order else None,
                int(trial.key.case_in_cell in flipped),
                trial.total("prompt_tokens"),
                trial.total("completion_tokens"),
                None if cost is None else float(f"{cost:.3g}"),
                None if latency is None else round(latency, 2),
            ]
        )

    parts = {
        "variants": _dump(list(variants)),
        "models": _dump(list(models)),
        "scores": _dump({name: info.label.lower() for name, info in SCORES.items()}),
        "firstIndex": _dump(_FIRST_INDEX),
        "cases": _dump([_case(key.suite, case, pool) for key, case in page.cases.items()]),
        "trials": f"[{','.join(map(row, page.results))}]",
        "pool": f"[{','.join(pool.indexes)}]",
    }
    return "{" + ",".join(f'"{name}":{text}' for name, text in parts.items()) + "}"


class _Pool:
    def __init__(self) -> None:
        self.indexes: dict[str, int] = {}

    def add(self, value: object) -> int:
        return self.indexes.setdefault(_dump(value), len(self.indexes))


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _dump(value: object) -> str:
    return storable(_encode(value)).replace("<", "\\u003c")


def _cut(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    return f"{text[:LONGEST]}… [{len(text) - LONGEST:,} more characters are in trials.jsonl]"


def _arguments(arguments: Json | None) -> list[tuple[str, str]] | None:
    if arguments is None:
        return None
    return [(storable(name), literal(value, LONGEST)) for name, value in arguments.items()]


def _view(view: View, pool: _Pool) -> list[int]:
    added = {tool.name for tool in view.distractors}
    return [
        pool.add(
            {
                "name": tool.name,
                "written": view.written_name(tool.name),
                "description": tool.description,
                "schema": pool.add(_encode(tool.parameters)),
                "distractor": view.written_name(tool.name) in added,
            }
        )
        for tool in view.tools
    ]


def _case(suite: str, case: Case, pool: _Pool) -> Json:
    return {
        "suite": suite,
        "id": case.id,
        "question": case.question,
        "tags": case.tags,
        "expect": [[(c.tool, _arguments(c.args)) for c in answer] for answer in case.expect],
        "history": [
            (message.role, message.content, [(c.tool, _encode(c.args)) for c in message.calls])
            for message in case.history
        ],
        "rules": pool.add({"ordered": case.ordered, "allow": [*case.allow], "forbid": case.forbid}),
    }


def _score(case: Case, score: Score) -> list[object]:
    flags = (getattr(score, name) for name in (*SCORES, "repaired"))
    return [
        [None if value is None else int(value) for value in flags],
        [(fault.code, _cut(fault.reason)) for fault in score.faults],
        [_call(call) for call in score.calls],
        score.answer,
        [(pair.expected, pair.actual, list(map(storable, pair.wrong))) for pair in score.pairs],
        picks(case, score),
        [storable(f"{tool}.{argument}") for tool, argument in faulty_arguments(score)],
        score.forbidden,
        score.steps,
    ]


def _call(call: ReadCall) -> tuple[str, object]:
    return _cut(call.name), _cut(call.raw) if call.arguments is None else _arguments(call.arguments)


def _transcript(trial: Trial) -> list[object]:
    replies = [
        (
            _cut(reply.text),
            [(call.name and _cut(call.name), _cut(call.arguments)) for call in reply.calls],
            "" if reply.ending == "done" else reply.ending,
        )
        for reply in trial.replies
    ]
    feedback = [[_cut(text) for text in step] for step in trial.feedback]
    return [replies, feedback, trial.error and _cut(trial.error)]
