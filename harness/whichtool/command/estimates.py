"""Printing what `--dry-run` expects a command to send."""

from dataclasses import asdict

from whichtool.engine.engine import Estimate
from whichtool.output.console import print_json
from whichtool.report.terminal import print_estimate


def show_estimate(estimate: Estimate, as_json: bool) -> int:
    if as_json:
        notices = [notice.model_dump() for notice in estimate.notices]
        sent = {model: each.model_dump() for model, each in estimate.sent.items()}
        print_json({"version": 1} | asdict(estimate) | {"notices": notices, "sent": sent})
    else:
        print_estimate(estimate)
    return 0
