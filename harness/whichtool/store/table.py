"""`results.parquet`: a row per trial, for other programs. whichtool never reads it back."""

import json
from io import BytesIO
from pathlib import Path

from whichtool.types.run import COLUMNS, Run
from whichtool.util.writing import replacing


def write_table(folder: Path, run: Run) -> None:
    rows = zip(*map(run.column, COLUMNS), strict=True)
    lines = "\n".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows)
    with replacing(folder / "results.parquet") as draft:
        _write(lines.encode(), draft)


def warm_up() -> None:
    """pyarrow is slow to import, and slow the first time that it reads or writes."""
    _write(b"{}", BytesIO())


def _write(lines: bytes, target: Path | BytesIO) -> None:
    import pyarrow as pa
    import pyarrow.json as pj
    import pyarrow.parquet as pq

    # By way of JSON, because pyarrow imports pandas to convert a Python list, and that takes
    # longer than all the rest of writing a short run.
    table = pj.read_json(
        pa.BufferReader(lines),
        pj.ReadOptions(use_threads=False, block_size=min(len(lines) + 1, 1 << 26)),
        pj.ParseOptions(explicit_schema=pa.schema(COLUMNS.items())),
    )
    pq.write_table(table.replace_schema_metadata({"whichtool.version": "1"}), target)
