"""Each skill's missed and false triggers, and the skills that were loaded in its place."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from whichtool.report.page_data import PageData
from whichtool.types.experiment import Experiment
from whichtool.types.score import Result


@dataclass
class SkillTriggers:
    """Counts of trials. Those that ended in a provider error are left out."""

    name: str
    expected: int = 0
    missed: int = 0
    called_wrongly: int = 0
    """The misses in which the model chose it, but called it as a tool or while it was hidden."""
    forbidden: int = 0
    false_triggers: int = 0
    taken_by: Counter[str] = field(default_factory=Counter)
    """What was called in its place, in the trials that missed it."""
    took: int = 0
    """The trials that loaded it by mistake, although their case does not forbid it."""

    @property
    def mistakes(self) -> int:
        return self.missed + self.false_triggers + self.took


@dataclass(frozen=True)
class SkillTable:
    variant: str
    model: str
    with_mistakes: list[SkillTriggers]
    """The skill with the most mistakes comes first."""
    without_mistakes: list[SkillTriggers]
    errors: int
    hides_skills: bool
    """Whether the variant shows only what a ranking or a search returns."""


def skills_section(page: PageData) -> list[SkillTable]:
    """A table for each variant and model, or none if no case is about a skill."""
    tables = []
    for cell, results in page.grid.results.items():
        own = (_as_in_its_run(page, result) for result in results)
        arm = page.grid.arms[cell]
        if skills := skill_triggers(arm.run.experiment, own):
            worst_first = sorted(skills, key=lambda skill: (-skill.mistakes, skill.name))
            tables.append(
                SkillTable(
                    cell.variant,
                    cell.model,
                    [skill for skill in worst_first if skill.mistakes],
                    [skill for skill in worst_first if not skill.mistakes],
                    sum(result.score is None for result in results),
                    any(arm.view(key).hides_tools for key in arm.results),
                )
            )
    return tables


def _as_in_its_run(page: PageData, result: Result) -> Result:
    """A diff renames the variants, and any case whose id differs between the runs."""
    _, key = page.grid.source(result.trial.key)
    return replace(result, trial=replace(result.trial, **key._asdict()))


def skill_triggers(experiment: Experiment, results: Iterable[Result]) -> list[SkillTriggers]:
    """The counts of every skill that a scored trial expects, forbids or wrongly loads."""
    names = (
        view.written_name(tool.name)
        for view in experiment.views
        for tool in view.tools
        if tool.is_skill
    )
    skills = {name: SkillTriggers(name) for name in names}
    for result in results if skills else ():
        if (score := result.score) is None:
            continue
        case = experiment.cases[result.trial.case]
        answer = case.expect[score.answer]
        # The pairs leave out the steps of a conversation that the trial did not reach.
        expected = {answer[pair.expected].tool for pair in score.pairs if pair.expected is not None}
        loaded = {call.name for call in score.calls if call.offered}
        view = experiment.view_for(result.trial.key)
        called = loaded | {view.written_name(c.name) for c in score.calls if not c.offered}
        missed, unexpected = (expected - loaded) & skills.keys(), sorted(loaded - expected)
        for name in expected & skills.keys():
            skills[name].expected += 1
        for name in missed:
            skills[name].missed += 1
            skills[name].called_wrongly += name in called
            skills[name].taken_by.update(unexpected)
        for name in (skills.keys() & case.forbid) - expected:
            skills[name].forbidden += 1
            skills[name].false_triggers += name in called
        for name in (skills.keys() & unexpected) - {*case.forbid}:
            skills[name].took += 1
    return [skill for skill in skills.values() if skill.expected or skill.forbidden or skill.took]
