"""A real model that needs no key, served inside this process as `local/smollm2-1.7b`."""

from whichtool.backends.local.provider import LocalProvider

plugin = LocalProvider()

__all__ = ["plugin"]
