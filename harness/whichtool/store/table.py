"""`results.parquet`: a row per trial, for other programs. whichtool never reads it back."""

import json
from io import BytesIO
from pathlib import Path

from whichtool.types.run import COLUMNS, Run
from whichtool.util.files import atomic_replace


def write_table(folder: Path, run: Run) -> None:
    rows = zip(*map(run.column, COLUMNS), strict=True)
    lines = "\n".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows)
    with atomic_replace(folder / "results.parquet") as draft:
        _write_parquet(lines.encode(), draft)


def preload_pyarrow() -> None:
    """Pay in advance for importing pyarrow, and for its slow first read and write."""
    _write_parquet(b"{}", BytesIO())


def _write_parquet(lines: bytes, target: Path | BytesIO) -> None:
    import pyarrow as pa
    import pyarrow.json as pj
    import pyarrow.parquet as pq

    # The rows pass through JSON, because pyarrow imports pandas to convert a Python list, and
    # that takes longer than all the rest of writing a short run.
    table = pj.read_json(
        pa.BufferReader(lines or b"\n"),  # pyarrow refuses an empty file
        pj.ReadOptions(use_threads=False, block_size=min(len(lines) + 2, 1 << 26)),
        pj.ParseOptions(explicit_schema=pa.schema(COLUMNS.items())),
    )
    pq.write_table(table.replace_schema_metadata({"whichtool.version": "1"}), target)
