import pytest

import whichtool

FORMS = "Fills PDF forms. Use it when they say 'sign what's here'."


@pytest.mark.parametrize(
    ("name", "description", "found"),
    [
        ("3d-print", "Slices meshes for a printer.", []),
        ("other", "Slices meshes for a printer.", ["differs from the name of its folder"]),
        ("3D--print", "Slices meshes for a printer.", ["lower-case", "differs"]),
        ("a" * 65, "Slices meshes for a printer.", ["the limit is 64", "differs"]),
        ("3d-print", "Slices meshes. " * 80, ["the limit is 1,024"]),
        ("3d-print", "Slices meshes. " * 120, ["the limit is 1,024", "cut from 1,799 to 1,536"]),
        ("3d-print", FORMS, ["is similar to that of"]),
        ("3d-print", 'Slices meshes, as for "Sign what\'s here!"', ["shares the phrase"]),
        ("3d-print", 'Slices meshes. For "sign what\'s here", use pdf-forms.', []),
    ],
)
def test_the_formats_limits_and_overlaps(write, name, description, found):
    write("skills/pdf-forms/SKILL.md", f"---\ndescription: {FORMS}\n---\n")
    write("skills/3d-print/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\n")
    messages = [finding.message for finding in whichtool.lint_source("skills:skills")]
    assert len(messages) == len(found)
    assert all(part in message for part, message in zip(found, messages, strict=True))
