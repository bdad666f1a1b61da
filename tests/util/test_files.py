"""A replaced file keeps its mode and its owner."""

import os

import pytest

from whichtool.util.editing import EditableFile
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
