import pytest

import trains


@pytest.fixture(autouse=True)
def _files(_isolated, write):
    write("tools.yaml", trains.TOOLS)
    write("suite.yaml", trains.SUITE)


@pytest.fixture
def run(cli, server):
    """`whichtool run` against a scripted model that is right until told otherwise."""
    server.script = trains.right

    def call(*arguments, file="suite.yaml"):
        return cli("run", file, "-m", "direct/m", "--api-base", server.url, *arguments)

    return call
