"""The interface of an in-process model, registered as a `whichtool.providers` entry point.

The entry point's name is the model's prefix. Loading it must not import litellm, because a
fully cached run never does.
"""

from typing import Any, Protocol


class ProviderPlugin(Protocol):
    concurrency: int
    """The most requests that are worth having in flight."""
    timeout: float
    """Seconds that one request may take."""

    def fingerprint(self, name: str) -> str:
        """Identifies the plugin state that affects replies. Raises `SetupError` if unknown."""

    def prepare(self, name: str) -> None:
        """Make the model ready, however long that takes. Raises `SetupError` on failure.

        It is called again whenever another of the plugin's models has been used since.
        """

    def handler(self) -> Any:
        """The `litellm.CustomLLM` that serves the prefix."""
