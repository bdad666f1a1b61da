"""A program written against the release's Python API still runs."""

import inspect
import re

import pandas as pd
import pytest

import whichtool
from released import usage
from released.contents import lost_names
from released.library import sample


def test_every_released_name_is_exported():
    names = sample("surface.json")["names"]
    assert not set(names) - set(whichtool.__all__)
    assert all(getattr(whichtool, name) for name in names)


@pytest.mark.parametrize("name", sample("parameters.json"))
def test_every_released_way_to_call_it_is_accepted(name):
    released = sample("parameters.json")[name]
    public = getattr(whichtool, name)
    if hasattr(public, "model_rebuild"):  # a model has no signature until it is first used
        public.model_rebuild()
    signature = inspect.signature(public)
    signature.bind(**{parameter["name"]: None for parameter in released})
    signature.bind(**{parameter["name"]: None for parameter in released if parameter["required"]})
    positional = [
        parameter["name"] for parameter in released if parameter["kind"] == "POSITIONAL_OR_KEYWORD"
    ]
    assert list(signature.bind_partial(*positional).arguments) == positional
    defaults = {
        parameter["name"]: parameter["default"] for parameter in released if "default" in parameter
    }
    assert {name: signature.parameters[name].default for name in defaults} == defaults


def test_the_program_runs_and_its_results_have_every_released_attribute(upgraded_project, server):
    results = usage.program(server.url)
    # After the upgrade no case has its own tools, so there is nothing to find under those names.
    of_own_tools = re.compile(r"/\.cases\[\]/\.tools |/\.views\[\]/\.case_id |/own-tools ")
    lost = lost_names(sample("results.json"), [results])
    assert [name for name in lost if not of_own_tools.search(name)] == []

    run, columns = results["run"], sample("surface.json")["columns"]
    table = run.dataframe()
    assert table[list(columns)].dtypes.astype(str).to_dict() == columns
    assert not set(columns) - set(pd.read_parquet(run.path / "results.parquet"))
    assert table.groupby("variant").passed.sum().tolist() == [4, 4]
    assert results["score_replies"].column("passed") == [True, False]
    assert [comparison.verdict for comparison in results["compare"].comparisons] == ["better"]
    assert results["improve"].comparison.verdict == "better"
    codes = [results[name].exit_code for name in ("compare", "gate", "WhichtoolError")]
    assert codes == [0, 1, 2]
