"""Serving the local models through litellm's interface for custom providers."""

import asyncio
from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING, Any

from litellm.llms.custom_llm import CustomLLM, CustomLLMError
from litellm.types.utils import ModelResponse

from whichtool.backends.local.request import BadRequestError, ChatRequest, read_request
from whichtool.util.errors import SetupError

if TYPE_CHECKING:
    from whichtool.backends.local.chat import Answer


class Handler(CustomLLM):
    def __init__(self, answer: Callable[[str, ChatRequest, Event], "Answer"]) -> None:
        super().__init__()
        self._answer = answer

    async def acompletion(self, *_: Any, **arguments: Any) -> ModelResponse:
        stop = Event()

        def work() -> "Answer":
            request = read_request(arguments["messages"], arguments["optional_params"])
            return self._answer(arguments["model"], request, stop)

        try:
            answer = await asyncio.to_thread(work)
        except (BadRequestError, SetupError) as error:
            raise CustomLLMError(400, str(error)) from error
        finally:
            stop.set()  # cancelling the task does not reach its thread
        # Ids are unique within a conversation but not random, so later steps hit the reply cache.
        turn = len(arguments["messages"])
        calls = [
            {
                "id": f"call_{turn}_{index}",
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for index, call in enumerate(answer.calls)
        ]
        message = {"role": "assistant", "content": answer.text or None, "tool_calls": calls or None}
        return ModelResponse(
            model=answer.version,
            choices=[{"index": 0, "message": message, "finish_reason": answer.finish_reason}],
            usage={
                "prompt_tokens": answer.prompt_tokens,
                "completion_tokens": answer.completion_tokens,
                "total_tokens": answer.prompt_tokens + answer.completion_tokens,
            },
        )
