import pytest

from released.library import clerk, unpack, upgrade_project


@pytest.fixture
def project(server, monkeypatch):
    """The sample project and all that the release stored for it, with its model listening."""
    monkeypatch.setenv("CLERK_KEY", "not-a-real-key")
    server.script = clerk
    unpack(server.url, "project", "stored")


@pytest.fixture
def upgraded_project(project):
    upgrade_project()
