"""Making the cached replies old."""

import sqlite3

from whichtool.store.cache import cache_folder


def age_the_cache(seconds=86400):
    with sqlite3.connect(cache_folder() / "replies.sqlite") as database:
        database.execute(
            "UPDATE entries SET value = json_set(value, '$.created', "
            "json_extract(value, '$.created') - ?) WHERE json_extract(value, '$.created')",
            (seconds,),
        )
    database.close()
