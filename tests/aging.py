"""Making the cached replies and stored runs old."""

import json
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path

from whichtool.store.cache import cache_folder

HOUR = 3600
DAY = 24 * HOUR


def age_the_cache(seconds=DAY):
    with sqlite3.connect(cache_folder() / "replies.sqlite") as database:
        database.execute(
            "UPDATE entries SET value = json_set(value, '$.created', "
            "json_extract(value, '$.created') - ?) WHERE json_extract(value, '$.created')",
            (seconds,),
        )
    database.close()


def age_the_run(folder, seconds):
    """Move a stored run's start and all its replies into the past."""
    manifest_file, journal = Path(folder, "run.json"), Path(folder, "trials.jsonl")
    manifest = json.loads(manifest_file.read_bytes())
    start = datetime.fromisoformat(manifest["created"]) - timedelta(seconds=seconds)
    manifest_file.write_text(json.dumps(manifest | {"created": start.isoformat()}))
    trials = [json.loads(line) for line in journal.read_bytes().splitlines()]
    for trial in trials:
        for reply in trial.get("replies", ()):
            reply["created"] -= seconds
    journal.write_text("".join(json.dumps(trial) + "\n" for trial in trials))
