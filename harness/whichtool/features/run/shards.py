"""Joining the shards of a run."""

from collections.abc import Sequence
from pathlib import Path

from whichtool.engine.plan import differences
from whichtool.store.runs import read_manifest, read_trials, run_folder
from whichtool.types.run import Manifest
from whichtool.types.trial import Trial
from whichtool.util.errors import InputError, Problem


def join_shards(paths: Sequence[Path | str]) -> tuple[Manifest, list[Trial]]:
    if not paths:
        raise InputError("Name the folders of the shards to merge.")
    shards = [(folder, read_manifest(folder)) for folder in map(run_folder, paths)]
    first, model = next(((f, m) for f, m in shards if m.shard), shards[0])
    parts = model.shard[1] if model.shard else 0
    problems, found = [], dict[int, Path]()
    for folder, manifest in shards:
        # Each machine may have a server of its own, so endpoints may differ.
        changed = differences(model.experiment, manifest.experiment, endpoints=False)
        if not changed and manifest.experiment.check_digests != model.experiment.check_digests:
            changed.append("the code of the checks")
        if not changed and manifest.function_digests != model.function_digests:
            changed.append("the code of the function under test")
        if manifest.shard is None:
            fault = "is not a shard: it was run without --shard"
        elif changed or manifest.shard[1] != parts:
            what = ", ".join(changed or ["the number of shards"])
            fault = f"does not belong with {first}: it differs in {what}"
        elif manifest.shard[0] in found:
            fault = f"is shard {manifest.shard[0]}/{parts}, and so is {found[manifest.shard[0]]}"
        else:
            found[manifest.shard[0]] = folder
            continue
        problems.append(Problem(f"{fault}. Leave it out.", str(folder)))
    if missing := [f"{part}/{parts}" for part in range(1, parts + 1) if part not in found]:
        problems.append(Problem(f"missing: shard {', '.join(missing)}. Run it, or add its folder."))
    if problems:
        raise InputError(*problems)
    joined = {
        "shard": None,
        "created": min(manifest.created for _, manifest in shards),
        "notices": tuple(dict.fromkeys(n for _, manifest in shards for n in manifest.notices)),
    }
    trials = [
        trial for _, folder in sorted(found.items()) for trial in read_trials(folder).values()
    ]
    return model.model_copy(update=joined), trials
