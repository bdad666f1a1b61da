"""Validating a request's parameters. One that the model cannot honour is rejected, not ignored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_SUPPORTED_PARAMS = ("max_completion_tokens", "max_tokens", "seed", "temperature", "tools")
# Other parameters are accepted only with the value that asks for what happens anyway.
_NEUTRAL_VALUES = {
    "extra_body": {},
    "max_retries": 0,
    "n": 1,
    "parallel_tool_calls": True,
    "stream": False,
    "tool_choice": "auto",
    "top_p": 1,
}


class BadRequestError(Exception):
    """The request cannot be answered as it stands."""


@dataclass(frozen=True)
class ChatRequest:
    messages: Sequence[Mapping[str, Any]]
    tools: Sequence[Mapping[str, Any]] = ()
    max_tokens: int | None = None
    temperature: float = 0
    seed: int | None = None


def read_request(messages: Sequence[Mapping[str, Any]], params: Mapping[str, Any]) -> ChatRequest:
    given = {key: value for key, value in params.items() if value is not None}
    faults = [
        f"The local model does not support {key}={value!r}; "
        "it takes temperature, seed and max_tokens."
        for key, value in given.items()
        if key not in _SUPPORTED_PARAMS and value != _NEUTRAL_VALUES.get(key)
    ]
    limit = given.get("max_completion_tokens", given.get("max_tokens"))
    if limit is not None and (type(limit) is not int or limit < 1):
        faults.append(f"max_tokens must be a whole number above 0, not {limit!r}.")
    temperature = given.get("temperature", 0)
    if type(temperature) not in (int, float) or not 0 <= temperature <= 2:
        faults.append(f"temperature must be a number from 0 to 2, not {temperature!r}.")
    seed = given.get("seed")
    if seed is not None and type(seed) is not int:
        faults.append(f"seed must be a whole number, not {seed!r}.")
    if faults:
        raise BadRequestError(" ".join(faults))
    return ChatRequest(messages, given.get("tools", ()), limit, temperature, seed)
