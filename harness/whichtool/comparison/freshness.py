"""Refreshing cached trials that are much older than the other side of their comparison."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from whichtool.comparison.evidence import TimeClusters
from whichtool.engine.engine import Engine
from whichtool.engine.expiry import is_deterministic
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice
from whichtool.types.trial import CellKey, TrialKey
from whichtool.util.text import plural

_HEADROOM = 0.05
"""A share of `max_gap` that is added to the time now, as requests go out after this check."""

_Pair = tuple[TrialKey, TrialKey]


def refresh_stale(
    engine: Engine,
    experiment: Experiment,
    pairs: Iterable[_Pair],
    max_gap: float,
) -> list[Notice]:
    """Make the engine bypass the cache for the stale trials, and return notices that say so.

    This sends no request yet.
    """
    sent = engine.prepare(experiment)[0]

    def may_drift(key: TrialKey) -> bool:
        model = experiment.model_for_variant(key.model, key.variant)
        return key.model in sent and not is_deterministic(model, sent[key.model])

    comparisons: dict[tuple[CellKey, CellKey], list[_Pair]] = defaultdict(list)
    for before, after in pairs:
        if may_drift(before) and may_drift(after):
            comparisons[before.cell, after.cell].append((before, after))
    keys = dict.fromkeys(
        key for cell_pairs in comparisons.values() for pair in cell_pairs for key in pair
    )
    now, stale = time.time() + _HEADROOM * max_gap, set[TrialKey]()
    times = engine.cached_times(experiment, keys, uncached=now)
    # Refreshing one side can make a third side stale, so repeat until nothing changes.
    while newly_stale := {
        k for cell_pairs in comparisons.values() for k in _stale(cell_pairs, times, now, max_gap)
    }:
        stale |= newly_stale
        times |= dict.fromkeys(newly_stale, (now,))
    engine.invalidate_cached(experiment, stale)
    return [
        Notice(
            code="stale",
            message=f"{plural(sum(key.cell == cell for key in stale), 'cached trial')} will be "
            f"asked again: they are stale, more than {max_gap:,g} seconds older than the other "
            "side, and the model may have changed since.",
            model=cell.model,
            variant=cell.variant,
        )
        for cell in sorted({key.cell for key in stale})
    ]


def _stale(
    pairs: Sequence[_Pair], times: Mapping[TrialKey, Sequence[float]], now: float, max_gap: float
) -> Iterator[TrialKey]:
    """The older trials of the pairs whose sides would be far apart in time at some step."""
    asked = {now, *(moment for pair in pairs for key in pair for moment in times[key])}
    clusters = TimeClusters(((moment, moment) for moment in asked), max_gap)
    for pair in pairs:
        if any(map(clusters.far_apart, *(times[key] for key in pair))):
            yield from (key for key in pair if clusters.far_apart(min(times[key]), now))
