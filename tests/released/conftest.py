import re
from pathlib import Path

import pytest

from released.library import clerk, unpack


@pytest.fixture
def project(server, monkeypatch):
    """The sample project and all that the release stored for it, with its model listening."""
    monkeypatch.setenv("CLERK_KEY", "not-a-real-key")
    server.script = clerk
    unpack(server.url, "project", "stored")


@pytest.fixture
def upgraded_project(project):
    """The project after the two steps that the changelog asks of it."""
    # A case whose own tools have no name in common with the named tools moves to another suite.
    desk = Path("desk.yaml")
    desk.write_text(re.sub(r"  - id: own-tools\n(    .*\n)+", "", desk.read_text("utf-8")), "utf-8")
    # Questions that differ only in a value are one group, unless each is given its own.
    shelf = Path("shelf.yaml")
    shelf.write_text(
        re.sub(r"\{id: (\w+),", r"{id: \1, group: \1,", shelf.read_text("utf-8")), "utf-8"
    )
