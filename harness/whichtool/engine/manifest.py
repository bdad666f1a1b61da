"""Describing a run: its manifest, the trials that it consists of, and how two runs differ."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from whichtool.loading.git import resolve_commit, working_tree_root
from whichtool.types.experiment import Experiment, ModelAtCommit
from whichtool.types.run import Manifest, Notice, unreviewed_notice
from whichtool.types.settings import DEFAULT_OPTIONS, Model
from whichtool.types.trial import TrialKey
from whichtool.usercode.code_digest import code_digest
from whichtool.usercode.live import code_folders
from whichtool.util.errors import InputError, SetupError
from whichtool.util.text import digest, literal, plural

Shard = tuple[int, int]
"""The I and N of `--shard I/N`."""

_SHOWN_BY_VARIANT = "the tools or the prompt that a variant shows"


def parse_shard(text: str | None, experiment: Experiment) -> Shard | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(
            f"--shard must be I/N, where I is between 1 and N, such as 2/4. It is {literal(text)}."
        )
    if int(match[2]) > len(experiment.cases):
        cases = plural(len(experiment.cases), "case")
        raise InputError(f"{cases} cannot be split into {match[2]} shards. Use fewer shards.")
    return int(match[1]), int(match[2])


def planned_trials(experiment: Experiment, shard: Shard | None = None) -> Iterator[TrialKey]:
    """The trials of a run. A shard gets whole cases, so that it can still compare variants."""
    part, parts = shard or (1, 1)
    cases = set(list(experiment.cases)[part - 1 :: parts])
    return (key for key in experiment.trial_keys() if key.case in cases)


def new_manifest(
    experiment: Experiment, recorded: bool = False, shard: Shard | None = None
) -> Manifest:
    libraries = {name: version(name) for name in ("whichtool", "litellm", "jsonschema-rs")}
    try:
        commit = resolve_commit(Path(experiment.suites[0].path or "suite").parent)
    except SetupError:
        commit = None
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        experiment=experiment,
        shard=shard,
        recorded=recorded,
        function_digests=function_digests(experiment),
        notices=tuple(design_notices(experiment)),
        libraries=libraries | {"python": python_version()},
        git_commit=commit,
    )


def function_digests(experiment: Experiment) -> dict[str, str]:
    """By label, a hash of the code of each `python:` model."""
    functions = (model for model in experiment.models if model.model.startswith("python:"))
    return {model.label: _function_digest(experiment, model) for model in functions}


def _function_digest(experiment: Experiment, model: Model) -> str:
    """Under a `git:REF` variant the code comes from a commit, and REF may move to another."""
    code = code_digest(model.model, Path(), model.python)
    sides = (experiment.model_for_variant(model.label, name) for name in experiment.variants)
    commits = [
        resolve_commit(tree, side.commit)
        for side in sides
        if isinstance(side, ModelAtCommit)
        if (tree := working_tree_root(code_folders(side.model, Path(), DEFAULT_OPTIONS)))
    ]
    return digest([code, commits])[:16] if commits else code


def changed_inputs(old: Experiment, new: Experiment, endpoints: bool = True) -> list[str]:
    """Name, for a message, the inputs that differ and could change a reply or a score."""
    old_inputs, new_inputs = _inputs(old, endpoints), _inputs(new, endpoints)
    changed = [name for name in old_inputs if old_inputs[name] != new_inputs[name]]
    # Nearly every other change also changes what a variant shows, and is more informative.
    return [name for name in changed if name != _SHOWN_BY_VARIANT] or changed


def _inputs(experiment: Experiment, endpoints: bool) -> dict[str, object]:
    model_fields = {"model", "name", "params"} | ({"api_base"} if endpoints else set())
    written_tools = [
        [tool.model_dump(exclude={"metadata"}) for tool in tools or ()]
        for suite in experiment.suites
        for tools in (suite.tools, *(case.tools for case in suite.cases if case.tools))
    ]
    return {
        "the cases": [(key, case.fingerprint()) for key, case in experiment.cases.items()],
        "the variants": list(experiment.variants.items()),
        "the tools": digest(written_tools),
        "the system prompt": {case.system for case in experiment.cases.values()},
        "the models or their settings": [
            model.model_dump(mode="json", include=model_fields) for model in experiment.models
        ],
        "the checks": experiment.checks,
        "the repeats": experiment.repeats,
        "--repair": experiment.repair,
        "the seed": experiment.seed,
        _SHOWN_BY_VARIANT: [
            experiment.fingerprint(key, variant)
            for key in experiment.cases
            for variant in experiment.variants
        ],
    }


def design_notices(experiment: Experiment) -> list[Notice]:
    """Notices about the cases and the variants, which apply to every model."""
    hosts = {view.variant: view.host for view in experiment.views if view.host}
    notices = [
        Notice(
            code="host_approximation",
            variant=variant,
            message=f"these figures are an approximation of {host}. The host itself was not run, "
            "and its prompt and its ranking of tools differ from ours.",
        )
        for variant, host in hosts.items()
    ]
    return notices + unreviewed_notice(experiment.cases.values())
