"""The tool files, suites and evals that the repository ships."""

from collections import Counter
from pathlib import Path

import pytest

from whichtool.features.lint.api import lint_source
from whichtool.loading.experiments import load_experiment
from whichtool.loading.suites import load_suite
from whichtool.loading.tools import load_tools
from whichtool.loading.views import build_views
from whichtool.schemas.walk import subschemas

ROOT = Path(__file__).parents[1]
DOMAINS = ("support", "travel", "shop", "backoffice")
TOOL_FILES = [f"tool_defs/{name}.yaml" for name in (*DOMAINS, "office")]
SUITES = [f"suites/{name}.yaml" for name in DOMAINS]


@pytest.mark.parametrize(
    "path",
    [*TOOL_FILES, *SUITES, "suites/tasks.yaml", "evals/quickstart.yaml", "evals/hosted.yaml"],
)
def test_loads_without_a_warning_and_lints_clean(path):
    assert lint_source(ROOT / path) == []


def test_the_tool_files_can_be_offered_together():
    toolset = load_tools(TOOL_FILES, base=ROOT)
    assert len({tool.name for tool in toolset.tools}) == 61


@pytest.mark.parametrize("path", SUITES)
def test_a_suite_has_every_kind_of_case(path):
    suite = load_suite(ROOT / path)
    tags = Counter(tag for case in suite.cases for tag in case.tags)
    assert len(suite.tools) >= 8
    assert len(suite.cases) >= 50
    assert "model-labelled" in suite.labelled_by
    for kind in ("no-call", "missing-information", "parallel", "non-english", "confusable"):
        assert tags[kind] >= 4, kind
    for case in suite.cases:
        assert (() in case.expect) == bool({"no-call", "missing-information"} & set(case.tags))
        assert (len(case.expect[0]) > 1) == ("parallel" in case.tags)
        for key in ("history", "allow", "forbid"):
            assert tags[key]
            assert bool(getattr(case, key)) == (key in case.tags)


@pytest.mark.parametrize("path", SUITES)
def test_vague_rewrites_every_description_and_nothing_else(path):
    precise, vague = build_views(load_suite(ROOT / path), {"a": "original", "b": "vague"})
    for before, after in zip(precise.tools, vague.tools, strict=True):
        assert before.description != after.description
        pairs = zip(subschemas(before.parameters), subschemas(after.parameters), strict=True)
        for (_, old), (_, new) in pairs:
            assert old.keys() == new.keys()
            changed = {key for key in old if old[key] != new[key]} - {"properties", "items"}
            assert changed == {"description"} & old.keys()


def test_the_quickstart_leaves_no_case_out():
    experiment = load_experiment(ROOT / "evals/quickstart.yaml")
    assert len(experiment.cases) == len(load_suite(ROOT / "suites/support.yaml").cases) == 51


def test_the_back_office_sample_is_every_fourth_case():
    cases = load_suite(ROOT / "suites/backoffice.yaml").cases
    assert ["sample" in case.tags for case in cases] == [True, False, False, False] * 30
