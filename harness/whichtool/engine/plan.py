"""Which trials a run consists of, and whether two runs ask the same."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from whichtool.loading.git import commit_of
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, unreviewed_notice
from whichtool.types.trial import TrialKey
from whichtool.usercode.live import code_digest
from whichtool.util.errors import InputError, SetupError
from whichtool.util.text import digest, literal, plural

Shard = tuple[int, int]
_SHOWN = "the tools or the prompt that a variant shows"


def parse_shard(text: str | None, experiment: Experiment) -> Shard | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {literal(text)}.")
    if int(found[2]) > len(experiment.cases):
        cases = plural(len(experiment.cases), "case")
        raise InputError(f"{cases} cannot fill {found[2]} shards. Use fewer.")
    return int(found[1]), int(found[2])


def planned(experiment: Experiment, shard: Shard | None = None) -> Iterator[TrialKey]:
    """Shards are dealt whole cases, so each can still pair its variants."""
    part, parts = shard or (1, 1)
    mine = set(list(experiment.cases)[part - 1 :: parts])
    return (key for key in experiment.trial_keys() if key.case in mine)


def new_manifest(
    experiment: Experiment, recorded: bool = False, shard: Shard | None = None
) -> Manifest:
    libraries = {name: version(name) for name in ("whichtool", "litellm", "jsonschema-rs")}
    try:
        commit = commit_of(Path(experiment.suites[0].path or "suite").parent)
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
    functions = (model for model in experiment.models if model.model.startswith("python:"))
    return {model.label: code_digest(model.model, Path()) for model in functions}


def differences(one: Experiment, other: Experiment, endpoints: bool = True) -> list[str]:
    """What differs that could change a reply or a score."""
    reach = {"model", "name", "params"} | ({"api_base"} if endpoints else set())

    def aspects(experiment: Experiment) -> dict[str, object]:
        written = [
            [tool.model_dump(exclude={"metadata"}) for tool in tools or ()]
            for suite in experiment.suites
            for tools in (suite.tools, *(case.tools for case in suite.cases if case.tools))
        ]
        asked = [
            experiment.fingerprint(k, v) for k in experiment.cases for v in experiment.variants
        ]
        return {
            "the cases": [(key, case.fingerprint()) for key, case in experiment.cases.items()],
            "the variants": list(experiment.variants.items()),
            "the tools": digest(written),
            "the system prompt": {case.system for case in experiment.cases.values()},
            "the models or their settings": [
                m.model_dump(include=reach) for m in experiment.models
            ],
            "the checks": experiment.checks,
            "the repeats": experiment.repeats,
            "--repair": experiment.repair,
            "the seed": experiment.seed,
            _SHOWN: asked,
        }

    ours, theirs = aspects(one), aspects(other)
    changed = [aspect for aspect in ours if ours[aspect] != theirs[aspect]]
    # Nearly every other change also changes that, and says more.
    return [aspect for aspect in changed if aspect != _SHOWN] or changed


def design_notices(experiment: Experiment) -> list[Notice]:
    """What a reader must know of the cases and variants, whichever model is asked."""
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
