"""Choosing a suite's held-out cases, and replacing them when they are used up."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from whichtool.comparison.held_out import can_show_better
from whichtool.comparison.split import split_cases
from whichtool.features.split.moving import CaseFile, MovedCase, held_out_text
from whichtool.loading.held_out import concealed_problems, held_out_path, read_held_out
from whichtool.loading.suites import cases_without_tools
from whichtool.loading.views import build_views
from whichtool.scoring.groups import case_groups
from whichtool.store.tries import tries_path
from whichtool.types.experiment import Experiment
from whichtool.types.files import CaseSettings
from whichtool.types.suite import Case, Suite
from whichtool.util.editing import EditableFile
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import atomic_replace, check_writable, relative_path
from whichtool.util.text import digest, listed, plural

__all__ = ["Split", "split"]

_MERGE_RULE = "*.tries.jsonl merge=union"


@dataclass(frozen=True)
class Split:
    """The result of `split`."""

    suite: str
    held_out: str
    files: tuple[str, ...]
    """The files to commit."""
    working_cases: int
    held_out_cases: int
    held_out_groups: int
    warnings: tuple[str, ...]


def split(
    suite: Path | str,
    held_out: Path | str,
    *,
    share: float = 0.5,
    seed: int = 0,
    renew: Path | str | None = None,
) -> Split:
    """Move `share` of each tool's cases from the suite into the file `held_out`.

    `renew` names a suite of new cases to hold out instead. The earlier held-out cases then go back
    into the suite, and the count of tries starts again. If anything fails, no file is changed.
    """
    if not 0 < share < 1:
        raise InputError(f"--share must be between 0 and 1, such as 0.5 for half, not {share:g}.")
    source, target = CaseFile.read(Path(suite)), Path(held_out)
    cases = cases_without_tools(source.doc)
    if renew is not None:
        return _renew(source, cases, target, CaseFile.read(Path(renew)))
    _check_first_split(source, target)
    groups = _groups(cases)
    working, held = split_cases(
        cases,
        {case.id: group for case, group in zip(cases, groups, strict=True)},
        share,
        seed,
        staying=[cases[index].id for index in source.anchor_holders()],
    )
    if not held:
        message = (
            "no case can be held out, because related cases stay together and a case that defines "
            "a YAML anchor for others stays in the suite. Add cases that are worded differently."
        )
        raise InputError(Problem(message, str(suite)))
    held_ids = {case.id for case in held}
    indexes = {index: case for index, case in enumerate(cases) if case.id in held_ids}
    name = relative_path(target, source.file.path.parent).as_posix()
    files = _save(source, source.text_without(indexes, name), target, source.cases(indexes))
    return _result(files, working, held, len({groups[index] for index in indexes}))


def _check_first_split(source: CaseFile, target: Path) -> None:
    suite = source.file.path
    if (current := held_out_path(source.doc)) is not None:
        message = (
            f"already has held-out cases, in {current}. To replace them with new cases, add "
            "--renew NEW.yaml."
        )
        raise InputError(Problem(message, str(suite)))
    if target.suffix.lower() == ".json" and suite.suffix.lower() != ".json":
        raise InputError(
            Problem(
                "is a JSON file name, but the cases are YAML. Give --held-out a name that ends in "
                ".yaml.",
                str(target),
            )
        )
    check_writable(target, overwrite=False)


def _renew(source: CaseFile, working: list[Case], target: Path, new: CaseFile) -> Split:
    current = read_held_out(source.doc)
    if current is None or current.set.path.resolve() != target.resolve():
        advice = (
            f"Use --held-out {current.set.path}."
            if current
            else "To split the suite for the first time, remove --renew."
        )
        raise InputError(Problem(f"has no held-out cases in {target}. {advice}", source.doc.file))
    try:
        seen = cases_without_tools(source.doc.with_items_of(current.doc, "cases"))
    except InputError as error:
        raise InputError(*concealed_problems(error.problems, str(target))) from None
    candidates = cases_without_tools(new.doc)
    _check_same_settings(source, new)
    fresh = _unrelated(seen, candidates)
    if not fresh:
        message = (
            "has no new case: each one is similar to, or in the same group as, a case that is "
            "already in use. Write cases that are worded differently."
        )
        raise InputError(Problem(message, new.doc.file))
    returned = CaseFile.read(target).cases(dict(enumerate(seen[len(working) :])))
    moved = new.with_ids(_free_ids(seen, candidates)).cases({i: candidates[i] for i in fresh})
    files = _save(source, source.text_with(returned), target, moved)
    held, notes = [candidates[index] for index in fresh], []
    if related := len(candidates) - len(fresh):
        notes.append(f"left out {plural(related, 'new case')} related to cases already in use.")
    return _result(files, seen, held, len(set(_groups(held))), notes)


def _check_same_settings(source: CaseFile, new: CaseFile) -> None:
    """Held-out cases take these keys from their suite, which must not change what they mean."""
    for key in CaseSettings.model_fields:
        if key in new.doc.data and new.doc.data[key] != source.doc.data.get(key):
            message = (
                f"`{key}` differs from that of {source.doc.file}. Make it equal, or remove it."
            )
            raise InputError(new.doc.problem([key], message))


def _groups(cases: Sequence[Case]) -> list[str]:
    """The name of each case's group. The cases may come from two files, and so repeat an id."""
    numbered = tuple(case.model_copy(update={"id": str(i)}) for i, case in enumerate(cases))
    suite, variants = Suite(name="", tools=(), cases=numbered), {"original": "original"}
    experiment = Experiment(
        name="", suites=(suite,), variants=variants, views=build_views(suite, variants), models=()
    )
    groups = case_groups(experiment)
    return [groups[key] for key in experiment.cases]


def _unrelated(seen: list[Case], candidates: list[Case]) -> list[int]:
    """The indexes of the candidates that share neither a `group` nor a wording with a seen case."""
    cases, related = [*seen, *candidates], set[int]()
    for version in (cases, [case.model_copy(update={"group": None}) for case in cases]):
        groups = _groups(version)
        seen_groups = set(groups[: len(seen)])
        related.update(i for i, group in enumerate(groups[len(seen) :]) if group in seen_groups)
    return [index for index in range(len(candidates)) if index not in related]


def _free_ids(seen: list[Case], candidates: list[Case]) -> dict[int, str]:
    """New ids for the candidates whose own is in use, since they will join the suite one day."""
    used = {case.id for case in seen}
    taken = used | {case.id for case in candidates}
    return {
        index: next(name for n in count(2) if (name := f"{case.id}-{n}") not in taken)
        for index, case in enumerate(candidates)
        if case.id in used
    }


def _save(source: CaseFile, text: str, target: Path, held: list[MovedCase]) -> list[Path]:
    """Save all the files, or else undo those already saved. Returns their paths."""
    suite, tries, attributes = (
        source.file.path,
        tries_path(target),
        target.parent / ".gitattributes",
    )
    held_text = held_out_text(held, digest([case.data for case in held])[:12], target)
    for path in (suite, target, tries, attributes):
        check_writable(path)
    with ExitStack() as undo:

        def save(path: Path, text: str) -> None:
            if path.exists():
                old = source.file if path == suite else EditableFile.read(path)
                undo.callback(old.save(text).save, old.text)
                return
            with atomic_replace(path) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
                shutil.copymode(suite, draft)
            undo.callback(path.unlink)

        if not tries.exists():
            save(tries, "")
        rules = EditableFile.read(attributes).text if attributes.exists() else ""
        if _MERGE_RULE not in rules:
            save(attributes, f"{rules.rstrip()}\n{_MERGE_RULE}\n".lstrip())
        # The file that gains the suite's cases goes first, so that even a crash loses none.
        texts = [(suite, text), (target, held_text)]
        for path, new_text in texts if target.exists() else reversed(texts):
            save(path, new_text)
        undo.pop_all()
    return [suite, target, tries, attributes]


def _result(
    files: list[Path], working: list[Case], held: list[Case], groups: int, notes: Sequence[str] = ()
) -> Split:
    warnings = list(notes)
    if not can_show_better(groups, 1):
        warnings.append(
            f"the held-out cases form only {plural(groups, 'independent group')}, but at least 6 "
            "are needed to show that an edit is better. Add more cases."
        )
    tested = {tool for case in held for tool in case.expected_tools()}
    if untested := sorted({tool for case in working for tool in case.expected_tools()} - tested):
        warnings.append(
            f"no held-out case expects {listed(untested, 5)}, so the held-out cases cannot show a "
            "gain there."
        )
    names = tuple(map(str, files))
    return Split(names[0], names[1], names, len(working), len(held), groups, tuple(warnings))
