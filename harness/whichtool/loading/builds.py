"""Building each side of an experiment with its `setup` command, once for a whichtool command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whichtool.loading.git import checked_out, resolve_commit
from whichtool.types.files import EvalFile
from whichtool.types.settings import Model, Options
from whichtool.types.setup import SetupCommand
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.setup import run_setup
from whichtool.util.errors import InputError
from whichtool.util.scope import command_scope, current_scope


def setup_of(spec: EvalFile, file: Path, options: Options) -> SetupCommand | None:
    if not spec.setup:
        return None
    models = (model for model in (*spec.models, *options.models) if isinstance(model, Model))
    variables = (options.api_key_env, *(model.api_key_env for model in models))
    return SetupCommand(
        command=spec.setup,
        folder=file.parent.resolve(),
        python=options.python,
        key_variables=frozenset(filter(None, variables)),
        progress=options.progress,
    )


def build_working_tree(spec: EvalFile, file: Path, options: Options) -> None:
    if setup := setup_of(spec, file, options):
        with command_scope() as scope:
            if (key := ("setup", setup.command, setup.folder)) not in scope.values:
                run_setup(setup)
                scope.values[key] = True


@contextmanager
def built_commit(tree: Path, ref: str, setup: SetupCommand | None) -> Iterator[Checkout]:
    """A copy of the commit, in which `setup` has run."""
    if setup and not setup.folder.is_relative_to(tree):
        raise InputError(
            f"git:{ref} cannot run `setup` in a copy of {tree}, because the eval file is outside "
            "that repository. Move the eval file into the repository."
        )
    scope = current_scope()
    if not (setup and scope):
        with checked_out(tree, ref, setup) as checkout:
            yield checkout
        return
    key = ("setup", tree, resolve_commit(tree, ref), setup.command, setup.folder)
    if key not in scope.values:
        scope.values[key] = scope.cleanup.enter_context(checked_out(tree, ref, setup))
    yield scope.values[key]
