"""`show_estimate`, for the features that do not import it from `plan` yet."""

from whichtool.command.plan import show_estimate

__all__ = ["show_estimate"]
