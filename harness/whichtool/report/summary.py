"""A run's figures as JSON: the `summary` of `run.json`, and what `--json` prints."""

from dataclasses import asdict

from whichtool.output.figures import miss_text
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import Usage, by_cell, cells, replies_in, usage
from whichtool.types.base import Json
from whichtool.types.run import Run


def run_summary(run: Run) -> Json:
    rows = [
        asdict(cell) | _totals(cell.usage) | {"cached": cell.usage.cached}
        for cell in cells(by_cell(run))
    ]
    return {
        "version": 1,
        "complete": run.complete,
        "trials": len(run.results),
        "errors": run.errors,
        **_totals(usage(replies_in(run.results))),
        "cells": [{key: row[key] for key in row if key != "usage"} for row in rows],
        "missed_floors": list(map(miss_text, missed_floors(run))),
        "notices": [notice.model_dump() for notice in run.manifest.notices],
    }


def _totals(used: Usage) -> Json:
    names = ("prompt_tokens", "completion_tokens", "cost", "spent")
    return {name: getattr(used, name) for name in names}
