"""The three API functions, for the package's exports."""

from whichtool.features.authoring.blame.api import blame
from whichtool.features.authoring.generate.api import generate
from whichtool.features.authoring.improve.api import improve

__all__ = ["blame", "generate", "improve"]
