"""`results.parquet`: a row per trial, for other programs. whichtool never reads it back."""

import json
from pathlib import Path

from whichtool.files.writing import replacing
from whichtool.types.run import COLUMNS, Run


def write_table(folder: Path, run: Run) -> None:
    import pyarrow as pa
    import pyarrow.json as pj
    import pyarrow.parquet as pq

    # By way of JSON, because pyarrow imports pandas to convert a Python list, and that takes
    # longer than all the rest of writing a short run.
    rows = zip(*map(run.column, COLUMNS), strict=True)
    lines = "\n".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows).encode()
    table = pj.read_json(
        pa.BufferReader(lines),
        pj.ReadOptions(use_threads=False, block_size=min(len(lines) + 1, 1 << 26)),
        pj.ParseOptions(explicit_schema=pa.schema(COLUMNS.items())),
    )
    with replacing(folder / "results.parquet") as draft:
        pq.write_table(table.replace_schema_metadata({"whichtool.version": "1"}), draft)
