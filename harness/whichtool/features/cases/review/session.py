"""Applies review decisions to a run's suite files, as those files are today.

Every edit is verified: the new text is loaded, and it is saved only if it means exactly what was
decided.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from whichtool.engine.results import recording_check, score_trials
from whichtool.features.cases.review.changes import (
    CaseEdit,
    EditRefused,
    answers_at,
    change_for,
    write_change,
)
from whichtool.features.cases.review.items import Decision, ModelAnswer, ReviewItem, review_items
from whichtool.loading.stored_suites import find_suite_file, load_current_suite
from whichtool.schemas.validate import violations
from whichtool.types.run import Run
from whichtool.types.suite import UNREVIEWED, Case, Suite
from whichtool.util.editing import EditableFile, Editor
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import relative_path
from whichtool.util.text import listed

_EDITED = "it was edited since the run. Run the suite again"
_SHARED_TEXT = (
    "it shares text with other values through a YAML anchor or merge, so they would change too. "
    "Edit it by hand"
)


@dataclass
class _LoadedSuite:
    source: EditableFile
    suite: Suite

    @cached_property
    def positions(self) -> dict[str, int]:
        return {case.id: index for index, case in enumerate(self.suite.cases)}


class ReviewSession:
    """A run, together with the current contents of its suite files."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._stored = {suite.name: suite for suite in run.experiment.suites}
        self._loaded: dict[str, _LoadedSuite] = {}

    def items(self) -> list[ReviewItem]:
        """Return the cases to review, with those that cannot be changed last.

        A case that passed, and that was reviewed after the run, is not among them.
        """
        items, errors = [], {}
        for item in review_items(self.run):
            if item.suite not in errors:
                errors[item.suite] = self._load_error(item.suite)
            if error := errors[item.suite]:
                item = replace(item, obstacle=error)
            else:
                item = self._current_item(item, self._loaded[item.suite])
            if item.unreviewed or not all(answer.passed for answer in item.answers):
                items.append(item)
        return sorted(items, key=lambda item: bool(item.obstacle))

    def refresh(self, item: ReviewItem) -> ReviewItem:
        """Return the item with its current line, which moves when the cases above it are edited."""
        return self._current_item(item, self._load(item.suite))

    def _load_error(self, suite: str) -> str | None:
        try:
            self._load(suite)
        except InputError as error:
            return str(error.problems[0]).rstrip(".")
        return None

    def _current_item(self, item: ReviewItem, file: _LoadedSuite) -> ReviewItem:
        """Update the item from the file, and mark it if its case was edited after the run."""
        item = replace(item, file=str(file.source.path))
        if item.case.id not in file.positions:
            return replace(item, line=None, obstacle=_EDITED)
        case = file.suite.cases[file.positions[item.case.id]]
        prompts = {version.system if version.own_system else None for version in (case, item.case)}
        is_unchanged = case.fingerprint() == item.case.fingerprint() and len(prompts) == 1
        return replace(
            item,
            line=case.line,
            unreviewed=UNREVIEWED in case.tags,
            obstacle=None if is_unchanged else _EDITED,
        )

    def _load(self, name: str) -> _LoadedSuite:
        """Read the suite's file, and parse it again only if it has changed."""
        stored, cached = self._stored[name], self._loaded.get(name)
        path = cached.source.path if cached else find_suite_file(stored, self.run.path)
        source = EditableFile.read(path)
        if not cached or cached.source != source:
            self._loaded[name] = _LoadedSuite(source, load_current_suite(stored, source.text, path))
        return self._loaded[name]

    def apply(self, decisions: Sequence[Decision]) -> None:
        """Apply all of the decisions, or none of them if any is refused."""
        drafts = []
        problems: list[Problem] = []
        for name in dict.fromkeys(decision.item.suite for decision in decisions):
            file = self._load(name)
            suite_decisions = [decision for decision in decisions if decision.item.suite == name]
            try:
                drafts.append((name, file, *self._draft(file, suite_decisions)))
            except EditRefused:
                problems += filter(
                    None, (self._refusal(file, decision) for decision in suite_decisions)
                )
                problems = problems or [Problem(f"{_SHARED_TEXT}.", str(file.source.path))]
        if problems:
            raise InputError(*problems)
        for name, file, text, suite in drafts:
            if text != file.source.text:
                self._loaded[name] = _LoadedSuite(file.source.save(text), suite)

    def _refusal(self, file: _LoadedSuite, decision: Decision) -> Problem | None:
        """Try one decision alone, to find out whether it is the one that is refused."""
        try:
            self._draft(file, [decision])
        except EditRefused as reason:
            item = self._current_item(decision.item, file)
            return Problem(f"{item.id} was not changed: {reason}.", item.file, item.line)
        return None

    def _draft(self, file: _LoadedSuite, decisions: Sequence[Decision]) -> tuple[str, Suite]:
        """Return the file's text with the decisions applied, and the suite that it loads as."""
        name = decisions[0].item.suite
        text, changes = self._edit(file, decisions)
        try:
            suite = load_current_suite(self._stored[name], text, file.source.path)
        except InputError as error:
            cause = error.problems[0].message.rstrip(".")
            raise EditRefused(f"the suite would not load ({cause}). Edit it by hand") from None
        if not _has_only_changes(file.suite, suite, changes):
            raise EditRefused(_SHARED_TEXT)
        for decision in decisions:
            if decision.answer:
                case = suite.cases[file.positions[decision.item.case.id]]
                self._check_passes(name, case, decision.answer)
        return text, suite

    def _edit(
        self, file: _LoadedSuite, decisions: Sequence[Decision]
    ) -> tuple[str, dict[int, CaseEdit]]:
        """Return the edited text, and each change under the position of its case."""
        editor, changes = Editor(file.source.text), {}
        cases_member = (editor.root.members or {}).get("cases")
        case_spans = cases_member[1].items if cases_member else None
        for decision in decisions:
            if reason := self._current_item(decision.item, file).obstacle:
                raise EditRefused(reason)
            if not case_spans:
                raise EditRefused(_SHARED_TEXT)
            position = file.positions[decision.item.case.id]
            case = file.suite.cases[position]
            changes[position] = self._change(decision, case, file.suite)
            write_change(editor, case_spans[position], case, changes[position])
        return editor.result(), changes

    def _change(self, decision: Decision, case: Case, suite: Suite) -> CaseEdit:
        schemas = {tool.name: tool.parameters for tool in suite.tools_for(case)}
        if (answer := decision.answer) is None:
            return change_for(decision, case, None, schemas)
        if answer.obstacle:
            raise EditRefused(answer.obstacle)
        for call in answer.calls:
            if call.name not in schemas or violations(schemas[call.name], call.arguments or {}):
                raise EditRefused(_tool_mismatch_reason(call.name, case, suite))
        score = next(score_trials(self.run.experiment, answer.trials[:1])).score
        # The user's checks are not run. Each repeats its result from the run, or else fails.
        without_checks = self.run.experiment.model_copy(update={"check": lambda name, value: False})
        check = recording_check(without_checks, dict(answer.trials[0].checks))
        return change_for(decision, case.model_copy(update={"check": check}), score, schemas)

    def _check_passes(self, name: str, case: Case, answer: ModelAnswer) -> None:
        """Refuse the edit unless the accepted answer now passes, or gets to a later step."""
        experiment, trial = self.run.experiment, answer.trials[0]
        suite = self._stored[name].model_copy(update={"cases": (case,)})
        score = next(score_trials(experiment.replace(suites=[suite]), [trial])).score
        if not score or not (score.passed or (score.failed_step or 0) > (answer.step or 0) > 0):
            raise EditRefused("the answer would still fail. Edit the case by hand")


def _tool_mismatch_reason(tool: str, case: Case, suite: Suite) -> str:
    """Explain why a call that was valid in the run does not fit the suite's own tools."""
    files = [
        Path(source) for source in suite.tool_sources if source != suite.path and case.tools is None
    ]
    where = listed(str(relative_path(file)) for file in files) if files else "the suite itself"
    is_copy = len(files) == 1 and files[0].suffix in (".yaml", ".yml")
    command = f" with `whichtool import SOURCE --out {where} --force`" if is_copy else ""
    return (
        f"the call to {tool} fits the tools that the run used, but not those in {where}, with "
        "which the suite must load. If the tools have changed since, run again. If those are an "
        f"old copy, refresh it{command}"
    )


def _has_only_changes(before: Suite, after: Suite, changes: dict[int, CaseEdit]) -> bool:
    """Whether the suites differ by exactly these changes."""
    if after.tools != before.tools or len(after.cases) != len(before.cases):
        return False
    pairs = enumerate(zip(before.cases, after.cases, strict=True))
    return all(_is_as_decided(old, new, changes.get(position)) for position, (old, new) in pairs)


def _is_as_decided(before: Case, after: Case, change: CaseEdit | None) -> bool:
    if change is None:
        return before.model_copy(update={"line": after.line}) == after
    steps = tuple(
        step.model_copy(update={"expect": change.new}) if index == change.step else step
        for index, step in enumerate(before.steps)
    )
    # `forbid` may change too, because a suite's `forbid` excludes the tools that a case expects.
    derived = {"line": after.line, "expect": after.expect, "forbid": after.forbid}
    wanted = before.model_copy(update=derived | {"tags": change.tags, "steps": steps})
    return wanted == after and answers_at(after, change.step) == change.new
