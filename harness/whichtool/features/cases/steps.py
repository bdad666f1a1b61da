"""The steps of a candidate: what makes two of them the same, and a stretch of them as a case."""

import json
from dataclasses import replace
from typing import Any

from whichtool.features.cases.readers.found import Candidate
from whichtool.features.cases.readers.logs import AFTER_RESULT
from whichtool.scoring.matchers import normalise
from whichtool.types.base import Json

_TOLD = ("result", "results", "user")


def steps_of(answer: Json) -> list[Json]:
    return answer.get("steps") or [answer]


def _answers(step: Json) -> list[list[Json]]:
    return step.get("expect_any") or [step["expect"]]


def _results(step: Json) -> list[Any]:
    return [step["result"]] if "result" in step else list(step.get("results", ()))


def first_tool(step: Json) -> str:
    return next((call["tool"] for calls in _answers(step) for call in calls), "")


def _without_case(value: Json) -> Json:
    """Logged answers that each pass the other's matchers are one answer."""
    texts = (key for key in ("$text", "$regex") if isinstance(value.get(key), str))
    return value | {key: normalise(value[key], "text") for key in texts}


def step_texts(step: Json, logged: bool) -> tuple[str, str]:
    """Its answer, and what the model is told next. Each is equal where they mean the same."""
    answers = _answers(step)
    if logged:
        answers = json.loads(json.dumps(answers), object_hook=_without_case)
    calls = [[json.dumps(call, sort_keys=True) for call in each] for each in answers]
    rules = {key: step[key] for key in step.keys() - {"expect", "expect_any", *_TOLD}}
    answer = [sorted(each if step.get("ordered") else sorted(each) for each in calls), rules]
    told = [step.get("user"), sorted(zip(calls[0], _results(step), strict=False))]
    return json.dumps(answer, sort_keys=True), json.dumps(told)


def stretch(found: Candidate, first: int, last: int) -> Candidate:
    """The case for these steps, both included. Earlier ones become its history."""
    steps = steps_of(found.answer)
    end = {key: value for key, value in steps[last].items() if key not in _TOLD}
    found = replace(found, answer={"steps": [*steps[first:last], end]} if first < last else end)
    if not first:
        return found
    history, question = list(found.asked.get("history", ())), found.asked.get("question")
    for step, reply in zip(steps[:first], found.replies, strict=False):
        history += [{"user": question}] if question else []
        history += [reply, *({"tool": result} for result in _results(step))]
        question = step.get("user")
    tags = [tag for tag in found.tags if tag != AFTER_RESULT]
    if question:
        return replace(found, asked={"history": history, "question": question}, tags=tags)
    return replace(found, asked={"history": history}, tags=[*tags, AFTER_RESULT])
