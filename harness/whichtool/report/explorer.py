"""The data behind the report's case explorer.

Whatever repeats (a tool, a verdict, a transcript) is stored once in `pool` and referred to by
its index. JSON values travel as text, because a browser would round a long integer, drop the
`.0` of a float and reorder numeric keys.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from whichtool.report.groups import Group
from whichtool.report.page_data import Sections
from whichtool.report.sections.confusion import picks
from whichtool.report.sections.failures import faulty_arguments
from whichtool.scoring.matchers import describe
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.score import SCORES, ReadCall, Result, Score
from whichtool.types.suite import Answers, Case
from whichtool.types.trial import CaseKey, Trial, TrialKey
from whichtool.types.view import View
from whichtool.util.text import literal, storable
from whichtool.variants.strict import as_sent
from whichtool.variants.visible_tools import VisibleTools, search_tool

LONGEST = 4000
"""Characters kept of one text that a model or a provider wrote."""
_FIRST_INDEX = 93
"""An order of tools is a string with a character per tool. From here on none needs escaping."""


def explorer_json(
    page: Sections, groups: Mapping[str, Group], reasks: Sequence[Result] = ()
) -> str:
    """JSON that is safe inside a script element. A gate's re-asks are in no figure."""
    pool = _Pool()
    cases = {key: index for index, key in enumerate(page.cases)}
    variants = {name: index for index, name in enumerate(page.variants)}
    models = {name: index for index, name in enumerate(page.models)}
    tools, system = _Tools(pool), cache(pool.add)
    flipped = {(f.suite, f.case_id, f.variant, f.model) for f in page.flips}

    def row(result: Result) -> str:
        trial = result.trial
        experiment, key = page.grid.source(trial.key)
        case, view = experiment.cases[key.case], experiment.view_for(key)
        listed, places = tools.of(experiment, key)
        third = None
        if view.hides_tools:
            order: Sequence[int] | None = [places[n] for n in _found(experiment, key, trial)]
        elif order := (orders := page.orders[id(experiment)]).of(key):
            third = orders.third(key)
        cost, latency = trial.total("cost"), trial.total("latency")
        return _dump(
            [
                cases[trial.case],
                variants[trial.variant],
                models[trial.model],
                trial.repeat,
                pool.add(_score(case, result.score)) if result.score else None,
                pool.add(_transcript(trial)),
                listed,
                system(view.system_for(case)),
                pool.add("".join(chr(_FIRST_INDEX + i) for i in order)) if order else None,
                third,
                int(trial.key.case_in_cell in flipped),
                trial.total("prompt_tokens"),
                trial.total("completion_tokens"),
                None if cost is None else float(f"{cost:.3g}"),
                None if latency is None else round(latency, 2),
            ]
        )

    def indexes(keys: Iterable[CaseKey]) -> list[int]:
        return sorted(cases[key] for key in keys if key in cases)

    def group(each: Group) -> Json:
        return {
            "title": each.title,
            "sides": [(*cell, label) for cell, label in each.sides.items()],
            "cases": pool.add(indexes(each.cases)),
            "marks": [(mark.name, mark.tone, indexes(mark.cases)) for mark in each.marks],
            "notes": {cases[key]: note for key, note in each.notes.items() if key in cases},
            "paired": each.paired,
            "copies": each.copies,
        }

    parts = {
        "variants": _dump(list(variants)),
        "models": _dump(list(models)),
        "scores": _dump({name: info.label.lower() for name, info in SCORES.items()}),
        "firstIndex": _dump(_FIRST_INDEX),
        "cases": _dump([_case(key.suite, case, pool) for key, case in page.cases.items()]),
        "groups": _dump({name: group(each) for name, each in groups.items()}),
        "trials": f"[{','.join(map(row, page.results))}]",
        "reasks": f"[{','.join(map(row, reasks))}]",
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


def _arguments(
    arguments: Json | None, show: Callable[[object, int], str] = literal
) -> list[tuple[str, str]] | None:
    if arguments is None:
        return None
    return [(storable(name), show(value, LONGEST)) for name, value in arguments.items()]


def _answers(answers: Answers) -> list[object]:
    return [[(call.tool, _arguments(call.args, describe)) for call in each] for each in answers]


class _Tools:
    """Every tool that a view can show, in the form that the model gets, pooled once."""

    def __init__(self, pool: _Pool) -> None:
        self._pool = pool
        self._known: dict[tuple[int, str | None], tuple[int, dict[str, int]]] = {}

    def of(self, experiment: Experiment, key: TrialKey) -> tuple[int, dict[str, int]]:
        """The list's index in the pool, and each tool's place in the list."""
        view = experiment.view_for(key)
        same = id(view), key.model if view.strict else None
        if same not in self._known:
            if view.search:
                view = view.model_copy(update={"tools": (*view.tools, search_tool(view))})
            if view.strict:
                view = as_sent(view, experiment.model_under(key.model, key.variant))
            places = {tool.name: place for place, tool in enumerate(view.tools)}
            self._known[same] = self._pool.add(self._entries(view)), places
        return self._known[same]

    def _entries(self, view: View) -> list[int]:
        added = {tool.name for tool in view.distractors}
        return [
            self._pool.add(
                {
                    "name": tool.name,
                    "written": (written := view.written_name(tool.name)),
                    "description": tool.description,
                    "schema": self._pool.add(_encode(tool.parameters)),
                    "distractor": written in added,
                    "cuts": [*view.cuts.get(written, {}).values()],
                }
            )
            for tool in view.tools
        ]


def _found(experiment: Experiment, key: TrialKey, trial: Trial) -> list[str]:
    """The tools in front of the model by the end of a trial whose view hides some."""
    shelf = VisibleTools(experiment.view_for(key), experiment.cases[key.case], None, trial.searches)
    for search in trial.searches:
        if search.by_model:
            shelf.search(search.query)
    return [tool.name for tool in experiment.shown(key, shelf.view)]


def _case(suite: str, case: Case, pool: _Pool) -> Json:
    steps = [_answers(step.expect) for step in case.steps]
    rules = {"ordered": case.ordered, "allow": [*case.allow], "forbid": case.forbid, "steps": steps}
    return {
        "suite": suite,
        "id": case.id,
        "question": case.question,
        "tags": case.tags,
        "expect": _answers(case.expect),
        "history": [
            (message.role, message.content, [(c.tool, _encode(c.args)) for c in message.calls])
            for message in case.history
        ],
        "rules": pool.add(rules),
    }


def _score(case: Case, score: Score) -> list[object]:
    flags = (getattr(score, name) for name in (*SCORES, "repaired", "found"))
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
        *([score.step_of, score.failed_step] if case.steps else []),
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
    searches = [(_cut(each.query), each.found, each.by_model) for each in trial.searches]
    return [replies, feedback, trial.error and _cut(trial.error), *searches]
