"""Real models that need no key, served inside this process as `local/NAME`."""

from whichtool.backends.local.provider import LocalProvider

plugin = LocalProvider()

__all__ = ["plugin"]
