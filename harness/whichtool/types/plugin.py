"""What a model that runs inside this process offers, through a `whichtool.providers` entry point.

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
        """Everything of the plugin's own that can change a reply. `SetupError` if unknown."""

    def prepare(self, name: str) -> None:
        """Make the model ready, however long that takes. `SetupError` if it cannot be.

        It is called again whenever another of the plugin's models has been used since.
        """

    def handler(self) -> Any:
        """The `litellm.CustomLLM` that serves the prefix."""
