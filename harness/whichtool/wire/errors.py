"""The error that stands in for a reply. It is never scored and never cached."""

from typing import Literal

Kind = Literal["passing", "throttled", "silent", "unreachable", "request", "model", "budget"]
"""What an error says about trying again.

passing      a later attempt may succeed: HTTP 500, a dropped connection
throttled    the same, and fewer requests at once would help: HTTP 429
silent       the same, and nothing came before the timeout
unreachable  the same, and nothing was listening
request      this request will never succeed, others may: too long, a refused schema
model        no request to this model will succeed: a wrong key, an unknown name, no credit
budget       the run may not send it
"""


class ProviderError(Exception):
    """A request got no reply. The text says why, and holds no key."""

    def __init__(
        self, message: str, kind: Kind = "request", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind: Kind = kind
        self.retry_after = retry_after

    @property
    def retryable(self) -> bool:
        return self.kind in ("passing", "throttled", "silent", "unreachable")
