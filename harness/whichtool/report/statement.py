"""One finding, as the page and the terminal show it."""

from dataclasses import dataclass
from typing import Literal

from whichtool.comparison.types import Verdict

Tone = Literal["good", "bad", "warn", "plain"]
TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}


@dataclass(frozen=True)
class Finding:
    claim: str
    evidence: str
    """In plain words."""
    href: str
    link_text: str
    tone: Tone = "plain"
    figure: str = ""
    unit: str = ""
    statistics: str = ""
    advice: str = ""
