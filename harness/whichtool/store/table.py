"""`results.parquet`: a row per trial, for other programs. whichtool never reads it back."""

from pathlib import Path

from whichtool.reading.writing import replacing
from whichtool.types.run import COLUMNS, Run


def write_table(folder: Path, run: Run) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema(COLUMNS.items(), metadata={"whichtool.version": "1"})
    table = pa.table({name: run.column(name) for name in COLUMNS}, schema=schema)
    with replacing(folder / "results.parquet") as draft:
        pq.write_table(table, draft)
