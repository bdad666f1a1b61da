"""Calling a `python:` model: each call in its own thread, and async ones on one event loop."""

import asyncio
import dataclasses
import datetime
import inspect
import re
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence, Set
from enum import Enum
from pathlib import Path
from typing import Any

from .errors import UserCodeError
from .frameworks import class_names
from .importing import ImportTarget, load_object

# In order: Pydantic AI's result, the Agents SDK's result and item, and any pydantic model.
_EXPORT_METHODS = ("all_messages", "to_input_list", "to_input_item", "model_dump")


class ModelRunner:
    def __init__(self, respond: Callable[..., None]) -> None:
        self._respond = respond
        self._request_ids: dict[object, int] = {}
        """The request that each running asyncio task serves."""

    def load(self, target: ImportTarget, max_blocking_seconds: float) -> None:
        self._function = load_object(target)
        try:
            inspect.signature(self._function).bind([], [])
        except TypeError:
            raise UserCodeError("it is not a function that takes (messages, tools).") from None
        self._loop = asyncio.new_event_loop()
        _start_thread(self._loop.run_forever)
        _start_thread(self._report_blocking, max_blocking_seconds)

    def start_call(self, request_id: int, messages: list[Any], tools: list[Any]) -> None:
        _start_thread(self._call, request_id, messages, tools)

    def _call(self, request_id: int, messages: list[Any], tools: list[Any]) -> None:
        try:
            result = self._function(messages, tools)
        except BaseException as error:
            self._send_exception(request_id, error)
            return
        if inspect.isawaitable(result):
            asyncio.run_coroutine_threadsafe(self._await(request_id, result), self._loop)
        else:
            self._send_result(request_id, result)

    async def _await(self, request_id: int, pending: Awaitable[Any]) -> None:
        self._request_ids[asyncio.current_task()] = request_id
        try:
            result = await pending
        except BaseException as error:
            self._send_exception(request_id, error)
        else:
            self._send_result(request_id, result)
        del self._request_ids[asyncio.current_task()]

    def _send_result(self, request_id: int, result: Any) -> None:
        try:
            data = to_json_data(result)
            # The `str` of an unknown object must not be taken for the text of a reply.
            if isinstance(data, str) and not isinstance(result, str):
                raise TypeError(f"a {type(result).__name__}")
        except Exception as error:
            message = f"returned a value that is not JSON data: {error}"
            self._respond(request_id, error=UserCodeError(message))
        else:
            self._respond(request_id, result=data)

    def _send_exception(self, request_id: int, error: BaseException) -> None:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).name}:{frame.lineno}"
        message = f"raised {type(error).__name__} at {location}: {error}"
        self._respond(request_id, error=UserCodeError(message))

    def _report_blocking(self, max_seconds: float) -> None:
        """Tell the parent which call blocks the event loop, so that it can retry the others."""
        while True:
            responded = threading.Event()
            self._loop.call_soon_threadsafe(responded.set)
            if not responded.wait(max_seconds):
                task = asyncio.current_task(self._loop)
                self._respond(self._request_ids.get(task), blocking=True)
                responded.wait()
            time.sleep(max_seconds / 10)


def _start_thread(function: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def to_json_data(value: Any) -> Any:
    """Convert a framework's messages to JSON data, without importing that framework."""
    if isinstance(value, Enum):
        return to_json_data(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        return {str(key): to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    for name in _EXPORT_METHODS:
        if callable(export := getattr(value, name, None)):
            return to_json_data(export())
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: to_json_data(getattr(value, name)) for name in names}
    if "pydantic.BaseModel" in class_names(type(value)):  # version 1
        return to_json_data(value.dict())
    if isinstance(value, Mapping):
        return to_json_data(dict(value))
    if isinstance(value, Sequence | Set | Iterator):
        return to_json_data(list(value))
    if isinstance(value, datetime.date | datetime.time):
        return re.sub(r"\+00:00$", "Z", value.isoformat())
    return str(value)
