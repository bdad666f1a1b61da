import gzip
import json

import pytest

from whichtool.util import records
from whichtool.util.records import read_records

VALUES = [{"n": n, "text": "é\u2028}\n" * n, "list": [{}]} for n in range(30)]
LINES = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in VALUES)
FORMS = {
    "lines.jsonl": LINES,
    "windows.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "powershell.jsonl": LINES.encode("utf-16"),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "indented.txt": "\n".join(json.dumps(value, indent=4) for value in VALUES),
    "array.json": json.dumps(VALUES),
    "indented-array.json": json.dumps(VALUES, indent=2) + "\n",
}


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_values(name, chunk, write, monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", chunk)
    assert [record.data for record in read_records(write(name, FORMS[name]))] == VALUES


def test_a_bad_line_is_named_and_the_next_is_read(write):
    bad = [b"[INFO] started", b'{"a": ', b"{", b'"\xff"', b"[" * 90, b'"' + b"x" * 500 + b'"']
    file = write("log.jsonl", b"".join(line + b'\n{"ok": 1}\n' for line in bad))
    found = list(read_records(file, limit=100))
    assert [record.line for record in found] == list(range(1, 13))
    assert all(record.fault for record in found[::2])
    assert [record.data for record in found[1::2]] == [{"ok": 1}] * 6


def test_an_array_that_is_cut_short_gives_what_it_has(write):
    found = list(read_records(write("a.json", '[\n{"a": 1},\n{"a": 2},\n{"a"')))
    assert [(r.line, r.data) for r in found] == [(2, {"a": 1}), (3, {"a": 2}), (4, None)]
    assert "cut short" in found[-1].fault
