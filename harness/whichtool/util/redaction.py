"""Finds keys, tokens and passwords, and replaces each with a placeholder.

Suites, tools and replies are redacted as they are read, so what is sent, scored and stored is the
same text. `write_file` and `printable` redact once more, for text that came by another way.

A placeholder depends only on its secret, so it is the same in every file and on every machine.
Redacting twice changes nothing.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, unquote, urlsplit

MARK = "REDACTED"
SECRET_NAME = re.compile(
    r"(^|[_-])((api|access|private|secret|subscription)?key|token|secret|(pg)?password|passwd"
    r"|passphrase|pass|pat|credentials?|authorization|auth|cookie|jwt|sig)$",
    re.IGNORECASE,
)
"""The name of an environment variable, a header or a setting that may hold a secret."""

_MIN_LENGTH = 8
_PLACEHOLDER = re.compile(rf"{MARK}[0-9A-F]{{8,}}")
_KEY_PREFIX = re.compile(r"sk-ant-[a-z]+\d\d-|(?:[a-z]{2,7}[-_]){1,2}|A[A-Z]{3}|AIza|")
# Escapes are consumed, so that the `n` of `\n` does not become the first letter of a key.
_LONG_WORD = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|([\w./+:-]{16,8192})", re.ASCII)
_BASE64_DATA = re.compile(r"[A-Za-z0-9+/]{200,}|[\w-]{300,}")
"""An image or a thought signature, in which a key's prefix can occur by chance."""
_MORE_KEYS = (
    r"hf_[A-Za-z0-9]{34,}",
    r"gsk_[A-Za-z0-9]{48,}",
    r"xai-[A-Za-z0-9]{60,}",
    r"sk-or-v1-[0-9a-f]{64}",
)
"""Hugging Face, Groq, xAI and OpenRouter, for which the library has no rule."""
# The library's rule takes any text up to an END line, which in a file may be many cases later.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z\d\s\\]+PRIVATE[\s\\]+KEY[A-Z\s]*-----
    (?: (?:[\s\\nr]+(?:Proc-Type|DEK-Info|Version):\s[\w,.-]+)*
        [A-Za-z\d+/=\s\\]+ -----END[A-Z\d\s\\]+-----
      | (?:(?:\s|\\+[nr])+[A-Za-z\d+/=]{16,})+  # a key that was cut short
    )""",
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"""(://[^\s/:@"']*:)(?![$<{*\[%])([^\s/"'\\]+)(?=@)""")
_AUTHORIZATION = re.compile(r"(B(?:earer|asic) +)([\w.~+/-]{11,}[\w+/]=*)", re.ASCII)
_EXAMPLE_PASSWORD = re.compile(r"(my|your)?_?(pass(word|wd)?|pwd?|secret)|x+", re.IGNORECASE)
# Narrower than SECRET_NAME, because in users' data `key` and `page_token` hold ordinary ids.
_LABEL = (
    r"password|passwd|passphrase|(?:api|access|secret|private)[ _-]?key|(?:client|api)[ _-]?secret"
    r"|(?:access|auth|refresh|api|session|bot)[ _-]?token|(?<![\w-])(?P<vague>token|secret)"
)
_LABEL_AS_KEY = re.compile(rf"(?:{_LABEL})$", re.IGNORECASE)
_LABEL_IN_TEXT = re.compile(
    rf"""(?:{_LABEL})(?:\\?["'])?(?:\ *[:=]\ *|\ is:?\ )
    (?:\\?["'`](?P<quoted>[^\s"'`\\]+)\\?["'`]|(?P<bare>(?:(?!["'`\\,;&])[!-~])+))""",
    re.IGNORECASE | re.VERBOSE,
)


def placeholder(secret: str) -> str:
    """Return the text that stands for a secret, such as `ghp_REDACTED3F9A...`.

    It has the secret's length, from 16 to 128 characters, and the public prefix of a known kind of
    key. So it still fits a schema's `pattern` or a `$regex` that describes such keys.
    """
    is_known_kind = len(secret) >= 16 and any(rule.fullmatch(secret) for rule in _key_rules())
    match = _KEY_PREFIX.match(secret) if is_known_kind else None
    start = (match[0] if match else "") + MARK
    digits = hashlib.shake_256(secret.encode("utf-8", "replace")).hexdigest(64).upper()
    return start + digits[: max(8, min(len(secret), 128) - len(start))]


def find_placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def count_placeholders(text: str) -> int:
    """Return the number of distinct secrets that were replaced in a text."""
    return len(find_placeholders(text))


def same_secret(first: str, second: str) -> bool:
    """Whether one text is the placeholder of the other."""
    if MARK in second:
        first, second = second, first
    return MARK in first and first == placeholder(second)


class Redactor:
    """Replaces the secrets that their form gives away, those of the environment, and `secrets`."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = {*filter(None, secrets), *_environment_secrets()}
        forms = {form: secret for secret in known for form in _encoded_forms(secret)}
        self._forms = sorted(forms.items(), key=lambda item: (-len(item[0]), item))

    def text(self, text: str) -> str:
        if "-----BEGIN" in text:
            text = _PRIVATE_KEY.sub(_redact_private_key, text)
        # Whole keys come first, because a known value may be only a part of one.
        if len(text) >= 16:
            text = _LONG_WORD.sub(_redact_long_word, text)
        for form, secret in self._forms:
            if form in text:
                text = text.replace(form, placeholder(secret))
        if "://" in text:
            text = _URL_PASSWORD.sub(_redact_url_password, text)
        if "Bearer " in text or "Basic " in text:
            text = _AUTHORIZATION.sub(_redact_authorization, text)
        return text

    def data(self, data: Any) -> Any:
        """Redact every string in JSON data, including the keys."""
        return _map_strings(data, self.text)


def redact(text: str) -> str:
    return Redactor().text(text) if len(text) >= _MIN_LENGTH else text


def redact_data(data: Any, placeholders: Collection[str] = ()) -> Any:
    """Redact JSON data. A value that is labelled as a secret anywhere is replaced everywhere.

    So is a word that one of `placeholders` stands for, whose label was in other data.
    """
    words = re.findall(r"""[^\s"'\\]{8,}""", str(data)) if placeholders else ()
    known = [word for word in words if placeholder(word) in placeholders]
    return Redactor([*labelled_secrets(data), *known]).data(data)


def labelled_secrets(data: Any, key: str = "") -> Iterator[str]:
    """The values in JSON data that only their label shows to be secrets, as in `password=...`."""
    if isinstance(data, dict):
        for name, value in data.items():
            # A matcher's operand and a parameter's default belong to the name above them.
            inherits = name in ("default", "$text", "$one_of", "$optional")
            yield from labelled_secrets(value, key if inherits else str(name))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from labelled_secrets(item, key)
    elif isinstance(data, str) and len(data) >= _MIN_LENGTH:
        if (label := _LABEL_AS_KEY.search(key)) and _fits_label(data, label):
            yield data
        may_have_label = re.search("pass|key|secret|token", data.lower())  # far quicker to rule out
        for match in _LABEL_IN_TEXT.finditer(data) if may_have_label else ():
            if _fits_label(value := match["quoted"] or match["bare"].rstrip(".?:)]}"), match):
                yield value
        if "://" in data or "Bearer " in data or "Basic " in data:
            passwords = (match[2] for match in _URL_PASSWORD.finditer(data))
            yield from filter(_may_be_password, passwords)
            yield from filter(_is_token, (match[2] for match in _AUTHORIZATION.finditer(data)))


def redact_defaults(schema: Any, name: str = "") -> Any:
    """Redact the defaults that `password: str = os.environ[...]` leaves in a JSON Schema.

    The parameter's name and the environment agree here, so even a short word counts as a secret.
    """
    if isinstance(schema, list):
        return [redact_defaults(item, name) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: redact_defaults(value, key) for key, value in schema.items()}
    default = schema.get("default")
    is_candidate = default and isinstance(default, str) and _LABEL_AS_KEY.search(name)
    if is_candidate and default in os.environ.values():
        result["default"] = placeholder(str(default))
    return result


def looks_like_key(word: str) -> bool:
    """Whether a word of a command or of a URL's path may be a key.

    Ids and hashes look the same, so this is not for cases, tools or replies.
    """
    if MARK in word or len(word) < 12 or not re.fullmatch(r"[\w.~+=:-]+", word):
        return False
    is_random = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", word)) >= 4 or any(
        not (run.isalpha() and (run.islower() or run.istitle()))
        for run in re.findall(r"[A-Za-z\d]{12,}", word)
    )
    is_named = re.search(r"(?i)(secret|token|passw|^(sk|pat|tok|key)[_-]).*\d", word)
    return is_random or bool(is_named) or redact(word) != word


def url_secrets(url: str) -> list[str]:
    """The segments of an endpoint's path that may be keys."""
    try:
        return [part for part in urlsplit(url).path.split("/") if looks_like_key(unquote(part))]
    except ValueError:
        return []


def redact_url(url: str) -> str:
    return Redactor(url_secrets(url)).text(url)


@cache
def _key_rules() -> list[re.Pattern[str]]:
    """LangSmith's rules for traces. Only the patterns are used, and nothing is sent anywhere."""
    from langsmith.anonymizer import DEFAULT_SECRET_RULES

    rules = (re.compile(rule["pattern"]) for rule in DEFAULT_SECRET_RULES)
    # The rules that ignore case go by a value's label, and would replace ids such as `page_token`.
    patterns = [rule.pattern.removeprefix(r"\b") for rule in rules if not rule.flags & re.I]
    # A key must start a word, or an id of `task-` and 32 digits would hold an `sk-` key.
    return [re.compile(rf"(?<![A-Za-z0-9])(?:{text})") for text in (*patterns, *_MORE_KEYS)]


def _environment_secrets() -> Iterator[str]:
    """Words such as the `postgres` of `POSTGRES_PASSWORD` are left, as cases use them too."""
    for name in filter(_is_secret_name, os.environ):
        value = os.environ.get(name, "").strip()
        if re.search(r"(?<!API)(?<!ACCESS)(?<!SECRET)(?<!PRIVATE)_KEY$|AUTH$", name.upper()):
            # It may hold a setting, such as SORT_KEY=created_at or AUTH=service_account.
            is_secret = len(value) >= 12 and _may_be_password(value)
        else:
            is_secret = _may_be_password(value) or (len(value) >= 12 and not value.isdigit())
        if is_secret and MARK not in value and not os.path.exists(value):
            yield value


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return bool(SECRET_NAME.search(name))


def _may_be_password(value: str) -> bool:
    """Whether a value mixes letters and digits, and is no variable, template or placeholder."""
    return (
        len(value) >= _MIN_LENGTH
        and MARK not in value
        and not re.search(r"\s|^[$<{\[]|://", value)
        and bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    )


def _fits_label(value: str, label: re.Match[str]) -> bool:
    if label["vague"]:  # A `token` may be a coin's address, and a `secret` the name of one.
        is_mixed_case = value not in (value.lower(), value.upper())
        return is_mixed_case and not value.startswith("0x") and looks_like_key(value)
    return _may_be_password(value)


@lru_cache(maxsize=1024)
def _encoded_forms(secret: str) -> frozenset[str]:
    """A secret as it may appear in plain text, a URL, JSON, quoted YAML or a `$regex`."""
    in_url, in_json = quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1]
    escaped = secret.replace("/", r"\/"), secret.replace("'", "''"), re.escape(secret)
    return frozenset({secret, in_url, in_json, *escaped})


def _redact_long_word(match: re.Match[str]) -> str:
    word = match[1]
    return _redact_keys(word) if word and not _BASE64_DATA.fullmatch(word) else match[0]


@lru_cache(maxsize=4096)
def _redact_keys(word: str) -> str:
    def replace(match: re.Match[str]) -> str:
        key = match[0].rstrip(".")
        is_name = not re.search(r"[A-Z\d]", key)  # such as sk-admin-list-all-open-tickets
        return match[0] if is_name or MARK in key else placeholder(key) + match[0][len(key) :]

    if not re.search(r"[A-Z\d]", word):
        return word
    for rule in _key_rules():
        word = rule.sub(replace, word)
    return word


def _redact_private_key(match: re.Match[str]) -> str:
    """The key's line breaks and indentation differ between JSON, YAML and plain text."""
    return placeholder(re.sub(r"\\+[nr]|[\s\\]", "", match[0]))


def _redact_url_password(match: re.Match[str]) -> str:
    is_secret = MARK not in match[2] and not _EXAMPLE_PASSWORD.fullmatch(match[2])
    return match[1] + placeholder(match[2]) if is_secret else match[0]


def _redact_authorization(match: re.Match[str]) -> str:
    return match[1] + placeholder(match[2]) if _is_token(match[2]) else match[0]


def _is_token(word: str) -> bool:
    """Whether the word after "Bearer" or "Basic" is a credential, as both are also English."""
    return _may_be_password(word) and looks_like_key(word.replace("/", ""))


def _map_strings(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {_map_strings(key, change): _map_strings(item, change) for key, item in data.items()}
    if isinstance(data, list):
        return [_map_strings(item, change) for item in data]
    return data
