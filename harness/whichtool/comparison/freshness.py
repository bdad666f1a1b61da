"""Asking cached trials again where their other side would be asked far apart from them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from whichtool.comparison.time_clusters import TimeClusters
from whichtool.comparison.types import is_steady
from whichtool.engine.engine import Engine
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice
from whichtool.types.trial import CellKey, TrialKey
from whichtool.util.text import plural

_HEADROOM = 0.05
"""Of the gap. The first request goes out a little after this check."""

_Pair = tuple[TrialKey, TrialKey]


def refresh_stale(
    engine: Engine,
    experiment: Experiment,
    pairs: Iterable[_Pair],
    max_gap: float,
) -> list[Notice]:
    """Make the engine pass over those replies. The notices say so, and nothing is sent yet."""
    sent = engine.prepare(experiment)[0]

    def may_drift(key: TrialKey) -> bool:
        model = experiment.model_under(key.model, key.variant)
        return key.model in sent and not is_steady(model, sent[key.model])

    comparisons: dict[tuple[CellKey, CellKey], list[_Pair]] = defaultdict(list)
    for before, after in pairs:
        if may_drift(before) and may_drift(after):
            comparisons[before.cell, after.cell].append((before, after))
    keys = dict.fromkeys(key for own in comparisons.values() for pair in own for key in pair)
    now, stale = time.time() + _HEADROOM * max_gap, set[TrialKey]()
    times = engine.cached_times(experiment, keys, uncached=now)
    # Asking one side again may leave behind a third that was as old.
    while found := {k for own in comparisons.values() for k in _stale(own, times, now, max_gap)}:
        stale |= found
        times |= dict.fromkeys(found, (now,))
    engine.ask_afresh(experiment, stale)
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
    """The old trials of one comparison's pairs that would be far apart at some step."""
    asked = {now, *(each for pair in pairs for key in pair for each in times[key])}
    sittings = TimeClusters(((each, each) for each in asked), max_gap)
    for pair in pairs:
        if any(map(sittings.differ, *(times[key] for key in pair))):
            yield from (key for key in pair if sittings.differ(min(times[key]), now))
