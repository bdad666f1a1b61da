"""The sample project, a library's desk, and the scripted model that answers its questions."""

import json
import re
import shutil
from pathlib import Path

from scripted import calls, prose

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASE = SAMPLES / "release-0.1"
RECORDED_URL = "http://127.0.0.1:47615/v1"
"""Where the model was when the samples were made. No test sends anything there."""
ANY_AGE = ("--max-age", "1e10")
"""The samples' replies have long expired."""
CACHED_MODELS = ("direct/clerk", "openai/clerk")


def sample(name):
    return json.loads((RELEASE / name).read_bytes())


def unpack(url, *folders):
    """Copy sample folders into the current one, with the model's address changed to `url`."""
    for folder in folders:
        shutil.copytree(RELEASE / folder, ".", dirs_exist_ok=True)
    for path in Path().rglob("*"):
        if path.suffix in (".yaml", ".json"):
            edit(path, RECORDED_URL, url)


def edit(path, old, new):
    Path(path).write_bytes(Path(path).read_bytes().replace(old.encode(), new.encode()))


def clerk(request):
    """Is right, except that it needs one repair, renews when told not to, and needs wording."""
    if not request.tools:
        return _writer(request)
    question, last = request.question, request.body["messages"][-1]
    if question == "Goodbye.":
        return prose("Goodbye.")
    if question == "When do you open?":
        return _call(request, "open")
    if "Woolf for three" in question:
        return _call(request, "Extend", 3) if last["role"] == "tool" else _search(request, "Woolf")
    if "ten days" in question:
        return _call(request, "Extend", 10 if last["role"] == "tool" else "ten")
    if "week" in question or "Achebe?" in question.partition("stock")[2]:
        return _call(request, "Extend", 7)
    if "audio" in question:
        return _search(request, "Brontë", "audio")
    return _search(request, question.removeprefix("Anything by ").removesuffix("?"))


def forgetful(request):
    """The clerk on a day when it searches for nothing."""
    return prose("No idea.") if request.question.startswith("Anything by") else clerk(request)


def _search(request, *values):
    return _call(request, "catalogue", *values)


def _call(request, word, *values):
    """Goes by descriptions and by the order of parameters, so that opaque names do not matter."""
    for tool in request.tools:
        if word in tool["description"]:
            names = tool["parameters"].get("properties", {})
            return calls((tool["name"], dict(zip(names, values, strict=False))))
    return prose("I cannot do that.")


def _writer(request):
    if "JSON" in request.body["messages"][0]["content"]:
        return prose(json.dumps(_answer_in_json(request.question)))
    # The release, against which the samples are recorded, asks for plain text.
    if "Tool: find_books" in request.question and "wants this done" not in request.question:
        return prose("Search the catalogue.")
    values = re.findall(r"^- .+?: (.+)$", request.question, re.MULTILINE)
    return prose(f"I need {' and '.join(values) or 'a chat'}, please.")


def _answer_in_json(prompt):
    if prompt.startswith("Tool: find_books"):
        return {"description": "Search the catalogue."}
    if "no-call" in prompt.splitlines()[0]:
        return [{"kind": "no-call", "question": "Goodbye."}]
    call = {"tool": "find_books", "arguments": {"author": "Lorca"}}
    return [
        {"kind": "direct", "question": "When do you open?", "call": None},
        {"kind": "direct", "question": "Anything by Lorca?", "call": call},
    ]


def upgrade_project():
    """Take the two steps that the changelog asks of the unpacked project."""
    # A case whose own tools have no name in common with the named tools moves to another suite.
    desk = Path("desk.yaml")
    desk.write_text(re.sub(r"  - id: own-tools\n(    .*\n)+", "", desk.read_text("utf-8")), "utf-8")
    # Questions that differ only in a value are one group, unless each is given its own.
    shelf = Path("shelf.yaml")
    shelf.write_text(
        re.sub(r"\{id: (\w+),", r"{id: \1, group: \1,", shelf.read_text("utf-8")), "utf-8"
    )
