"""`whichtool diff`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from whichtool.cli.flags import Switch


def command(
    run_a: Path,
    run_b: Path | None = None,
    /,
    *,
    variant: Annotated[str | None, Parameter(name=["--variant", "-v"])] = None,
    before: str | None = None,
    after: str | None = None,
    model: Annotated[str | None, Parameter(name=["--model", "-m"])] = None,
    before_model: str | None = None,
    after_model: str | None = None,
    margin: float | None = None,
    fail_on_harm: Switch = False,
    out: Path | None = None,
    markdown: Path | None = None,
    json: Switch = False,
) -> int:
    """Compare two stored runs.

    Parameters
    ----------
    run_a
        The folder of the run before.
    run_b
        The folder of the run after. Leave it out to compare within RUN_A.
    variant
        The variant to take from both runs.
    before
        The variant to take from RUN_A.
    after
        The variant to take from RUN_B.
    model
        The model to take from both runs.
    before_model
        The model to take from RUN_A.
    after_model
        The model to take from RUN_B.
    margin
        A loss in percentage points. Exit with 1 unless it is ruled out.
    fail_on_harm
        Exit with 1 if any one tool clearly got worse or is gone, whatever the verdict.
    out
        An empty folder for the results; by default a new one under reports/.
    markdown
        Also write a summary for a pull request to this file.
    json
        Print the results as JSON.
    """
    from whichtool.api.comparing import diff
    from whichtool.cli.verdicts import finish

    compared = diff(
        run_a,
        run_b,
        before=before or variant,
        after=after or variant,
        before_model=before_model or model,
        after_model=after_model or model,
        out=out,
        markdown=markdown,
        margin=margin,
        fail_on_harm=fail_on_harm,
    )
    return finish(compared, json)
