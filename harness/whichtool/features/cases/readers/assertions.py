"""promptfoo's assertions about tool calls, as an expectation. No code in them is run."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from whichtool.features.cases.readers.found import Unusable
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
    """Those that are checked by their tool, wherever they stand."""
    placed: dict[int, Json] = field(default_factory=dict)
    """Those that are checked as `output[N]`, which may not name their tool."""
    order: list[str] = field(default_factory=list)
    no_call: bool = False
    settings: Json = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    """How the last assertion, or the answer, differs from what was made of it."""

    def answer(self) -> Json:
        if self.no_call and (self.calls or self.placed):
            raise Unusable("its assertions want both a call and no call.")
        calls = self._in_place()
        if not self.no_call and not (calls and all("tool" in call for call in calls)):
            raise Unusable("no assertion says which tool to call. Add its case to the suite.")
        names = (call["tool"] for call in calls)
        if not all(name in names for name in self.order):  # each search goes on from the last
            raise Unusable("its assertions disagree about the order of the calls.")
        has_places = len(calls) > 1 and self.placed
        if len(self.order) > 1 or (has_places and len(calls) - len(self.placed) <= 1):
            self.settings["ordered"] = True
            if 1 < len(self.order) < len(calls):
                self.losses.append("calls outside the sequence get a fixed place too")
        elif has_places:
            self.losses.append("a call's place is dropped, as the others may come in any order")
        return self.settings | {"expect": calls}

    def _in_place(self) -> list[Json]:
        """Calls that are checked by their tool join a place that names it, or take a free one."""
        placed, rest = dict(self.placed), []
        unjoined = sorted(placed)
        for call in self.calls:
            index = next((n for n in unjoined if placed[n].get("tool") == call["tool"]), None)
            if index is None:
                rest.append(call)
            else:
                unjoined.remove(index)
                placed[index] = self._joined(call, placed[index])
        is_certain = len(rest) <= 1 or len(self.order) == len(self.calls)
        calls = []
        for index in range(max(placed, default=-1) + 1):
            call = placed.get(index, {})
            if "tool" not in call and rest:
                if call and not is_certain:
                    self.losses.append(f"no assertion says whose arguments `output[{index}]` has")
                    del self.placed[index]
                call = self._joined(rest.pop(0), call if is_certain else {})
            calls.append(call)
        return calls + rest

    def _joined(self, call: Json, placed: Json) -> Json:
        one, other = call.get("args", {}), placed.get("args", {})
        if clash := _clash(one, other):
            self.losses.append(f"two check `{clash}`, and only the one on `output` is kept")
        return call | ({"args": one | other} if other else {})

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
        if (call := next((each for each in self.calls if each["tool"] == name), None)) is None:
            self.calls.append(call := {"tool": name})
        return call

    def _sequence(self, names: list[str]) -> None:
        if self.order:
            raise Unusable("an earlier assertion already gives a sequence")
        self.order, known = names, {call["tool"]: call for call in self.calls}
        self.calls = [known.pop(name, {"tool": name}) for name in names] + list(known.values())
        if len(names) > 1:
            self.losses.append("the calls are expected in one reply. For turns, write `steps`")

    def _args_match(self, value: Json) -> None:
        args = value.get("args", value.get("arguments"))
        if not isinstance(args, dict) or not isinstance(value.get("name"), str):
            raise Unusable("it needs a tool's `name`, and a mapping for `args`")
        _add_args(self._call(value["name"]), args)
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
            if (earlier := self._at(found).setdefault("tool", str(value))) != str(value):
                raise Unusable(f"an earlier assertion expects `{earlier}` there")
        elif found := _ARGUMENT.fullmatch(part):
            matcher = _matcher(kind, value)
            _add_args(self._at(found), {found["key"]: matcher})
        elif (found := _ARGUMENTS.fullmatch(part)) and kind == "equals" and mapping(value):
            _add_args(self._at(found), value)
            self.settings["extra_args"] = "forbid"
        else:
            raise Unusable(_UNKNOWN)

    def _at(self, found: re.Match[str]) -> Json:
        return self.placed.setdefault(int(found["index"] or 0), {})


def _clash(one: Json, other: Json) -> str | None:
    return next((key for key in other if one.get(key, other[key]) != other[key]), None)


def _add_args(call: Json, args: Json) -> None:
    if clash := _clash(call.get("args", {}), args):
        raise Unusable(f"an earlier assertion already checks `{clash}`")
    call["args"] = call.get("args", {}) | args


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
