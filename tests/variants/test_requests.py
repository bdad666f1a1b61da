"""Steps that change more of a request than its tools, and rewrites that rename."""

import subprocess

import pytest

import trains
import whichtool
from scripted import calls, prose


def system_of(request):
    first = request.body["messages"][0]
    return first["content"] if first["role"] == "system" else None


def commit():
    for command in ("init -q", "add -A", "-c user.name=t -c user.email=t@example.com commit -qm t"):
        subprocess.run(["git", *command.split()], check=True)


@pytest.fixture
def prompts(run, server):
    """By question, the system message that a variant sends."""

    def sent(variant, **more):
        server.requests.clear()
        done = run("-v", variant, "--no-cache", **more)
        assert done.code == 0, done.err
        return {request.question: system_of(request) for request in server.requests}

    return sent


def two_cases(write, system="Suite.", own="Own."):
    cases = [{"question": "a", "expect": []}, {"question": "b", "system": own, "expect": []}]
    write("suite.yaml", {"tools": "tools.yaml", "system": system, "cases": cases})


@pytest.mark.parametrize("saved", [b"Be\nbrief.", b"\xef\xbb\xbfBe\r\nbrief.\r\n"])
def test_a_prompt_file_replaces_the_suites_prompt_and_not_a_cases_own(prompts, write, saved):
    two_cases(write)
    write("new.txt", saved)
    assert prompts("vague+system:new.txt+shuffle") == {"a": "Be\nbrief.", "b": "Own."}
    assert prompts("no-system") == {"a": None, "b": "Own."}


def test_instructions_follow_the_prompt(prompts, write):
    two_cases(write)
    write("tools.yaml", f"instructions: Look first.\n{trains.TOOLS}")
    assert prompts("original")["a"] == "Suite.\n\nLook first."
    assert prompts("no-system") == {"a": "Look first.", "b": "Own.\n\nLook first."}
    assert prompts("no-instructions")["a"] == "Suite."


def test_an_eval_file_names_a_prompt_beside_itself(prompts, write):
    write("evals/new.md", "Beside.")
    write("evals/e.yaml", {"suites": "../suite.yaml", "variants": {"new": "system:new.md"}})
    assert set(prompts("new", file="evals/e.yaml").values()) == {"Beside."}


def test_a_commit_brings_its_prompts_and_instructions(prompts, write):
    two_cases(write, "Old.", "Old own.")
    write("tools.yaml", f"instructions: Then.\n{trains.TOOLS}")
    commit()
    two_cases(write, "New.", "New own.")
    write("tools.yaml", trains.TOOLS)
    assert prompts("git:HEAD") == {"a": "Old.\n\nThen.", "b": "Old own.\n\nThen."}
    assert prompts("git:HEAD+no-system+no-instructions") == {"a": None, "b": "Old own."}


def test_a_prompt_that_is_newer_than_the_commit_is_refused(run, server, write):
    commit()
    write("later.yaml", trains.SUITE)
    assert "own tools cannot be read" in run("-v", "git:HEAD", file="later.yaml").err
    assert server.requests == []


@pytest.mark.parametrize(
    ("step", "key", "value"),
    [
        ("param:temperature=0.7", "temperature", 0.7),
        ("param:tool_choice=required+vague", "tool_choice", "required"),
        ('param:stop=["a+b", "c"]+vague', "stop", ["a+b", "c"]),
        ("param:seed=1+param:seed=2", "seed", 2),
        ("param:temperature=null", "temperature", "unsent"),
    ],
)
def test_a_parameter_is_sent_under_its_variant_alone(run, server, step, key, value):
    assert run("-v", "original", "-v", step, "--case", "hull", "--concurrency", 1).code == 0
    plain, changed = (request.body.get(key, "unsent") for request in server.requests)
    assert changed == value != plain


def renaming(write, **names):
    rewrite = "".join(f"    {tool}: {{name: {name}}}\n" for tool, name in names.items())
    tools = trains.TOOLS.replace("Refund a ticket.", "Use find_trains first.")
    write("tools.yaml", f"{tools}rewrites:\n  renamed:\n{rewrite}")


def test_a_renamed_tool_is_shown_under_its_new_name_and_mapped_back(run, server, write):
    renaming(write, find_trains="timetable")
    answers = iter([calls(("timetable", {"origin": "Hull"})), trains.ANSWERS["Trains from Hull?"]])
    server.script = lambda request: next(answers)
    run("-v", "renamed", "--case", "hull", "--repeats", 2, "--concurrency", 1, "--out", "out")
    shown = {tool["name"]: tool["description"] for tool in server.requests[0].tools}
    assert list(shown) == ["timetable", "refund"]
    assert shown["refund"] == "Use timetable first."
    assert whichtool.open_run("out").column("failure") == [None, "unknown_tool"]


def test_two_tools_may_swap_names(run, server, write):
    renaming(write, find_trains="refund", refund="find_trains")
    server.script = lambda request: calls(("refund", {"origin": "Hull"}))
    assert run("-v", "renamed+opaque-params+renamed", "--dry-run").code == 0
    assert run("-v", "renamed", "--case", "hull", "--min-pass", 1).code == 0


def test_a_prompt_that_uses_the_old_name_gets_a_warning(run, server, write):
    renaming(write, find_trains="timetable")
    two_cases(write, "Always call find_trains.")
    assert "mentions find_trains" in run("-v", "renamed", "--dry-run").err


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ("system:promt.txt", 'no such file. Did you mean "prompt.txt"?'),
        ("system:empty.txt", "use the step no-system"),
        ("system", "as in system:prompt.txt"),
        ("param:temperature", "needs KEY=VALUE"),
        ("param:temprature=1", 'Did you mean "temperature"?'),
        ("renamed", 'find_trains and refund under one name, "refund"'),
        ("no-sytem", 'Did you mean "no-system"?'),
    ],
)
def test_a_bad_step_is_refused_before_any_request(run, server, write, variant, words):
    renaming(write, find_trains="refund")
    write("prompt.txt", "Hello.")
    write("empty.txt", "\n")
    done = run("-v", "original", "-v", variant)
    assert (done.code, server.requests) == (2, [])
    assert words in done.err


def test_a_run_is_not_resumed_after_its_prompt_file_changed(run, server, write):
    write("prompt.txt", "One.")
    server.script = lambda request: prose("Hello.")
    assert run("-v", "system:prompt.txt", "--max-requests", 1, "--out", "out").code == 3
    write("prompt.txt", "Two.")
    done = run("-v", "system:prompt.txt", "--resume", "out")
    assert (done.code, "the prompt" in done.err) == (2, True)


def test_cases_that_differ_only_in_their_prompts_keep_them_across_commits(run, server, write):
    def suite(own):
        cases = [{"question": "a", "system": own, "expect": []}, {"question": "a", "expect": []}]
        write("suite.yaml", {"tools": "tools.yaml", "system": "Admin.", "cases": cases})

    suite("Read-only.")
    commit()
    suite("Guest.")
    run("-v", "git:HEAD", "--concurrency", 1)
    assert [system_of(request) for request in server.requests] == ["Read-only.", "Admin."]


def test_a_file_with_the_suites_own_prompt_changes_nothing(prompts, write):
    two_cases(write, "Be good.\n")
    write("same.txt", "Be good.\n")
    assert prompts("system:same.txt") == prompts("original")


def test_a_new_name_must_be_one_that_providers_take(run, write):
    renaming(write, refund="pay back")
    assert "which providers reject" in run("-v", "renamed").err


FORCED = "param:tool_choice={type: function, function: {name: refund}}"


@pytest.mark.parametrize(
    ("variant", "name"),
    [(f"{FORCED}+opaque-names", "tool_2"), (f"prefix:x_+{FORCED}", "x_refund"), (FORCED, "refund")],
)
def test_a_forced_tool_is_named_as_it_is_shown(run, server, variant, name):
    assert run("-v", variant, "--case", "refund").code == 0
    assert server.requests[0].body["tool_choice"]["function"] == {"name": name}


def test_a_tool_that_the_model_is_set_to_force_is_named_as_shown(cli, server, write, train_files):
    forced = {"tool_choice": {"type": "function", "function": {"name": "refund"}}}
    model = {"model": "direct/m", "api_base": server.url, "params": forced}
    variants = ["original", "opaque-names"]
    write("eval.yaml", {"suites": ["suite.yaml"], "models": [model], "variants": variants})
    assert cli("run", "eval.yaml", "--case", "refund").code == 0
    names = {request.body["tool_choice"]["function"]["name"] for request in server.requests}
    assert names == {"refund", "tool_2"}


@pytest.mark.parametrize(
    ("step", "meant"),
    [("param:tool_choice=requried", "required"), (FORCED.replace("refund", "refnd"), "refund")],
)
def test_a_misspelt_tool_choice_is_refused(run, server, step, meant):
    done = run("-v", step)
    assert (done.code, server.requests, f'Did you mean "{meant}"' in done.err) == (2, [], True)


def test_a_step_wins_over_the_models_extra_body(cli, server, write, train_files):
    params = {"extra_body": {"top_k": 5, "min_p": 0.1}}
    model = {"model": "direct/m", "api_base": server.url, "params": params}
    write("eval.yaml", {"suites": ["suite.yaml"], "models": [model]})
    cli("run", "eval.yaml", "-v", "param:top_k=9")
    assert {(request.body["top_k"], request.body["min_p"]) for request in server.requests} == {
        (9, 0.1)
    }


def test_a_forced_tool_that_cases_know_by_different_names_is_refused(run, server, write):
    own = {"question": "b", "tools": [{"name": "refund"}], "expect": []}
    write("suite.yaml", {"tools": "tools.yaml", "cases": [{"question": "a", "expect": []}, own]})
    done = run("-v", f"opaque-names+{FORCED}")
    assert (done.code, server.requests, "not have the same name" in done.err) == (2, [], True)


@pytest.mark.parametrize("own", [{}, {"id": "a"}, {"tools": "tools.yaml"}])
def test_a_commit_brings_the_prompt_of_a_pasted_history(prompts, write, own):
    def suite(prompt):
        history = [{"role": "system", "content": prompt}, {"role": "user", "content": "a"}]
        write(
            "suite.yaml",
            {"tools": "tools.yaml", "cases": [own | {"history": history, "expect": []}]},
        )

    suite("Old.")
    commit()
    assert prompts("git:HEAD") == {"a": "Old."}
    suite("New.")
    assert prompts("git:HEAD") == {"a": "Old."}


@pytest.mark.parametrize("holder", ["suite.yaml", "eval.yaml"])
@pytest.mark.parametrize("now", [["b.yaml"], ["a.yaml"], ["a.yaml", "c.yaml", "new.yaml"]])
def test_a_commit_brings_the_tool_files_that_were_named_then(run, server, write, holder, now):
    rest = {
        "suite.yaml": {"cases": [{"question": "q", "expect": []}]},
        "eval.yaml": {"suites": "suite.yaml"},
    }
    for name in "abc":
        write(f"{name}.yaml", {"tools": [{"name": name}]})
    write("suite.yaml", rest["suite.yaml"])
    write(holder, rest[holder] | {"tools": ["a.yaml", "c.yaml"]})
    commit()
    write("new.yaml", {"tools": [{"name": "new"}]})
    write(holder, rest[holder] | {"tools": now})
    assert run("-v", "git:HEAD", file=holder).code == 0
    assert [tool["name"] for tool in server.requests[0].tools] == ["a", "c"]


def test_a_commit_brings_the_suites_own_rewrites(run, server, write):
    rewrite = "rewrites: {terse: {refund: {description: %s}}}\n"
    write("suite.yaml", trains.SUITE + rewrite % "Then.")
    commit()
    write("suite.yaml", trains.SUITE + rewrite % "Now.")
    run("-v", "git:HEAD+terse", "--case", "refund")
    assert server.requests[0].tools[1]["description"] == "Then."
