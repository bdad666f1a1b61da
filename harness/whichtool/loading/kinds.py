"""Telling tool, suite and eval files apart, even when a key is misspelt."""

from difflib import get_close_matches
from typing import Literal

from whichtool.sources.skills import is_skills
from whichtool.usercode.live import is_live
from whichtool.util.document import Document, read_document


def file_kind(doc: Document) -> Literal["tools", "suite", "eval"]:
    if not isinstance(doc.data, dict):
        return "tools"
    cases = doc.data.get("cases")
    if "suites" not in doc.data and isinstance(cases, list) and dict in map(type, cases):
        return "suite"  # an eval file's `cases` are ids
    keys = [key.lower() for key in doc.data]
    if get_close_matches("suites", keys, cutoff=0.8):
        return "eval"
    if get_close_matches("cases", keys, cutoff=0.8) or isinstance(doc.data.get("tools"), str):
        return "suite"
    return "eval" if "models" in keys or "variants" in keys else "tools"


def is_tool_source(source: str) -> bool:
    return is_live(source) or is_skills(source) or file_kind(read_document(source)) == "tools"
