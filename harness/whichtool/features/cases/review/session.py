"""A run beside its suite files as they are today.

No edit is trusted: the new text is loaded, and saved only if it means exactly what was decided.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from whichtool.engine.results import recording, score_trials
from whichtool.features.cases.review.changes import (
    Change,
    Refusal,
    answers_at,
    change_for,
    write_change,
)
from whichtool.features.cases.review.selection import doubts_in
from whichtool.features.cases.review.types import Answer, Decision, ReviewItem
from whichtool.loading.suites import suite_from
from whichtool.schemas.validate import violations
from whichtool.types.run import Run
from whichtool.types.suite import UNREVIEWED, Case, Suite
from whichtool.types.tool import Toolset
from whichtool.util.document import parse_document
from whichtool.util.editing import Editor, Opened
from whichtool.util.errors import InputError, Problem
from whichtool.util.paths import relative
from whichtool.util.reading import read_text
from whichtool.util.text import listed

EDITED = "it was edited since the run. Run the suite again"
_SHARED = (
    "an anchor or a merge ties its text to other values, which would change too. Edit it by hand"
)


@dataclass
class _File:
    opened: Opened
    suite: Suite

    @cached_property
    def positions(self) -> dict[str, int]:
        return {case.id: index for index, case in enumerate(self.suite.cases)}


class ReviewSession:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._stored = {suite.name: suite for suite in run.experiment.suites}
        self._files: dict[str, _File] = {}

    def doubts(self) -> list[ReviewItem]:
        """Without those that passed and were reviewed since the run."""
        found, unreadable = [], {}
        for doubt in doubts_in(self.run):
            if doubt.suite not in unreadable:
                unreadable[doubt.suite] = self._why_unreadable(doubt.suite)
            why = unreadable[doubt.suite]
            doubt = (
                replace(doubt, obstacle=why)
                if why
                else self._today(doubt, self._files[doubt.suite])
            )
            if doubt.unreviewed or not all(answer.passed for answer in doubt.answers):
                found.append(doubt)
        return sorted(found, key=lambda doubt: bool(doubt.obstacle))

    def refreshed(self, doubt: ReviewItem) -> ReviewItem:
        """Its line moves as the cases above it grow."""
        return self._today(doubt, self._file(doubt.suite))

    def ids_today(self, suite: str) -> set[str]:
        """Empty if the suite's file cannot be found or read."""
        return set() if self._why_unreadable(suite) else set(self._files[suite].positions)

    def _why_unreadable(self, suite: str) -> str | None:
        try:
            self._file(suite)
        except InputError as error:
            return str(error.problems[0]).rstrip(".")
        return None

    def _today(self, doubt: ReviewItem, file: _File) -> ReviewItem:
        doubt = replace(doubt, file=str(file.opened.path))
        if doubt.case.id not in file.positions:
            return replace(doubt, line=None, obstacle=EDITED)
        case = file.suite.cases[file.positions[doubt.case.id]]
        prompts = {each.system if each.own_system else None for each in (case, doubt.case)}
        same = case.fingerprint() == doubt.case.fingerprint() and len(prompts) == 1
        return replace(
            doubt,
            line=case.line,
            unreviewed=UNREVIEWED in case.tags,
            obstacle=None if same else EDITED,
        )

    def _file(self, name: str) -> _File:
        known = self._files.get(name)
        opened = Opened.at(known.opened.path if known else self._place(name))
        if not known or known.opened != opened:
            self._files[name] = _File(opened, self._load(name, opened.text, opened.path))
        return self._files[name]

    def _place(self, name: str) -> Path:
        """The run has the path as it was typed, most likely in a folder above its own."""
        if (given := self._stored[name].path) is None:
            raise InputError("the run does not say which file the case is from. Run a suite file.")
        typed = Path(given)
        folders = self.run.path.resolve().parents if self.run.path else ()
        for path in (folder / typed for folder in folders):
            if not path.is_file():
                continue
            if typed.is_file() and path.samefile(typed):
                break
            if not (typed.is_file() and self._is_other_suite(name, path)):
                return relative(path)
        return typed

    def _is_other_suite(self, name: str, path: Path) -> bool:
        try:
            cases = self._load(name, read_text(path), path).cases
        except InputError:  # it may be the right one, with a slip in it
            return False
        return {case.id for case in cases}.isdisjoint(c.id for c in self._stored[name].cases)

    def _load(self, name: str, text: str, path: Path) -> Suite:
        doc = parse_document(text, str(path))
        try:
            return suite_from(doc)
        except InputError:  # the run may have had its tools from --tools or an eval file
            return suite_from(doc, Toolset(self._stored[name].tools, {}, {}))

    def apply(self, decisions: Sequence[Decision]) -> None:
        """All of them, or none if any is refused."""
        drafts = []
        problems: list[Problem] = []
        for name in dict.fromkeys(decision.doubt.suite for decision in decisions):
            file, own = self._file(name), [d for d in decisions if d.doubt.suite == name]
            try:
                drafts.append((name, file, *self._draft(file, own)))
            except Refusal:
                problems += filter(None, (self._refusal(file, decision) for decision in own))
                problems = problems or [Problem(f"{_SHARED}.", str(file.opened.path))]
        if problems:
            raise InputError(*problems)
        for name, file, text, suite in drafts:
            if text != file.opened.text:
                self._files[name] = _File(file.opened.save(text), suite)

    def _refusal(self, file: _File, decision: Decision) -> Problem | None:
        try:
            self._draft(file, [decision])
        except Refusal as why:
            doubt = self._today(decision.doubt, file)
            return Problem(f"{doubt.id} is not changed: {why}.", doubt.file, doubt.line)
        return None

    def _draft(self, file: _File, decisions: Sequence[Decision]) -> tuple[str, Suite]:
        editor, changes = Editor(file.opened.text), {}
        entries = (editor.root.members or {}).get("cases")
        for decision in decisions:
            if why := self._today(decision.doubt, file).obstacle:
                raise Refusal(why)
            if not entries or not entries[1].items:
                raise Refusal(_SHARED)
            position = file.positions[decision.doubt.case.id]
            case = file.suite.cases[position]
            changes[position] = self._change(decision, case, file.suite)
            write_change(editor, entries[1].items[position], case, changes[position])
        text = editor.result()
        try:
            suite = self._load(decisions[0].doubt.suite, text, file.opened.path)
        except InputError as error:
            cause = error.problems[0].message.rstrip(".")
            raise Refusal(f"the suite would not load ({cause}). Edit it by hand") from None
        pairs = enumerate(zip(file.suite.cases, suite.cases, strict=False))
        as_decided = all(_is_as_decided(*cases, changes.get(position)) for position, cases in pairs)
        if not as_decided or (suite.tools, len(suite.cases)) != (
            file.suite.tools,
            len(file.suite.cases),
        ):
            raise Refusal(_SHARED)
        for decision in decisions:
            if decision.answer:
                case = suite.cases[file.positions[decision.doubt.case.id]]
                self._check_passes(decision.doubt.suite, case, decision.answer)
        return text, suite

    def _change(self, decision: Decision, case: Case, suite: Suite) -> Change:
        schemas = {tool.name: tool.parameters for tool in suite.tools_for(case)}
        if (answer := decision.answer) is None:
            return change_for(decision, case, None, schemas)
        if answer.obstacle:
            raise Refusal(answer.obstacle)
        for call in answer.calls:
            if call.name not in schemas or violations(schemas[call.name], call.arguments or {}):
                raise Refusal(_other_tools(call.name, case, suite))
        score = next(score_trials(self.run.experiment, answer.trials[:1])).score
        # The user's checks are not run. They say what they said in the run, or else no.
        unasked = self.run.experiment.model_copy(update={"check": lambda name, value: False})
        check = recording(unasked, dict(answer.trials[0].checks))
        return change_for(decision, case.model_copy(update={"check": check}), score, schemas)

    def _check_passes(self, name: str, case: Case, answer: Answer) -> None:
        experiment, trial = self.run.experiment, answer.trials[0]
        suite = self._stored[name].model_copy(update={"cases": (case,)})
        score = next(score_trials(experiment.replace(suites=[suite]), [trial])).score
        if not score or not (score.passed or (score.failed_step or 0) > (answer.step or 0) > 0):
            raise Refusal("the answer would still fail. Edit the case by hand")


def _other_tools(tool: str, case: Case, suite: Suite) -> str:
    """Why a call that was valid in the run is refused: the suite must also load by itself."""
    files = [Path(each) for each in suite.tool_sources if each != suite.path and case.tools is None]
    where = listed(str(relative(file)) for file in files) if files else "the suite itself"
    is_copy = len(files) == 1 and files[0].suffix in (".yaml", ".yml")
    how = f" with `whichtool import SOURCE --out {where} --force`" if is_copy else ""
    return (
        f"the call to {tool} fits the tools that the run used, but not those in {where}, with "
        "which the suite must load. If the tools have changed since, run again. If those are an "
        f"old copy, refresh it{how}"
    )


def _is_as_decided(before: Case, after: Case, change: Change | None) -> bool:
    if change is None:
        return before.model_copy(update={"line": after.line}) == after
    steps = tuple(
        step.model_copy(update={"expect": change.new}) if index == change.step else step
        for index, step in enumerate(before.steps)
    )
    # A suite's `forbid` spares the tools that a case expects.
    follows = {"line": after.line, "expect": after.expect, "forbid": after.forbid}
    wanted = before.model_copy(update=follows | {"tags": change.tags, "steps": steps})
    return wanted == after and answers_at(after, change.step) == change.new
