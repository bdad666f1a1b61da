"""The settings of a `git:REF` side: the eval file as it was at that commit.

Options from the command line apply to both sides. A setting that the commit cannot supply is an
error, because today's value in its place would hide the change that is being judged. The exception
is an eval file that is newer than the commit: it has no earlier settings to differ from.
"""

from dataclasses import dataclass, field
from pathlib import Path

from whichtool.loading.builds import built_commit, setup_of
from whichtool.loading.git import (
    parse_at_commit,
    read_at_commit,
    resolve_commit,
    text_at_commit,
    working_tree_root,
)
from whichtool.loading.tools import Reader
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.sources.skills import is_inside, read_skills
from whichtool.types.files import EvalFile
from whichtool.types.settings import Model, Options
from whichtool.types.setup import SetupCommand
from whichtool.types.tool import ToolListing
from whichtool.usercode.client import place_and_name
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text, resolve_from

_TOOL_KEYS = ("tools", "only", "exclude", "distractors")


@dataclass(frozen=True)
class EvalOrigin:
    """Today's eval file, and the options that the caller gave on top of it."""

    path: Path
    spec: EvalFile
    given: Options


@dataclass(frozen=True)
class CommitSettings:
    ref: str
    options: Options
    tools_base: Path = field(default_factory=Path)
    pool_base: Path = field(default_factory=Path)
    variants: dict[str, str] = field(default_factory=dict)
    python_models: dict[str, str] = field(default_factory=dict)
    setup: SetupCommand | None = None
    warnings: tuple[Problem, ...] = ()
    keeps_suites: bool = False
    """Whether today's eval file has all the commit's suites, so that any other is really new."""

    @property
    def read(self) -> Reader:
        return Reader(self._document, self._skills)

    def _document(self, path: Path) -> Document:
        return parse_at_commit(self.ref, path, self._text(path))

    def _skills(self, folder: Path) -> ToolListing:
        real, ref = folder.resolve(), self.ref
        if (tree := working_tree_root(filter(Path.is_dir, [real, *real.parents]))) is None:
            raise InputError(
                f"git:{ref} reads the skills from a commit, but {folder} is not in a git "
                "repository. Move the folder into your repository, or run `git init`. Then commit "
                "it."
            )
        with built_commit(tree, ref, self.setup) as checkout:
            copy = checkout.copy / real.relative_to(tree)
            # In the copy, a folder that git ignores is a link to today's.
            if not (copy.is_dir() and is_inside(copy, checkout.copy)):
                raise InputError(f"{folder} does not exist at {ref}. Name a commit that has it.")
            return read_skills(copy, lambda path: f"{folder / path.relative_to(copy)}@{ref}")

    def _text(self, path: Path) -> str | None:
        """`setup` may generate a tool file or a prompt, so files are read after it has run."""
        tree = self.setup and working_tree_root([self.setup.folder])
        if not (tree and path.resolve().is_relative_to(tree)):
            return text_at_commit(self.ref, path)
        with built_commit(tree, self.ref, self.setup) as checkout:
            file = checkout.copy / path.resolve().relative_to(tree)
            return read_text(file) if file.is_file() else None

    def has_file(self, path: Path) -> bool:
        return self._text(path) is not None

    def read_text(self, path: Path) -> str:
        if (text := self._text(path)) is None:
            raise InputError(
                f"{path.name} does not exist at {self.ref}, and a `git:` variant reads every file "
                "from its commit. Name a commit that has it."
            )
        return text


def is_in_commit(ref: str, path: Path) -> bool:
    """A suite or an eval file may be kept outside the repository that holds the tools."""
    return bool(working_tree_root([path.parent])) and text_at_commit(ref, path) is not None


def split_ref(variant: str, folder: Path) -> tuple[str, str]:
    """Split `git:REF+STEPS` into the ref and the steps. A ref may hold a `+`, as `c++` does."""
    parts = variant.strip().removeprefix("git:").split("+")
    counts = range(len(parts), 1, -1)
    count = next((n for n in counts if resolve_commit(folder, "+".join(parts[:n]).strip())), 1)
    return "+".join(parts[:count]).strip(), "+".join(parts[count:] or ["original"])


def settings_at(ref: str, options: Options, origin: EvalOrigin | None) -> CommitSettings:
    if origin is None:
        return CommitSettings(ref, options)
    spec, given, folder = _eval_file_at(ref, origin), origin.given, origin.path.parent
    changes = {key: getattr(given, key) or getattr(spec, key) for key in _TOOL_KEYS}
    changes["seed"] = spec.seed if given.seed is None else given.seed
    models = (with_resolved_path(model, folder) for model in spec.models)
    return CommitSettings(
        ref,
        options.model_copy(update=changes),
        tools_base=Path() if given.tools else folder,
        pool_base=Path() if given.distractors else folder,
        variants=spec.variants,
        python_models={m.label: m.model for m in models if m.model.startswith("python:")},
        setup=_setup_at(spec, origin, options),
        keeps_suites=set(spec.suites) <= set(origin.spec.suites),
        warnings=_new_eval_file_warnings(ref, origin),
    )


def _new_eval_file_warnings(ref: str, origin: EvalOrigin) -> tuple[Problem, ...]:
    filters = ("only", "exclude", "distractors")
    keys = [f"`{k}`" for k in filters if getattr(origin.spec, k) and not getattr(origin.given, k)]
    if not keys or is_in_commit(ref, origin.path):
        return ()
    message = f"does not exist at {ref}, so both sides use today's {' and '.join(keys)}."
    return (Problem(message, str(origin.path)),)


def _setup_at(spec: EvalFile, origin: EvalOrigin, options: Options) -> SetupCommand | None:
    """The commit's own command, from which the keys of today's models are kept too.

    If it has none and names the same tools as today, they need today's build there as well.
    """
    command = spec.setup or (origin.spec.setup if spec.tools == origin.spec.tools else None)
    models = [*spec.models, *origin.spec.models]
    both = spec.model_copy(update={"setup": command, "models": models})
    return setup_of(both, origin.path, options)


def _eval_file_at(ref: str, origin: EvalOrigin) -> EvalFile:
    """An eval file that is newer than the commit selects the tools on both sides."""
    if not is_in_commit(ref, origin.path):
        return origin.spec.model_copy(update={"variants": {}})
    return parse_eval(read_at_commit(ref, origin.path))


def parse_eval(doc: Document) -> EvalFile:
    diagnostics = Diagnostics()
    spec = parse_model(EvalFile, file_body(diagnostics.add(doc), "suites"), doc, [], diagnostics)
    diagnostics.raise_errors()
    assert spec is not None
    return spec


def with_resolved_path(model: Model, base: Path) -> Model:
    """The file of a `python:FILE.py:NAME` model is relative to the eval file that names it."""
    file, name = place_and_name(model.model)
    if not (model.model.startswith("python:") and file.endswith(".py")):
        return model
    resolved = f"python:{resolve_from(base, file)}:{name}"
    return model.model_copy(update={"model": resolved, "name": model.label})
