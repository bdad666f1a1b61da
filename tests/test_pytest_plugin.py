"""The pytest plugin, in real pytest processes."""

import os
import subprocess
import sys
import threading

import pytest

from aging import DAY, HOUR, age_the_cache
from scripted import calls


@pytest.fixture
def run_pytest(shop):
    shop.write("pytest.ini", "[pytest]\ntestpaths = checks\nwhichtool_suites = sh*.yaml\n")
    shop.write("checks/test_own.py", "def test_own():\n    assert 1 + 1 == 2\n")

    def run(*args, ask=True):
        command = [sys.executable, "-m", "pytest", "-p", "whichtool.pytest_plugin", "-q", *args]
        if ask:
            command += ["--whichtool", "--whichtool-model=direct/x", "--whichtool-retries=0"]
            command += [f"--whichtool-api-base={shop.server.url}"]
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "150"}
        done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)
        return done.stdout + done.stderr

    return run


def test_unasked_it_collects_and_imports_nothing(shop, run_pytest):
    check = "assert not {'pydantic', 'rich', 'litellm', 'yaml'} & set(sys.modules)"
    shop.write("checks/test_own.py", f"import sys\ndef test_light():\n    {check}\n")
    assert "1 passed in" in run_pytest(".", ask=False)
    assert not shop.asked


def test_cases_run_together_and_an_outage_is_an_error_not_a_failure(shop, run_pytest):
    shop.night({1: "f", 2: "e", 3: "t"})
    together = threading.Barrier(10, timeout=30)
    shop.server.script = lambda request: (together.wait(), shop.answer(request))[1]
    out = run_pytest("--whichtool-concurrency=10")
    assert "2 failed, 8 passed, 1 error" in out
    assert "ERROR shop.yaml::c2" in out
    assert "expected: get_order(id=1)\ngot:      refund(id=1)" in out
    assert 'it said "It is on its way."' in out
    assert "Traceback" not in out


def test_only_selected_cases_are_paid_for_and_each_once(shop, run_pytest):
    shop.write("pytest.ini", "[pytest]\nwhichtool_suites = shop.yaml\n")
    shop.night({3: "pf"})
    out = run_pytest("-k", "odd and not c9", "--whichtool-repeats=2")
    assert "1 failed, 3 passed, 7 deselected" in out
    assert "1 of 2 repeats" in out
    assert shop.asked == {1: 2, 3: 2, 5: 2, 7: 2}


def test_only_the_selected_cases_count_as_unreviewed(shop, run_pytest):
    cases = [shop.case(n) | {"tags": ["unreviewed"] * (n < 3)} for n in range(6)]
    shop.write("shop.yaml", {"tools": shop.tools, "cases": cases})
    assert "1 of 2 cases is unreviewed" in run_pytest("shop.yaml", "-k", "c2 or c3")


def test_named_paths_without_a_suite_send_nothing_and_say_so(shop, run_pytest):
    assert "no case will run" in run_pytest("checks")
    assert not shop.asked


def test_planning_sends_nothing(shop, run_pytest):
    out = run_pytest("--setup-plan", "--whichtool-variant=original", "--whichtool-variant=vague")
    assert "shop.yaml::c0[vague]" in out
    assert not shop.asked


def test_a_bad_suite_is_a_collection_error_with_its_place(shop, run_pytest):
    shop.cases[0]["expect"] = "get_ordr"
    shop.night()
    out = run_pytest()
    assert 'Did you mean "get_order"?' in out
    assert "1 error" in out
    assert not shop.asked


def test_a_key_comes_from_dotenv(shop, run_pytest):
    shop.write(".env", "SHOP_KEY=from-the-file\n")
    assert "1 passed" in run_pytest("shop.yaml::c0", "--whichtool-api-key-env=SHOP_KEY")
    assert "Bearer from-the-file" in shop.server.requests[0].headers.values()


def test_an_endpoint_that_applies_to_no_model_is_refused(shop, run_pytest):
    model = {"model": "direct/x", "api_base": shop.server.url}
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": [model]})
    shop.write("pytest.ini", "[pytest]\nwhichtool_suites = eval.yaml\n")
    out = run_pytest("--whichtool", f"--whichtool-api-base={shop.server.url}/other", ask=False)
    assert "apply to the models named with --whichtool-model" in out
    assert not shop.asked


def test_a_variant_may_change_the_whole_request(shop, run_pytest):
    shop.write("prompt.txt", "Be brief.")
    out = run_pytest("-k", "c1", "--whichtool-variant=system:prompt.txt+param:seed=7+strict")
    [sent] = (request.body for request in shop.server.requests)
    assert "1 passed" in out
    assert (sent["messages"][0]["content"], sent["seed"]) == ("Be brief.", 7)
    assert sent["tools"][0]["function"]["strict"] is True


def test_a_variant_may_rename_a_tool_and_drop_the_prompt(shop, run_pytest):
    shop.night(system="Be brief.", rewrites={"plainer": {"get_order": {"name": "find_order"}}})
    shop.server.script = lambda request: calls(("find_order", {"id": 1}))
    out = run_pytest("-k", "c1", "--whichtool-variant=plainer+no-system")
    [sent] = (request.body for request in shop.server.requests)
    assert "1 passed" in out
    assert [message["role"] for message in sent["messages"]] == ["user"]
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["find_order", "refund"]


def test_a_model_that_broke_overnight_fails_unless_old_replies_are_allowed(shop, run_pytest):
    assert "1 passed" in run_pytest("shop.yaml::c1")
    shop.night({1: "f"})
    age_the_cache(13 * HOUR)
    assert "1 passed" in run_pytest("shop.yaml::c1", f"--whichtool-max-age={DAY}")
    assert "1 failed" in run_pytest("shop.yaml::c1")


def test_only_whichtool_sees_the_dotenv_file(shop, run_pytest):
    shop.write(".env", "SHOP_KEY=from-the-file\n")
    check = "assert 'SHOP_KEY' not in os.environ"
    shop.write("checks/test_own.py", f"import os\ndef test_own():\n    {check}\n")
    assert "2 passed" in run_pytest("shop.yaml::c1", "checks", "--whichtool-api-key-env=SHOP_KEY")
    assert shop.server.requests[0].headers["authorization"] == "Bearer from-the-file"


def test_xdist_workers_divide_the_budget(shop, run_pytest):
    shop.write("conftest.py", WORKER_OF_TWO)
    run_pytest("shop.yaml", "--whichtool-max-requests=6")
    assert len(shop.server.requests) == 3


WORKER_OF_TWO = """
import pytest

@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.workerinput = {"workercount": 2, "workerid": "gw0"}
"""


def test_a_known_failure_does_not_fail_and_one_that_passes_is_reported(shop, run_pytest):
    shop.night({1: "f", 2: "e"})
    cases = [shop.case(n) | {"xfail": "too vague"} for n in range(3)]
    shop.write("shop.yaml", {"tools": shop.tools, "cases": cases})
    out = run_pytest("shop.yaml", "-rx")
    assert "1 xfailed, 1 xpassed, 1 error" in out
    assert "shop.yaml::c1 - too vague" in out
    assert "c0 now passes. Remove its `xfail`." in out


def test_a_pattern_that_matches_the_held_out_file_asks_none_of_its_cases(shop, run_pytest):
    held_out = {"held_out_id": "a", "cases": [shop.case(20)]}
    shop.write("shop-held-out.yaml", held_out)
    shop.night(held_out="shop-held-out.yaml")
    assert "11 passed in" in run_pytest()
    assert 20 not in shop.asked
