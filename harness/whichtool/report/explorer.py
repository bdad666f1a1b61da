"""The data behind the report's case explorer.

Whatever repeats (a tool, a verdict, a transcript) is stored once in `pool` and referred to by
its index. JSON values travel as text, because a browser would round a long integer, drop the
`.0` of a float and reorder numeric keys. Records are arrays, to keep the page small, and
`templates/explorer/data.js` unpacks them in the same order.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from whichtool.report.links import TrialGroup
from whichtool.report.page_data import PageData
from whichtool.report.sections.confusion import expected_and_called
from whichtool.report.sections.mistakes import faulty_arguments, flips_section
from whichtool.report.sections.position import tool_orders
from whichtool.scoring.matchers import describe_expectation
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.score import SCORES, ParsedCall, Result, Score
from whichtool.types.suite import Answers, Case
from whichtool.types.trial import CaseKey, Trial, TrialKey
from whichtool.types.view import View
from whichtool.util.text import escape_surrogates, literal
from whichtool.variants.strict import as_sent
from whichtool.variants.visible_tools import VisibleTools, search_tool

MAX_TEXT_LENGTH = 4000
"""How many characters are kept of one text that a model or a provider wrote."""
_FIRST_INDEX = 93
"""An order of tools is stored with one character per tool. None from this code up is escaped."""


def explorer_json(
    page: PageData, groups: Mapping[str, TrialGroup], confirmations: Sequence[Result] = ()
) -> str:
    """JSON that is safe inside a script element. `confirmations` count in no figure."""
    encoder = _ExplorerEncoder(page)
    pool = encoder.pool
    related = {result.trial.case: result.group for result in page.results}
    parts = {
        "variants": _script_safe_json(list(page.variants)),
        "variantNames": _script_safe_json([*map(page.variant_name, page.variants)]),
        "models": _script_safe_json(page.models),
        "scores": _script_safe_json({name: info.label.lower() for name, info in SCORES.items()}),
        "firstIndex": _script_safe_json(_FIRST_INDEX),
        "cases": _script_safe_json(
            [
                _encode_case(key.suite, case, related.get(key), pool)
                for key, case in page.cases.items()
            ]
        ),
        "groups": _script_safe_json({name: encoder.group(group) for name, group in groups.items()}),
        "trials": f"[{','.join(map(encoder.trial, page.results))}]",
        "confirmations": f"[{','.join(map(encoder.trial, confirmations))}]",
        "pool": f"[{','.join(pool.indexes)}]",  # last, because the parts above fill it
    }
    return "{" + ",".join(f'"{name}":{text}' for name, text in parts.items()) + "}"


class _ExplorerEncoder:
    """Encodes trials and groups, which refer to cases, variants and models by index."""

    def __init__(self, page: PageData) -> None:
        self.pool = _Pool()
        self._grid = page.grid
        self._cases = {key: index for index, key in enumerate(page.cases)}
        self._variants = {name: index for index, name in enumerate(page.variants)}
        self._models = {name: index for index, name in enumerate(page.models)}
        self._tool_lists = _ToolLists(self.pool)
        self._add_system_prompt = cache(self.pool.add)
        self._orders = tool_orders(page)
        self._flipped = {
            (flip.suite, flip.case_id, flip.variant, flip.model) for flip in flips_section(page)
        }

    def trial(self, result: Result) -> str:
        trial, pool = result.trial, self.pool
        experiment, key = self._grid.source(trial.key)
        case, view = experiment.cases[key.case], experiment.view_for(key)
        tool_list, tool_indexes = self._tool_lists.add(experiment, key)
        orders = self._orders[id(experiment)]
        order: Sequence[int] | None
        third = None
        if view.hides_tools:
            order = [tool_indexes[name] for name in _finally_visible(experiment, key, trial)]
        elif order := orders.order(key):
            third = orders.third(key)
        cost, latency = trial.total("cost"), trial.total("latency")
        return _script_safe_json(
            [
                self._cases[trial.case],
                self._variants[trial.variant],
                self._models[trial.model],
                trial.repeat,
                pool.add(_encode_score(case, result.score)) if result.score else None,
                pool.add(_encode_transcript(trial)),
                tool_list,
                self._add_system_prompt(view.system_for(case)),
                pool.add("".join(chr(_FIRST_INDEX + index) for index in order)) if order else None,
                third,
                int(trial.key.case_in_cell in self._flipped),
                trial.total("prompt_tokens"),
                trial.total("completion_tokens"),
                None if cost is None else float(f"{cost:.3g}"),
                None if latency is None else round(latency, 2),
            ]
        )

    def group(self, group: TrialGroup) -> Json:
        cases = self._cases
        return {
            "title": group.title,
            "sides": [(*cell, label) for cell, label in group.sides.items()],
            "cases": self.pool.add(self._case_indexes(group.cases)),
            "marks": [
                (mark.name, mark.tone, self._case_indexes(mark.cases)) for mark in group.marks
            ],
            "notes": {cases[key]: note for key, note in group.notes.items() if key in cases},
            "paired": group.paired,
            "copies": group.copies,
        }

    def _case_indexes(self, keys: Iterable[CaseKey]) -> list[int]:
        return sorted(self._cases[key] for key in keys if key in self._cases)


class _Pool:
    """Stores each distinct value once, as JSON text, and gives it an index."""

    def __init__(self) -> None:
        self.indexes: dict[str, int] = {}

    def add(self, value: object) -> int:
        return self.indexes.setdefault(_script_safe_json(value), len(self.indexes))


_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _script_safe_json(value: object) -> str:
    return escape_surrogates(_compact_json(value)).replace("<", "\\u003c")


def _truncate(text: str) -> str:
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    rest = len(text) - MAX_TEXT_LENGTH
    return f"{text[:MAX_TEXT_LENGTH]}… [{rest:,} more characters are in trials.jsonl]"


def _encode_arguments(
    arguments: Json | None, show: Callable[[object, int], str] = literal
) -> list[tuple[str, str]] | None:
    if arguments is None:
        return None
    return [
        (escape_surrogates(name), show(value, MAX_TEXT_LENGTH)) for name, value in arguments.items()
    ]


def _encode_answers(answers: Answers) -> list[object]:
    return [
        [(call.tool, _encode_arguments(call.args, describe_expectation)) for call in calls]
        for calls in answers
    ]


class _ToolLists:
    """Adds to the pool, once for each view, every tool that it can show, as the model gets it."""

    def __init__(self, pool: _Pool) -> None:
        self._pool = pool
        self._known: dict[tuple[int, str | None], tuple[int, dict[str, int]]] = {}

    def add(self, experiment: Experiment, key: TrialKey) -> tuple[int, dict[str, int]]:
        """Return the list's index in the pool, and each tool's index in the list."""
        view = experiment.view_for(key)
        cache_key = id(view), key.model if view.strict else None
        if cache_key not in self._known:
            if view.search:
                view = view.model_copy(update={"tools": (*view.tools, search_tool(view))})
            if view.strict:
                view = as_sent(view, experiment.model_for_variant(key.model, key.variant))
            indexes = {tool.name: index for index, tool in enumerate(view.tools)}
            self._known[cache_key] = self._pool.add(self._entries(view)), indexes
        return self._known[cache_key]

    def _entries(self, view: View) -> list[int]:
        distractors = {tool.name for tool in view.distractors}
        return [
            self._pool.add(
                {
                    "name": tool.name,
                    "written": (written := view.written_name(tool.name)),
                    "description": tool.description,
                    "schema": self._pool.add(_compact_json(tool.parameters)),
                    "distractor": written in distractors,
                    "cuts": [*view.cuts.get(written, {}).values()],
                }
            )
            for tool in view.tools
        ]


def _finally_visible(experiment: Experiment, key: TrialKey, trial: Trial) -> list[str]:
    """The tools that the model could see at the end of a trial whose view hides some."""
    visible = VisibleTools(
        experiment.view_for(key), experiment.cases[key.case], None, trial.searches
    )
    for search in trial.searches:
        if search.by_model:
            visible.search(search.query)
    return [tool.name for tool in experiment.shown_tools(key, visible.view)]


def _encode_case(suite: str, case: Case, group: str | None, pool: _Pool) -> Json:
    steps = [_encode_answers(step.expect) for step in case.steps]
    rules = {"ordered": case.ordered, "allow": [*case.allow], "forbid": case.forbid, "steps": steps}
    return {
        "suite": suite,
        "id": case.id,
        "question": case.question,
        "tags": case.tags,
        "xfail": case.xfail,
        "group": group,
        "expect": _encode_answers(case.expect),
        "history": [
            (
                message.role,
                message.content,
                [(call.tool, _compact_json(call.args)) for call in message.calls],
            )
            for message in case.history
        ],
        "rules": pool.add(rules),
    }


def _encode_score(case: Case, score: Score) -> list[object]:
    flags = (getattr(score, name) for name in (*SCORES, "repaired", "found", "risky"))
    return [
        [None if value is None else int(value) for value in flags],
        [(fault.code, _truncate(fault.reason)) for fault in score.faults],
        [_encode_call(call) for call in score.calls],
        score.answer,
        [
            (pair.expected, pair.actual, list(map(escape_surrogates, pair.wrong)))
            for pair in score.pairs
        ],
        expected_and_called(case, score),
        [escape_surrogates(f"{tool}.{argument}") for tool, argument in faulty_arguments(score)],
        score.forbidden,
        score.steps,
        *([score.step_of, score.failed_step] if case.steps else []),
    ]


def _encode_call(call: ParsedCall) -> tuple[str, object, int]:
    arguments = _truncate(call.raw) if call.arguments is None else _encode_arguments(call.arguments)
    return _truncate(call.name), arguments, int(call.offered)


def _encode_transcript(trial: Trial) -> list[object]:
    replies = [
        (
            _truncate(reply.text),
            [
                (call.name and _truncate(call.name), _truncate(call.arguments))
                for call in reply.calls
            ],
            "" if reply.ending == "done" else reply.ending,
        )
        for reply in trial.replies
    ]
    feedback = [[_truncate(text) for text in step] for step in trial.feedback]
    searches = [
        (_truncate(search.query), search.found, search.by_model) for search in trial.searches
    ]
    return [replies, feedback, trial.error and _truncate(trial.error), *searches]
