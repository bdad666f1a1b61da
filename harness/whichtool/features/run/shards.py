"""Joining the shards of a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from whichtool.engine import expiry
from whichtool.engine.manifest import changed_inputs
from whichtool.store.runs import read_manifest, read_trials, run_folder
from whichtool.types.run import Manifest
from whichtool.types.trial import Trial
from whichtool.util.errors import InputError, Problem


class _StoredShard(NamedTuple):
    folder: Path
    manifest: Manifest


def join_shards(paths: Sequence[Path | str], max_age: float | None) -> tuple[Manifest, list[Trial]]:
    """Raises `InputError` unless the folders hold all the shards of one run, each exactly once."""
    if not paths:
        raise InputError("Name the folders of the shards to merge.")
    shards = [_StoredShard(folder, read_manifest(folder)) for folder in map(run_folder, paths)]
    first = next((shard for shard in shards if shard.manifest.shard), shards[0])
    folders = _folders_in_order(shards, first)
    manifests = [shard.manifest for shard in shards]
    notices = (notice for manifest in manifests for notice in manifest.notices)
    update = {
        "shard": None,
        "created": min(manifest.created for manifest in manifests),
        "notices": tuple(dict.fromkeys(notices)),
    }
    trials = {folder: list(read_trials(folder).values()) for folder in folders}
    max_age = expiry.max_age_for(max_age, expiry.has_thresholds(first.manifest.experiment))
    _check_ages(shards, trials, max_age)
    joined = [trial for folder in folders for trial in trials[folder]]
    return first.manifest.model_copy(update=update), joined


def _check_ages(
    shards: list[_StoredShard], trials: dict[Path, list[Trial]], max_age: float
) -> None:
    """A run is judged as of its own time, so a shard left over from an earlier night is refused."""
    last_start = max(expiry.start_time(shard.manifest) for shard in shards)
    for folder, manifest in shards:
        expiry.check_fresh_when_run(manifest, trials[folder], max_age, folder)
        if expiry.oldest_reply_time(manifest, trials[folder]):
            age = last_start - expiry.start_time(manifest)
            expiry.check_age(age, max_age, folder, "was run {age} before the last shard")


def _folders_in_order(shards: list[_StoredShard], first: _StoredShard) -> list[Path]:
    """Check every shard against `first`, and return their folders in the order of their numbers."""
    total = first.manifest.shard[1] if first.manifest.shard else 0
    problems, folders = [], dict[int, Path]()
    for folder, manifest in shards:
        if manifest.shard is None:
            fault = "is not a shard: it was run without --shard"
        elif (changed := _mismatches(first.manifest, manifest)) or manifest.shard[1] != total:
            what = ", ".join(changed or ["the number of shards"])
            fault = f"does not belong with {first.folder}: it differs in {what}"
        elif (number := manifest.shard[0]) in folders:
            fault = f"is shard {number}/{total}, and so is {folders[number]}"
        else:
            folders[number] = folder
            continue
        problems.append(Problem(f"{fault}. Leave it out.", str(folder)))
    if missing := [f"{number}/{total}" for number in range(1, total + 1) if number not in folders]:
        problems.append(Problem(f"missing: shard {', '.join(missing)}. Run it, or add its folder."))
    if problems:
        raise InputError(*problems)
    return [folders[number] for number in sorted(folders)]


def _mismatches(first: Manifest, other: Manifest) -> list[str]:
    # Each machine may have a server of its own, so the endpoints may differ.
    if changed := changed_inputs(first.experiment, other.experiment, endpoints=False):
        return changed
    if other.experiment.check_digests != first.experiment.check_digests:
        return ["the code of the checks"]
    if other.function_digests != first.function_digests:
        return ["the code of the function under test"]
    return []
