"""A replaced file keeps its mode and its owner, and an error names the file and the cause."""

import errno
import os
from pathlib import Path

import pytest

from whichtool.util.editing import EditableFile
from whichtool.util.errors import InputError
from whichtool.util.files import write_file

REPLACE = [
    lambda path: write_file(path, "new", overwrite=True),
    lambda path: EditableFile.read(path).save("new"),
]


@pytest.mark.parametrize("replace", REPLACE)
def test_the_mode_stays(replace, write):
    path = write("suite.yaml", "old")
    path.chmod(0o600)
    replace(path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("replace", REPLACE)
def test_the_owner_stays(replace, write):
    path = write("suite.yaml", "old")
    os.chown(path, 1234, 5678)
    replace(path)
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == ("new", 1234, 5678)


@pytest.mark.parametrize("replace", REPLACE)
@pytest.mark.parametrize(
    ("locked", "message"), [("suite.yaml", "is read-only. Make"), ("suites", "suites is read-only")]
)
def test_what_is_read_only_is_named(replace, locked, message, write, monkeypatch):
    path = write("suites/suite.yaml", "old")
    # Permissions do not apply to root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda checked, mode: Path(checked).name != locked)
    with pytest.raises(InputError, match=f"suite.yaml: .*{message}"):
        replace(path)


@pytest.mark.parametrize("replace", REPLACE)
def test_a_failed_write_names_the_file_and_leaves_it_whole(replace, write):
    resource = pytest.importorskip("resource")
    path = write("suite.yaml", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(OSError, match=r"suite\.yaml") as raised:
            replace(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.errno, path.read_text()) == (errno.EFBIG, "old")
