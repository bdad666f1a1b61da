"""A run as the Python API returns it, with the exit code and the summary that the command gives."""

from dataclasses import dataclass
from typing import Self

from whichtool.output.figures import miss_text, rate_text
from whichtool.scoring.floors import exit_code, missed_floors
from whichtool.scoring.rates import by_cell, rate
from whichtool.types.run import Run
from whichtool.util.text import plural, printable


@dataclass(frozen=True, repr=False)
class RunResult(Run):
    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.manifest, run.results, run.path)

    @property
    def exit_code(self) -> int:
        """1 if a threshold was missed, 3 if provider errors left it incomplete, and otherwise 0."""
        return exit_code(self)

    @property
    def missed(self) -> tuple[str, ...]:
        """Each floor that was missed, and any forbidden calls under `fail_on_forbidden`."""
        return tuple(map(miss_text, missed_floors(self)))

    @property
    def summary(self) -> str:
        """A line for each pass rate, and for each reason why `exit_code` is not 0."""
        lines = [
            f"{cell.variant} on {cell.model}: passed {rate_text(rate(results))}"
            for cell, results in by_cell(self).items()
        ]
        lines += (f"Missed: {miss}" for miss in self.missed)
        if errors := [result.trial.error for result in self.results if result.trial.error]:
            count = plural(len(errors), "trial")
            lines.append(f"Incomplete: {count} ended in an error. The first: {errors[0]}")
        return printable("\n".join(lines))

    def __repr__(self) -> str:
        return f"RunResult(path={self.path!r}, exit_code={self.exit_code})"
