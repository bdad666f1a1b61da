"""Converts promptfoo's assertions about tool calls to an expectation. No code in them is run."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.types.base import Json
from whichtool.wire.untyped import as_dict, as_list, parse_json

# These assertions add nothing, because whichtool validates every call against its schema.
_IMPLIED = re.compile(r"is-valid-(openai-)?(tools|function)-call|is-json")
_CALL = r"output(?:\.tool_calls)?(?:\[(?P<index>\d{1,2})\])?(?:\.function)?"
_NAME = re.compile(rf"{_CALL}\.name")
_ARGUMENT = re.compile(rf"(?:JSON\.parse\()?{_CALL}\.(?:arguments|input|args)\)?\.(?P<key>\w+)")
_ARGUMENTS = re.compile(rf"JSON\.parse\({_CALL}\.arguments\)")
_STRING = r"'[^'\\]*'|\"[^\"\\]*\""
_EQUALS = re.compile(rf"(?P<left>\S+?)\s*===?\s*(?P<value>{_STRING}|-?[\d.]+|true|false)")
_INCLUDES = re.compile(rf"(?P<left>\S+?)\.includes\((?P<value>{_STRING})\)")
_UNSUPPORTED = "it is not a check of a tool's name or arguments that whichtool can read"


@dataclass
class ExpectationBuilder:
    """Collects the assertions of one test with `add`. `answer` then gives the case's keys."""

    tools: Collection[str]
    calls: list[Json] = field(default_factory=list)
    """The calls that assertions identify by their tool, at any position."""
    indexed: dict[int, Json] = field(default_factory=dict)
    """The calls that assertions identify as `output[N]`. They may not name their tool."""
    order: list[str] = field(default_factory=list)
    no_call: bool = False
    settings: Json = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    """Notes on what the conversion changed. The caller reports them and empties the list."""

    def answer(self) -> Json:
        if self.no_call and (self.calls or self.indexed):
            raise UnusableEntry("its assertions require both a call and no call.")
        calls = self._merged_calls()
        if not self.no_call and not (calls and all("tool" in call for call in calls)):
            raise UnusableEntry(
                "no assertion says which tool to call. Add this case to the suite by hand."
            )
        names = (call["tool"] for call in calls)
        # `names` is an iterator, so each search continues where the previous one ended.
        if not all(name in names for name in self.order):
            raise UnusableEntry("its assertions disagree about the order of the calls.")
        has_indexes = len(calls) > 1 and self.indexed
        if len(self.order) > 1 or (has_indexes and len(calls) - len(self.indexed) <= 1):
            self.settings["ordered"] = True
            if 1 < len(self.order) < len(calls):
                self.losses.append("calls outside the sequence are also given a fixed position")
        elif has_indexes:
            self.losses.append(
                "a call's position is ignored, because the other calls may come in any order"
            )
        return self.settings | {"expect": calls}

    def _merged_calls(self) -> list[Json]:
        """Merge `calls` and `indexed` into one list.

        A call that is identified by its tool takes an index that names the same tool, or else a
        free one.
        """
        indexed, rest = dict(self.indexed), []
        unmatched = sorted(indexed)
        for call in self.calls:
            index = next(
                (slot for slot in unmatched if indexed[slot].get("tool") == call["tool"]), None
            )
            if index is None:
                rest.append(call)
            else:
                unmatched.remove(index)
                indexed[index] = self._merge_args(call, indexed[index])
        is_certain = len(rest) <= 1 or len(self.order) == len(self.calls)
        calls = []
        for index in range(max(indexed, default=-1) + 1):
            call = indexed.get(index, {})
            if "tool" not in call and rest:
                if call and not is_certain:
                    self.losses.append(f"no assertion says which tool `output[{index}]` calls")
                    del self.indexed[index]
                call = self._merge_args(rest.pop(0), call if is_certain else {})
            calls.append(call)
        return calls + rest

    def _merge_args(self, call: Json, indexed: Json) -> Json:
        own_args, indexed_args = call.get("args", {}), indexed.get("args", {})
        if conflict := _conflicting_key(own_args, indexed_args):
            self.losses.append(
                f"two assertions check `{conflict}`, and only the one on `output` is kept"
            )
        return call | ({"args": own_args | indexed_args} if indexed_args else {})

    def add(self, kind: str, value: Any, transform: str, threshold: Any) -> None:
        """Add one assertion. Raises `UnusableEntry` if it cannot be carried over."""
        if _IMPLIED.fullmatch(kind) and value is None:
            return
        if transform:
            self._add_on_expression(kind, value, transform)
            return
        match kind:
            case "finish-reason" if value in ("stop", "tool_calls"):
                self.no_call |= value == "stop"
            case "javascript":
                self._add_script(str(value))
            case "tool-call-f1" | "trajectory:tool-used":
                self._require_tools(_tool_names(value), threshold)
            case "not-trajectory:tool-used":
                self.settings.setdefault("forbid", []).extend(_tool_names(value))
            case "trajectory:tool-sequence":
                self._add_sequence(_tool_names(as_dict(value).get("steps", value)))
            case "trajectory:tool-args-match":
                self._add_args_match(as_dict(value))
            case "contains" | "icontains" if str(value) in self.tools:
                self._call_to(value)
                self._note_if_plain_word(value)
            case "not-contains" | "not-icontains" if str(value) in self.tools:
                self.settings.setdefault("forbid", []).append(value)
                self._note_if_plain_word(value)
            case _:
                raise UnusableEntry(_UNSUPPORTED)

    def _require_tools(self, names: list[str], threshold: Any) -> None:
        for name in names:
            self._call_to(name)
        if isinstance(threshold, int | float) and threshold < 1:
            self.losses.append("its threshold is dropped, so every tool is required")

    def _note_if_plain_word(self, name: str) -> None:
        if name.isalpha() and name.islower():
            self.losses.append(f"`{name}` is read as the tool, and not as a word of the reply")

    def _call_to(self, name: str) -> Json:
        """Return the expected call to this tool, adding one if there is none yet."""
        for call in self.calls:
            if call["tool"] == name:
                return call
        self.calls.append({"tool": name})
        return self.calls[-1]

    def _add_sequence(self, names: list[str]) -> None:
        if self.order:
            raise UnusableEntry("an earlier assertion already gives a sequence")
        self.order, known = names, {call["tool"]: call for call in self.calls}
        self.calls = [known.pop(name, {"tool": name}) for name in names] + list(known.values())
        if len(names) > 1:
            self.losses.append(
                "the calls are expected in one reply. If they take several turns, write `steps` "
                "in the case"
            )

    def _add_args_match(self, value: Json) -> None:
        args = value.get("args", value.get("arguments"))
        if not isinstance(args, dict) or not isinstance(value.get("name"), str):
            raise UnusableEntry("it needs a tool's `name`, and a mapping for `args`")
        _add_args(self._call_to(value["name"]), args)
        if value.get("mode") == "exact":
            self.settings["extra_args"] = "forbid"
        elif any(isinstance(argument, dict) for argument in args.values()):
            self.losses.append("an object inside `args` must match in full")
        if others := sorted(value.keys() - {"name", "args", "arguments", "mode"}):
            self.losses.append(f"`{others[0]}` is dropped")

    def _add_script(self, code: str) -> None:
        """Add a script that is only comparisons of names and arguments, joined by `&&`."""
        checks = []
        for clause in code.strip().removeprefix("return ").rstrip("; ").split("&&"):
            found = _EQUALS.fullmatch(clause.strip()) or _INCLUDES.fullmatch(clause.strip())
            if not found or not (
                _NAME.fullmatch(left := _normalize_code(found["left"])) or _ARGUMENT.fullmatch(left)
            ):
                raise UnusableEntry(_UNSUPPORTED)
            text = found["value"]
            value = text[1:-1] if text[0] in "'\"" else parse_json(text)
            checks.append(("equals" if found.re is _EQUALS else "contains", value, left))
        for check in checks:
            self._add_on_expression(*check)

    def _add_on_expression(self, kind: str, value: Any, expression: str) -> None:
        """Add an assertion on a part of the output, such as `output[0].function.name`."""
        expression = _normalize_code(expression)
        if (found := _NAME.fullmatch(expression)) and kind == "equals":
            if (earlier := self._call_at(found).setdefault("tool", str(value))) != str(value):
                raise UnusableEntry(f"an earlier assertion expects `{earlier}` there")
        elif found := _ARGUMENT.fullmatch(expression):
            matcher = _matcher(kind, value)
            _add_args(self._call_at(found), {found["key"]: matcher})
        elif (found := _ARGUMENTS.fullmatch(expression)) and kind == "equals" and as_dict(value):
            _add_args(self._call_at(found), value)
            self.settings["extra_args"] = "forbid"
        else:
            raise UnusableEntry(_UNSUPPORTED)

    def _call_at(self, found: re.Match[str]) -> Json:
        return self.indexed.setdefault(int(found["index"] or 0), {})


def _conflicting_key(args: Json, new_args: Json) -> str | None:
    return next((key for key in new_args if args.get(key, new_args[key]) != new_args[key]), None)


def _add_args(call: Json, args: Json) -> None:
    if conflict := _conflicting_key(call.get("args", {}), args):
        raise UnusableEntry(f"an earlier assertion already checks `{conflict}`")
    call["args"] = call.get("args", {}) | args


def _normalize_code(code: str) -> str:
    return code.strip().rstrip(";").replace("?.[", "[").replace("?.", ".")


def _tool_names(value: Any) -> list[str]:
    entries: list[Any] = value.split(",") if isinstance(value, str) else as_list(value) or [value]
    names = [entry.get("name") if as_dict(entry).keys() == {"name"} else entry for entry in entries]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise UnusableEntry("only exact tool names are supported, without patterns or counts")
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
        raise UnusableEntry("whichtool has no such matcher")
    return value
