"""Asking cached trials again where their other side would be asked far apart from them."""

import time
from collections.abc import Iterable

from whichtool.runner.engine import Engine
from whichtool.stats.sittings import Sittings
from whichtool.text import plural
from whichtool.types.comparison import is_steady
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice
from whichtool.types.trial import TrialKey

_HEADROOM = 0.05
"""Of the gap. The first request goes out a little after this check."""


def refresh_stale(
    engine: Engine,
    experiment: Experiment,
    pairs: Iterable[tuple[TrialKey, TrialKey]],
    max_gap: float,
) -> list[Notice]:
    """Make the engine pass over those replies. The notices say so, and nothing is sent yet."""
    sent = engine.prepare(experiment)[0]

    def may_drift(key: TrialKey) -> bool:
        model = experiment.model_under(key.model, key.variant)
        return key.model in sent and not is_steady(model, sent[key.model])

    pairs = [pair for pair in pairs if all(map(may_drift, pair))]
    times = engine.cached_times(experiment, dict.fromkeys(key for pair in pairs for key in pair))
    now, stale = time.time() + _HEADROOM * max_gap, set[TrialKey]()
    # Asking one side again may leave behind a third that was as old.
    while times:
        sittings = Sittings(((each, each) for each in (*times.values(), now)), max_gap)
        apart = (pair for pair in pairs if sittings.differ(*(times.get(key, now) for key in pair)))
        found = {key for pair in apart for key in pair if sittings.differ(times.get(key, now), now)}
        if not found:
            break
        stale |= found
        times = {key: each for key, each in times.items() if key not in found}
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
