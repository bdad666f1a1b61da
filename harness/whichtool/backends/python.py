"""The backend for `python:` models: a function of the user's, which runs in a worker process.

After a call has hung or ended the process, a new worker is started, and the calls that were
running beside it are retried.
"""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path

from whichtool.backends.base import Backend, OutgoingRequest, Profile
from whichtool.backends.failures import ErrorClassifier
from whichtool.loading.builds import built_commit
from whichtool.loading.git import text_at_commit, working_tree_root
from whichtool.types.base import Json
from whichtool.types.experiment import ModelAtCommit
from whichtool.types.settings import DEFAULT_OPTIONS, Model
from whichtool.types.trial import Reply
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.client import (
    MAX_IMPORT_SECONDS,
    WorkerClient,
    WorkerFailure,
    interpreter_for,
    parse_target,
    place_and_name,
    user_message,
)
from whichtool.usercode.live import code_folders
from whichtool.usercode.worker.errors import UserCodeError
from whichtool.util.errors import InputError, SetupError
from whichtool.util.text import literal
from whichtool.util.threads import in_thread
from whichtool.wire.conversation import ConversationTurn, find_question_turn, read_conversation
from whichtool.wire.errors import ProviderError
from whichtool.wire.messages import ARGUMENT_KEYS
from whichtool.wire.recorded import UnknownFormatError, read_recorded
from whichtool.wire.tools import compact_json
from whichtool.wire.untyped import as_dict

_GRACE_SECONDS = 2.0


class PythonBackend(Backend):
    remote = False
    cacheable = False

    def __init__(self, model: Model) -> None:
        self.model = model
        self._checkout: Checkout | None = None
        self._cleanup = ExitStack()
        self._quote = ErrorClassifier(model).quote
        self._workers: list[WorkerClient] = []
        self._starting = asyncio.Lock()

    def profile(self) -> Profile:
        place = place_and_name(self.model.model)[0]
        if not place or (place.endswith(".py") and not self._exists(Path(place).expanduser())):
            at = f" at {self.model.commit}" if isinstance(self.model, ModelAtCommit) else ""
            fault = f"there is no file {place}{at}" if place else "no function is named"
            raise InputError(f"{self.model.label}: {fault}. Write python:FILE.py:FUNCTION.")
        notes = [
            (
                "dropped_param",
                f'the parameter "{name}" is ignored, because a python: model receives only '
                "messages and tools.",
            )
            for name in self.model.params
        ]
        return Profile(provider="python", params={}, notes=notes)

    def _exists(self, file: Path) -> bool:
        if isinstance(self.model, ModelAtCommit):
            # `setup` may generate the file. If it does not, `open` says so.
            return bool(self.model.setup) or text_at_commit(self.model.commit, file) is not None
        return file.is_file()

    def open(self, profile: Profile, timeout: float) -> None:
        self.timeout = timeout
        with ExitStack() as cleanup:
            if isinstance(self.model, ModelAtCommit):
                ref = self.model.commit
                tree = working_tree_root(code_folders(self.model.model, Path(), DEFAULT_OPTIONS))
                if tree is None:
                    raise SetupError(
                        f"git:{ref} runs the model's function as it was at a commit, but its code "
                        "is not in a git repository. Run `git init` in the code's folder, and "
                        "commit the code."
                    )
                self._checkout = cleanup.enter_context(built_commit(tree, ref, self.model.setup))
            self._start_worker()
            self._cleanup = cleanup.pop_all()

    def _start_worker(self) -> None:
        python = interpreter_for(self.model.model, Path(), self.model.python)
        self._workers.append(worker := WorkerClient(python, self._checkout))
        try:
            target = parse_target(self.model.model, Path(), self._checkout)
            worker.call(
                "load_model", target, MAX_IMPORT_SECONDS, max_blocking_seconds=self.timeout / 2
            )
            return
        except UserCodeError as error:
            message = user_message(error)
        except WorkerFailure as failure:
            too_slow = f"it did not load within {MAX_IMPORT_SECONDS:g} s."
            message = too_slow if failure.timed_out else f"its module {failure.reason}."
        worker.stop(_GRACE_SECONDS)
        raise SetupError(message)

    async def before_attempt(self) -> None:
        async with self._starting:
            if self._workers[-1].retired:
                await in_thread(self._start_worker)

    async def send(self, outgoing: OutgoingRequest, profile: Profile) -> Reply:
        result = await self._call_function(outgoing)
        try:
            return _read_reply(result, outgoing.messages)
        except UnknownFormatError as error:
            returned = self._quote(literal(result, 5000))
            raise ProviderError(
                f"the function returned {returned}, which cannot be read as a reply: {error}"
            ) from None

    async def _call_function(self, outgoing: OutgoingRequest) -> object:
        params = (
            f'{{"messages":{compact_json(outgoing.messages)},"tools":{outgoing.tools or "[]"}}}'
        )
        try:
            return await self._workers[-1].call_async("call_model", params)
        except UserCodeError as error:
            raise ProviderError(f"the function {self._quote(error.message)}") from None
        except BrokenPipeError:
            raise ProviderError("the function's process has ended", "transient") from None
        except WorkerFailure as failure:
            # If another call may have caused the failure, this one is worth retrying.
            message = f"the function {failure.reason}"
            raise ProviderError(message, "transient" if failure.shared else "request") from None

    async def close(self) -> None:
        for worker in self._workers:
            await in_thread(partial(worker.stop, _GRACE_SECONDS))
        self._cleanup.close()


def _read_reply(result: object, sent: Sequence[Json]) -> Reply:
    """The function may return text, a message, a list of calls, or a whole conversation."""
    if isinstance(result, str):
        return read_recorded({"text": result})
    fields = as_dict(result)
    items = result if fields.keys() & {"tool_calls", "choices"} else fields.get("messages", result)
    if not isinstance(items, list):
        return read_recorded(fields)
    if all(_is_call(as_dict(item)) for item in items):
        return read_recorded({"tool_calls": items})
    return _first_new_reply(read_conversation(items).turns, read_conversation(sent).turns)


def _first_new_reply(returned: list[ConversationTurn], sent: list[ConversationTurn]) -> Reply:
    """`returned` may repeat all, some or none of `sent`, and add user messages anywhere."""
    *earlier, question = (turn.user for turn in sent if not turn.reply)
    question_index = find_question_turn(returned, question, earlier)
    start = _guess_start(returned, earlier) if question_index is None else question_index
    replies = [turn for turn in returned[start:] if turn.reply]

    # In a task of several steps we sent the earlier replies too. Skip them if they are repeated.
    sent_replies = [*takewhile(lambda turn: turn.reply, reversed(sent))][::-1]
    head = replies[: len(sent_replies)]
    if list(map(_called_tools, head)) == list(map(_called_tools, sent_replies)):
        same_results = [turn.results for turn in head] == [turn.results for turn in sent_replies]
        if same_results or (question_index is not None and len(replies) > len(sent_replies)):
            del replies[: len(sent_replies)]
    if not (replies and replies[0].reply):
        raise UnknownFormatError("it has no assistant message after the user's message.")
    return replies[0].reply


def _guess_start(returned: list[ConversationTurn], earlier: Sequence[object]) -> int:
    """Where the new turns start in a conversation that does not hold the question as we sent it."""
    user_indexes = [index for index, turn in enumerate(returned) if not turn.reply]
    if not user_indexes or user_indexes[0] > 0:
        return 0
    if [returned[index].user for index in user_indexes[:-1]] in ([], earlier):
        return user_indexes[-1]  # The function reworded the question.
    raise UnknownFormatError("no user message holds the question. Return only the new messages.")


def _called_tools(turn: ConversationTurn) -> list[str | None]:
    return [call.name for call in turn.reply.calls] if turn.reply else []


def _is_call(item: Json) -> bool:
    return "role" not in item and bool(item.keys() & {"function", *ARGUMENT_KEYS})
