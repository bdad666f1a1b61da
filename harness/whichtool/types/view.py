"""What one variant shows a model."""

from whichtool.types.tool import View

__all__ = ["View"]
