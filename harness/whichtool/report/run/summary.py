"""A run's figures as JSON: the `summary` of `run.json`, and what `--json` prints."""

from dataclasses import asdict

from whichtool.analysis.run.floors import missed_floors
from whichtool.analysis.run.rates import cells, known_sum
from whichtool.types.base import Json
from whichtool.types.run import Run


def summary(run: Run) -> Json:
    figures = cells(run)
    totals = ("prompt_tokens", "completion_tokens", "cost", "spent")
    return {
        "version": 1,
        "complete": not run.errors,
        "trials": len(run.results),
        "errors": run.errors,
        **{name: known_sum(getattr(cell, name) for cell in figures) for name in totals},
        "cells": [asdict(cell) for cell in figures],
        "missed_floors": missed_floors(run),
        "notices": [notice.model_dump() for notice in run.manifest.notices],
    }
