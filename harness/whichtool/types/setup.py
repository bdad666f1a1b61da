"""The `setup` command of an eval file."""

from pathlib import Path

from whichtool.types.base import Frozen


class SetupCommand(Frozen):
    """A shell command that builds the project, with what is needed to run it."""

    command: str
    folder: Path
    """Where it starts in the working tree: the eval file's folder."""
    python: Path | str | None = None
    """The project's interpreter, if the user named one."""
    key_variables: frozenset[str] = frozenset()
    """The variables that `api_key_env` names, which the command must not see."""
    progress: bool = False
