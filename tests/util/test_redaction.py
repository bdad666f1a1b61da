"""Which text is a secret, and what stands for it. Every secret here is made up."""

import json
import re
import uuid

import pytest

from made_up import ANTHROPIC, AWS, GITHUB, JWT, PASSWORD, PRIVATE_KEY, random_text
from whichtool.util.document import parse_document, redact_yaml
from whichtool.util.redaction import placeholder, redact, redact_data, redact_url
from whichtool.util.text import shorten
from whichtool.util.yaml_writer import dump_yaml


@pytest.mark.parametrize("secret", [ANTHROPIC, GITHUB, AWS, JWT, "hf_" + random_text(34)])
@pytest.mark.parametrize("around", ["{}", "Use {}.", "密钥{}です", r"a\n{}", "k%3D{}", "KEY_{}"])
def test_a_key_is_replaced_wherever_it_stands(secret, around):
    redacted = redact(around.format(secret))
    assert redacted == around.format(placeholder(secret)) == redact(redacted)
    assert secret[-12:] not in redacted


@pytest.mark.parametrize(
    "text",
    [
        str(uuid.UUID(int=7**45)),
        "commit " + "9f86d081" * 5,
        "task-" + "9f86d081" * 4,
        "risk-admin-dashboard-settings-2024",
        "page_token=" + random_text(30),
        "call_" + random_text(24),
        "token: 0x" + "aB3d" * 10,
        "secret: db-credentials-v2",
        "api_key=${MY_KEY_2}",
        "The password is required. Basic authentication, or a Bearer token.",
        "postgres://user:password@localhost/db",
        "http://localhost:8000/users/ada@example.org",
        random_text(300) + "/AIza" + random_text(300),
    ],
)
def test_ids_hashes_and_prose_stay(text):
    assert redact_data([text]) == [text]


@pytest.mark.parametrize(
    "labelled",
    [
        f"My password is {PASSWORD}.",
        f"DB_PASSWORD={PASSWORD}",
        json.dumps({"apiKey": PASSWORD}),
        f"postgres://ada:{PASSWORD}@db/x",
        {"new_password": {"$text": PASSWORD}},
    ],
)
def test_a_labelled_value_is_replaced_where_it_has_no_label_too(labelled):
    redacted = redact_data([labelled, PASSWORD])
    assert redacted[1] == placeholder(PASSWORD)
    assert PASSWORD not in str(redacted)
    assert redact_data(redacted) == redacted


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("MY_TOKEN", PASSWORD, True),
        ("DB_PASSWORD", "correct-horse-battery", True),
        ("STRIPE_KEY", random_text(20), True),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("SORT_KEY", "last_modified_at", False),
        ("BUILD_ID", random_text(20), False),
    ],
)
def test_the_values_of_secret_variables(name, value, is_secret, monkeypatch):
    monkeypatch.setenv(name, value)
    assert redact(f"got {value}") == f"got {placeholder(value) if is_secret else value}"


def test_a_placeholder_keeps_the_form_of_a_key_and_is_the_same_in_every_release():
    assert re.fullmatch("ghp_[A-Za-z0-9]{36}", placeholder(GITHUB))
    assert re.fullmatch("AKIA[A-Z0-9]{16}", placeholder(AWS))
    assert placeholder("hunter" + "22x") == "REDACTEDAB8A65D7"


def test_a_private_key_has_one_placeholder_however_it_is_quoted():
    data = {"block": f"Sign with\n{PRIVATE_KEY}\nplease", "result": json.dumps([PRIVATE_KEY])}
    mark = redact(PRIVATE_KEY)
    wanted = {"block": f"Sign with\n{mark}\nplease", "result": json.dumps([mark])}
    assert mark.startswith("REDACTED")
    assert parse_document(redact_yaml(dump_yaml(data)), "x").data == wanted == redact_data(data)


def test_a_private_key_without_its_end_takes_no_other_text_with_it():
    cases = [{"question": PRIVATE_KEY[:80]}, {"question": "Hello"}, {"question": PRIVATE_KEY}]
    first, second, _ = parse_document(redact_yaml(dump_yaml(cases)), "x").data
    assert (first["question"][:8], second) == ("REDACTED", cases[1])


def test_a_cut_leaves_no_part_of_a_key():
    assert GITHUB[:12] not in shorten(f"Bad key {GITHUB}", 30)


@pytest.mark.parametrize(
    "path", ["openai/deployments/gpt-4o-mini-2024-07-18", "compatible-mode/v1"]
)
def test_an_ordinary_path_of_an_endpoint_stays(path):
    assert redact_url(f"http://localhost/{path}") == f"http://localhost/{path}"
