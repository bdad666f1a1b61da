"""promptfoo's assertions about tool calls, as an expectation. No code in them is run."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from whichtool.importers.cases.found import Unusable
from whichtool.types.base import Json
from whichtool.wire.untyped import mapping, parse_json, sequence

# whichtool checks every call against its schema anyway.
_IMPLIED = re.compile(r"is-valid-(openai-)?(tools|function)-call|is-json")
_CALL = r"output(?:\.tool_calls)?(?:\[(?P<index>\d{1,2})\])?(?:\.function)?"
_NAME = re.compile(rf"{_CALL}\.name")
_ARGUMENT = re.compile(rf"(?:JSON\.parse\()?{_CALL}\.(?:arguments|input|args)\)?\.(?P<key>\w+)")
_ARGUMENTS = re.compile(rf"JSON\.parse\({_CALL}\.arguments\)")
_STRING = r"'[^'\\]*'|\"[^\"\\]*\""
_EQUALS = re.compile(rf"(?P<left>\S+?)\s*===?\s*(?P<value>{_STRING}|-?[\d.]+|true|false)")
_INCLUDES = re.compile(rf"(?P<left>\S+?)\.includes\((?P<value>{_STRING})\)")
_UNKNOWN = "it is not a check of a tool's name or arguments that whichtool can read"


@dataclass
class Expectation:
    tools: Collection[str]
    calls: list[Json] = field(default_factory=list)
    no_call: bool = False
    settings: Json = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    """How the last assertion differs from what was made of it."""

    def answer(self) -> Json:
        if not self.no_call and not (self.calls and all("tool" in call for call in self.calls)):
            raise Unusable("no assertion says which tool to call. Add its case to the suite.")
        if self.no_call and self.calls:
            raise Unusable("its assertions want both a call and no call.")
        return self.settings | {"expect": self.calls}

    def add(self, kind: str, value: Any, transform: str, threshold: Any) -> None:
        """Raises `Unusable` for an assertion that cannot be carried over."""
        if _IMPLIED.fullmatch(kind) and value is None:
            return
        if transform:
            self._on_part(kind, value, transform)
        elif kind == "finish-reason" and value in ("stop", "tool_calls"):
            self.no_call |= value == "stop"
        elif kind == "javascript":
            self._script(str(value))
        elif kind in ("tool-call-f1", "trajectory:tool-used"):
            for name in _names(value):
                self._call(name)
            if isinstance(threshold, int | float) and threshold < 1:
                self.losses.append("its threshold is dropped, so every tool is required")
        elif kind == "not-trajectory:tool-used":
            self.settings.setdefault("forbid", []).extend(_names(value))
        elif kind == "trajectory:tool-sequence":
            self._sequence(_names(mapping(value).get("steps", value)))
        elif kind == "trajectory:tool-args-match":
            self._args_match(mapping(value))
        elif kind in ("contains", "icontains") and str(value) in self.tools:
            self._call(value)
            self._doubt_word(value)
        elif kind in ("not-contains", "not-icontains") and str(value) in self.tools:
            self.settings.setdefault("forbid", []).append(value)
            self._doubt_word(value)
        else:
            raise Unusable(_UNKNOWN)

    def _doubt_word(self, name: str) -> None:
        if name.isalpha() and name.islower():
            self.losses.append(f"`{name}` is read as the tool, and not as a word of the reply")

    def _call(self, name: str) -> Json:
        known = (call for call in self.calls if call.get("tool") == name)
        if (call := next(known, None)) is None:
            call = next((call for call in self.calls if "tool" not in call), None)
        if call is None:
            self.calls.append(call := {})
        call["tool"] = name
        return call

    def _sequence(self, names: list[str]) -> None:
        known = {call.get("tool"): call for call in self.calls}
        self.calls = [known.pop(name, {"tool": name}) for name in names] + list(known.values())
        if len(names) > 1:
            self.settings["ordered"] = True
            self.losses.append("the calls are expected in one reply. For turns, write `steps`")

    def _args_match(self, value: Json) -> None:
        args = value.get("args", value.get("arguments"))
        if not isinstance(args, dict) or not isinstance(value.get("name"), str):
            raise Unusable("it needs a tool's `name`, and a mapping for `args`")
        known = self._call(value["name"]).setdefault("args", {})
        if clash := next((key for key in args if known.get(key, args[key]) != args[key]), None):
            raise Unusable(f"an earlier assertion already checks `{clash}`")
        known.update(args)
        if value.get("mode") == "exact":
            self.settings["extra_args"] = "forbid"
        elif any(isinstance(each, dict) for each in args.values()):
            self.losses.append("an object inside `args` must match whole")
        if others := sorted(value.keys() - {"name", "args", "arguments", "mode"}):
            self.losses.append(f"`{others[0]}` is dropped")

    def _script(self, code: str) -> None:
        checks = []
        for clause in code.strip().removeprefix("return ").rstrip("; ").split("&&"):
            found = _EQUALS.fullmatch(clause.strip()) or _INCLUDES.fullmatch(clause.strip())
            if not found or not (
                _NAME.fullmatch(left := _bare(found["left"])) or _ARGUMENT.fullmatch(left)
            ):
                raise Unusable(_UNKNOWN)
            text = found["value"]
            value = text[1:-1] if text[0] in "'\"" else parse_json(text)
            checks.append(("equals" if found.re is _EQUALS else "contains", value, left))
        for check in checks:
            self._on_part(*check)

    def _on_part(self, kind: str, value: Any, part: str) -> None:
        part = _bare(part)
        if (found := _NAME.fullmatch(part)) and kind == "equals":
            self._at(found)["tool"] = str(value)
        elif found := _ARGUMENT.fullmatch(part):
            matcher = _matcher(kind, value)
            args = self._at(found).setdefault("args", {})
            if found["key"] in args:
                raise Unusable(f"an earlier assertion already checks `{found['key']}`")
            args[found["key"]] = matcher
        elif (found := _ARGUMENTS.fullmatch(part)) and kind == "equals" and mapping(value):
            self._at(found)["args"] = value
            self.settings["extra_args"] = "forbid"
        else:
            raise Unusable(_UNKNOWN)

    def _at(self, found: re.Match[str]) -> Json:
        index = int(found["index"] or 0)
        self.calls += [{} for _ in range(index + 1 - len(self.calls))]
        return self.calls[index]


def _bare(code: str) -> str:
    return code.strip().rstrip(";").replace("?.[", "[").replace("?.", ".")


def _names(value: Any) -> list[str]:
    entries: list[Any] = value.split(",") if isinstance(value, str) else sequence(value) or [value]
    names = [each.get("name") if mapping(each).keys() == {"name"} else each for each in entries]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise Unusable("only plain names of tools are read, without patterns or counts")
    return [name.strip() for name in names]


def _matcher(kind: str, value: Any) -> Any:
    patterns = {
        "icontains": f"(?i).*{re.escape(str(value))}.*",
        "starts-with": f"{re.escape(str(value))}.*",
        "regex": f".*(?:{value}).*",
    }
    if kind in patterns:
        return {"$regex": patterns[kind]}
    if kind in ("contains", "contains-all"):
        return {"$contains": value}
    if kind != "equals":
        raise Unusable("whichtool has no such matcher")
    return value
