"""The guide works as written, and installs as an Agent Skill."""

import io
import os
import shlex
import subprocess
import sys
from pathlib import Path

import whichtool
from manual import blocks, shell_lines
from scripted import calls, prose
from whichtool.util.document import parse_document, read_document

SHOP = '''
def get_order(id: int) -> str:
    """Gets data."""

def refund(id: int) -> str:
    """Refund an order."""

TOOLS = [get_order, refund]
'''


def model(request):
    number = [int(word) for word in request.question.split() if word.isdigit()]
    name = "refund" if "Gets data" in str(request.tools) else "get_order"
    return calls((name, {"id": number[0]})) if number else prose("You are welcome.")


def test_an_agent_that_follows_the_guide_proves_its_edit(cli, server, write, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}
    subprocess.run(["git", "init", "-q"], check=True)
    write("shop.py", SHOP)
    server.script = model
    guide = cli("guide", "--json").json["guide"]
    [sample] = [text for language, text in blocks(guide) if language == "yaml"]
    cases = parse_document(sample, "guide").data["cases"]
    cases += [
        {"question": f"Order {n} please", "group": f"g{n}", "expect": "get_order"}
        for n in range(20)
    ]

    results = []
    for program, *arguments in map(shlex.split, shell_lines(guide)):
        if program == "git":
            subprocess.run([program, *arguments], check=True, capture_output=True)
            continue
        done = cli(*arguments)
        assert done.code == 0, done.err
        results.append(done.json)
        if arguments[0] == "init":
            models = [{"model": "direct/x", "api_base": server.url}]
            for name, keys in (("suites", {"cases": cases}), ("evals", {"models": models})):
                path = Path(name, "shop.yaml")
                write(path, read_document(path).data | keys)
        elif "--tool" in arguments:
            wording = done.json["causes"][0]["wording"][0]
            assert (wording["file"], wording["line"]) == ("shop.py", 3)
            write(wording["file"], SHOP.replace(wording["text"], "Look up where an order is."))

    working, held_out = results[-2:]
    assert working["comparisons"][0]["difference"] > 0
    assert working["comparisons"][0]["changed_cases"]
    assert (held_out["comparisons"][0]["verdict"], held_out["held_out"]["try"]) == ("better", 1)
    assert list(Path("suites").glob("*.tries.jsonl"))


def test_the_installed_skill_is_valid_and_never_replaces_a_file(cli):
    path = Path(cli("guide", "--install", "skills", "--json").json["installed"])
    _, header, body = path.read_text("utf-8").split("---\n", 2)
    fields = parse_document(header, "SKILL.md").data
    assert path == Path("skills", fields["name"], "SKILL.md")
    assert set(fields) == {"name", "description"}
    assert 0 < len(fields["description"]) <= 1024
    assert body.strip() == whichtool.guide().strip()
    assert cli("guide", "--install", "skills/whichtool").code == 0
    assert list(Path("skills").rglob("*.md")) == [path]

    path.write_text("My own notes.")
    assert cli("guide", "--install", "skills").code == 2
    assert path.read_text() == "My own notes."
