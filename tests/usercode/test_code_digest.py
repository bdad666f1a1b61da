"""The hash of a model or a check changes with the project code that it imports, and no other."""

from pathlib import Path

import pytest

from whichtool.loading.checks import check_digests
from whichtool.usercode.code_digest import code_digest

FILES = {
    "pyproject.toml": "",
    "agent.py": "import json, prompts\ndef model(messages, tools):\n    from shop.api import ask\n",
    "prompts.py": "import agent\nTEXT = 1",
    "src/shop/__init__.py": "",
    "src/shop/api.py": "from . import routes\nfrom .deep.words import TEXT",
    "src/shop/routes.py": "from shop import (\n    newer,\n)\nsyntax of a later Python",
    "src/shop/newer.py": "",
    "src/shop/deep/__init__.py": "",
    "src/shop/deep/words.py": "from ..base import *",
    "src/shop/base.py": "",
    "src/shop/unused.py": "",
}


@pytest.mark.parametrize("source", ["python:agent.py:model", "python:agent:model"])
def test_an_edit_to_any_imported_module_is_noticed(write, source):
    for name, text in FILES.items():
        write(name, text)
    original, unnoticed = code_digest(source, Path()), []
    for name, text in FILES.items():
        write(name, f"{text}\nEDITED = 1")
        if code_digest(source, Path()) == original:
            unnoticed.append(name)
        write(name, text.replace("\n", "\r\n"))
    assert unnoticed == ["pyproject.toml", "src/shop/unused.py"]
    assert code_digest(source, Path()) == original


def test_a_new_tool_description_is_no_edit_to_a_check_that_imports_the_tool(write):
    write("check.py", "from shop import dig")

    def digests(docstring, result):
        write("shop.py", f'def dig():\n    """{docstring}"""\n    return {result}')
        return check_digests({"deep": "python:check.py:dig"}, None)

    assert digests("Dig.", 1) == digests("Dig\n    a hole.", 1) != digests("Dig.", 2)
