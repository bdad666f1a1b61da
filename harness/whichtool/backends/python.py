"""Asking the user's function. A process in which a call has hung is replaced by a fresh one."""

import asyncio
import json
import subprocess
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from whichtool.backends.base import Backend, Outgoing, Profile
from whichtool.backends.failures import Failures
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.usercode.live import place_and_name
from whichtool.usercode.process import MAX_IMPORT_SECONDS, start
from whichtool.util.errors import InputError, SetupError
from whichtool.util.text import literal
from whichtool.util.threads import in_thread
from whichtool.wire.conversation import Turn, question_at, read_conversation
from whichtool.wire.errors import ProviderError
from whichtool.wire.messages import ARGUMENT_KEYS
from whichtool.wire.recorded import UnknownForm, read_recorded
from whichtool.wire.tools import compact
from whichtool.wire.untyped import mapping


class PythonBackend(Backend):
    remote = False
    cacheable = False

    def __init__(self, model: Model) -> None:
        self.model = model
        self._quote = Failures(model).quote
        self._workers: list[_Worker] = []
        self._starting = asyncio.Lock()

    def profile(self) -> Profile:
        place = place_and_name(self.model.model)[0]
        if not place or (place.endswith(".py") and not Path(place).expanduser().is_file()):
            fault = f"there is no file {place}" if place else "no function is named"
            raise InputError(f"{self.model.label}: {fault}. Write python:FILE.py:FUNCTION.")
        notes = [
            ("dropped_param", f'a function gets only messages and tools, so not "{name}".')
            for name in self.model.params
        ]
        return Profile(provider="python", params={}, notes=notes)

    def open(self, profile: Profile, timeout: float) -> None:
        self.timeout = timeout
        self._start()

    def _start(self) -> None:
        self._workers.append(worker := _Worker(self.model.model, self.timeout / 2))
        worker.wait_until_loaded()

    async def take_turn(self) -> None:
        async with self._starting:
            if self._workers[-1].retired:
                await in_thread(self._start)

    async def send(self, outgoing: Outgoing, profile: Profile) -> Reply:
        fields = f'"messages":{compact(outgoing.messages)},"tools":{outgoing.tools or "[]"}'
        answer = await self._workers[-1].ask(fields)
        if "error" in answer:
            raise ProviderError(f"the function {self._quote(answer['error'])}")
        try:
            return _read(answer["result"], outgoing.messages)
        except UnknownForm as error:
            returned = self._quote(literal(answer["result"], 5000))
            raise ProviderError(
                f"the function returned {returned}, which is unreadable: {error}"
            ) from None

    async def close(self) -> None:
        for worker in self._workers:
            await in_thread(worker.stop)


def _read(result: object, asked: Sequence[Json]) -> Reply:
    """Of a conversation, the first reply that follows what was asked."""
    if isinstance(result, str):
        return read_recorded({"text": result})
    fields = mapping(result)
    listed = result if fields.keys() & {"tool_calls", "choices"} else fields.get("messages", result)
    if not isinstance(listed, list):
        return read_recorded(fields)
    if all(_is_call(mapping(each)) for each in listed):
        return read_recorded({"tool_calls": listed})
    return _first_new(read_conversation(listed).turns, read_conversation(asked).turns)


def _first_new(turns: list[Turn], asked: list[Turn]) -> Reply:
    """`turns` may repeat all, some or none of what was asked, and add user messages anywhere."""
    *earlier, question = (turn.user for turn in asked if not turn.reply)
    given = [*takewhile(lambda turn: turn.reply, reversed(asked))][::-1]
    start = question_at(turns, question, earlier)
    is_found = start is not None
    if start is None:
        users = [number for number, turn in enumerate(turns) if not turn.reply]
        if not users or users[0] > 0:
            start = 0
        elif [turns[number].user for number in users[:-1]] in ([], earlier):
            start = users[-1]  # the question in other words
        else:
            raise UnknownForm("no user message holds the question. Return only the new messages.")
    replies = [turn for turn in turns[start:] if turn.reply]
    head = replies[: len(given)]
    if list(map(_tools, head)) == list(map(_tools, given)):
        same_results = [turn.results for turn in head] == [turn.results for turn in given]
        if same_results or (is_found and len(replies) > len(given)):
            del replies[: len(given)]
    if not (replies and replies[0].reply):
        raise UnknownForm("it has no message of the model after the user's.")
    return replies[0].reply


def _tools(turn: Turn) -> list[str | None]:
    return [call.name for call in turn.reply.calls] if turn.reply else []


def _is_call(item: Json) -> bool:
    return "role" not in item and bool(item.keys() & {"function", *ARGUMENT_KEYS})


class _Worker:
    def __init__(self, source: str, patience: float) -> None:
        self.retired = False
        self._process = start("whichtool.usercode.model_worker", source, str(patience))
        self._ids = count()
        self._loaded: Future[Json] = Future()
        self._waiting: dict[int, Future[Json]] = {}
        self._writing = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def wait_until_loaded(self) -> None:
        try:
            error = self._loaded.result(MAX_IMPORT_SECONDS).get("error")
        except TimeoutError:
            error = f"it did not load within {MAX_IMPORT_SECONDS:g} s."
        if error:
            self.stop()
            raise SetupError(error)

    async def ask(self, fields: str) -> Json:
        number = next(self._ids)
        answer = self._waiting[number] = Future()
        try:
            await in_thread(lambda: self._write(f'{{"id":{number},{fields}}}\n'))
            return await asyncio.wrap_future(answer)
        except asyncio.CancelledError:
            self.retired = True
            raise
        except (OSError, ValueError):
            raise ProviderError("the function's process has ended", "transient") from None
        finally:
            del self._waiting[number]
            if self.retired and not self._waiting:
                self._process.kill()

    def _write(self, line: str) -> None:
        assert self._process.stdin
        with self._writing:
            self._process.stdin.write(line.encode())
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for answer in map(json.loads, (line for line in lines if line.endswith(b"\n"))):
                if "id" not in answer:
                    self._loaded.set_result(answer)
                elif answer.get("blocks"):
                    self._give_up("was held up by a call that blocks the event loop", answer["id"])
                elif waiting := self._waiting.get(answer["id"]):
                    with suppress(InvalidStateError):
                        waiting.set_result(answer)
        ended = f"ended its process with the exit code {self._process.wait()}"
        with suppress(InvalidStateError):
            self._loaded.set_result({"error": f"its module {ended}."})
        self._give_up(ended)

    def _give_up(self, why: str, culprit: int | None = None) -> None:
        """The calls that may only have been caught up in another's fault are made again."""
        self.retired = True
        waiting = dict(self._waiting)
        error = ProviderError(f"the function {why}", "transient" if len(waiting) > 1 else "request")
        for number, answer in waiting.items():
            if number != culprit:
                with suppress(InvalidStateError):
                    answer.set_exception(error)

    def stop(self) -> None:
        """It ends when its input does, which lets the user's code finish its logs."""
        assert self._process.stdin
        self.retired = True
        with suppress(OSError, subprocess.TimeoutExpired):
            if self._writing.acquire(blocking=False):
                self._process.stdin.close()
                self._process.wait(2)
        self._process.kill()
        self._process.wait()
