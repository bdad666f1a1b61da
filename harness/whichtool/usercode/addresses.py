"""How to reach an MCP server: its command or URL, with `$VAR` expanded and its secrets identified.

Any value from the environment, a header or a `NAME=value` may be a secret. Such values are left out
of labels, and redacted from whatever the server prints.
"""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from whichtool.util.errors import InputError, Problem
from whichtool.util.redaction import looks_like_key, url_secrets

_VARIABLE = re.compile(r"\$(?:(\$)|\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))", re.ASCII)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_HEADER = re.compile(r"([!#%&'*+.^_`|~\w-]+) *:(.*)", re.ASCII | re.DOTALL)
_URL = re.compile(r"https?://", re.IGNORECASE)
_SHELL_WORD = r"""(?:"[^"]*"|'[^']*'|\S)+"""
_SECRET_WORD = re.compile(
    r"token|key|secret|pass|pwd|auth|header|credential|bearer|(?<![a-z])pat\b|^-p\b", re.IGNORECASE
)
_TOKEN_LIKE = re.compile(r"(?=.*\d)\w[\w=-]{11,}")
_KEY_LIKE = re.compile(r"(?!.*[\s/]).*(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{14,}.*")
"""A value that looks like a key whatever its name. `us-central1-a` and paths do not match."""
_PASSWORD = re.compile(r"://[^\s/:]*:([^\s/]+)@")
_INNER_URL = re.compile(r"://(?:([^\s/]*)@)?[^\s/?]*([^\s\"']*)")
"""A URL inside other text. The groups are its login, and its path with the query."""
_INNER_PAIR = re.compile(
    r"""(?<![\w/@-])(?=(-[\w-]+(?=\s)|[\w-]+(?=["']?\s*[=:]))["']?\s*[=:]?\s*
    (?:(?:Bearer|Basic)\s+)?
    (?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s;&"']+)))""",
    re.VERBOSE,
)
"""`name=x`, `"name": "x"` and `--name x`, even where one is nested in another."""
_CD_PREFIX = re.compile(rf"cd\s+({_SHELL_WORD})\s+&&\s+")
_COMMAND_SECRET = re.compile(
    rf"""(?<=[:\s])([\w-]+=){_SHELL_WORD}
    | (?<=\s)(--?[\w-]*(?:token|key|secret|pass(?:word|wd)?|pwd|auth|header|credential|bearer
        |(?<=-)pat)s?\s+
        # -p also takes a port, a version, a path or the package that npx runs.
        | (?<!npx\s)(?<!npx\s-y\s)(?-i:-p)\s+(?![@./~]|\d{{1,5}}(?:[.:]\d+)*(?:\s|$))
      )(?!-){_SHELL_WORD}
    | (://)[^\s/]+(?=@)
    | ([?&][\w-]+=)[^\s&'"]+""",
    re.IGNORECASE | re.VERBOSE,
)
"""Possible secrets in a command: `NAME=x`, `--api-key x`, and the login and query of a URL.

The group that matches is the text before the value.
"""
_JSON_MEMBER = re.compile(r"""([\w-]+)\\?"\s*:\s*\\?"(?:Bearer |Basic )?([^"\\]+)""")
_FILE_NAME = re.compile(r"^[./~]|\.[a-z]{1,4}$")


@dataclass(repr=False)
class Address:
    """A server's URL and headers, or its command and environment."""

    label: str
    """The name of the server in messages, which holds no secret."""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    """Every value that may be a secret."""
    cwd: Path = Path()
    sse: bool = False
    """Whether the URL speaks the older HTTP+SSE transport."""
    in_file: bool = False
    """Whether it comes from a host's configuration file, which changes our advice on errors."""

    def redact(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            # Redacting every "1" because of DEBUG=1 would garble the message and hide nothing.
            text = text.replace(secret, "***") if len(secret) > 3 else text
        return text

    def sure_secrets(self) -> list[str]:
        """The values that are certainly secrets, longest first. The others may be settings."""
        words = (part for word in self.command for part in word.split("=", 1))
        flags = [(flag, value) for flag, value in pairwise(words) if flag.startswith("-")]
        query = parse_qsl(urlsplit(self.url).query)
        named = [*self.env.items(), *self.headers.items(), *flags, *query]
        found = {value.rpartition(" ")[2] for name, value in named if _SECRET_WORD.search(name)}
        found = found & self.secrets | set(filter(_KEY_LIKE.fullmatch, self.secrets))
        found.update(key for text in self._texts() for key in _secrets_in(text))
        found.update(_unnamed_secrets(shlex.join([self.url, *self.command])))
        return sorted((key for key in found if len(key) >= 8), key=len, reverse=True)

    def _texts(self) -> list[str]:
        return [self.url, *self.command, *self.env.values(), *self.headers.values()]

    def refuse(self, message: str) -> InputError:
        return InputError(Problem(message, self.label))

    def variable(self, name: str) -> str:
        """Read an environment variable, and remember its value as a possible secret."""
        if not os.environ.get(name):
            raise self.refuse(
                f"the environment variable {name} is not set. Export it, or put it in a .env file."
            )
        self.secrets.add(os.environ[name].strip())
        return os.environ[name]

    def expand(self, text: str) -> str:
        return _VARIABLE.sub(lambda match: match[1] or self.variable(match[2] or match[3]), text)

    def set_command(self, words: list[str], env: dict[str, str]) -> None:
        self.command, self.env = words, env
        values = list(env.values())
        # A whole command line may have been given as one word.
        lines = [shlex.join(words), *(f" {word}" for word in words if " " in word)]
        for line in lines:
            values += (
                _name_and_value(match)[1].strip("\"'") for match in _COMMAND_SECRET.finditer(line)
            )
        self._add_secrets([*values, *filter(_TOKEN_LIKE.fullmatch, " ".join(words).split())])

    def set_url(self, url: str, headers: Mapping[str, str]) -> None:
        try:
            parts = urlsplit(url)
            if not _URL.match(url) or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise self.refuse("is not a valid URL. Check its host and port.") from None
        self.url, self.headers = url, {name: value.strip() for name, value in headers.items()}
        for name, value in self.headers.items():
            if not (value.isascii() and value.isprintable()):
                raise self.refuse(f"the header {name} holds a line break or non-ASCII text.")
        self._add_secrets([parts.password or "", *(value for _, value in parse_qsl(parts.query))])
        self._add_secrets(
            [*self.headers.values(), *filter(_TOKEN_LIKE.fullmatch, parts.path.split("/"))]
        )

    def _add_secrets(self, values: Sequence[str]) -> None:
        self.secrets.update(values, _unnamed_secrets(shlex.join([self.url, *self.command])))
        self.secrets.update(value.rpartition(" ")[2] for value in values)  # after "Bearer"
        self.secrets.update(key for text in self._texts() for key in _secrets_in(text))


def _name_and_value(match: re.Match[str]) -> tuple[str, str]:
    """Split a match of `_COMMAND_SECRET` into the text before the value, and the value."""
    name = match[match.lastindex or 0]
    return name, match[0].removeprefix(name)


def _secrets_in(text: str) -> set[str]:
    """The secrets inside a longer value: a URL, JSON, a connection string or a command."""
    found = set(_PASSWORD.findall(text))
    for login, rest in _INNER_URL.findall(text):
        found.update(filter(_KEY_LIKE.fullmatch, re.split("[:/?&=]", f"{login}/{rest}")))
    for name, *forms in _INNER_PAIR.findall(text):
        value = "".join(forms).rpartition(" ")[2]
        if (_SECRET_WORD.search(name) and not value.startswith(("-", "/"))) or _KEY_LIKE.fullmatch(
            value
        ):
            found.add(value)
    return found | set(map(unquote, found))


def _unnamed_secrets(command: str) -> list[str]:
    """The secrets that no flag names: a key as an argument, in a URL's path, or inside JSON."""
    found = [
        value
        for name, value in _JSON_MEMBER.findall(command)
        if _SECRET_WORD.search(name) and len(value) > 3 and not _VARIABLE.search(value)
    ]
    for word in re.split(r"""[\s"',]+|(?<=\w)=(?=\w)""", command.removeprefix("mcp:")):
        if _URL.match(word):
            found += url_secrets(word)
        elif looks_like_key(word.replace("/", "-")) and not word.startswith("-"):
            found += [] if _FILE_NAME.search(word) or os.path.exists(word) else [word]
    return sorted(dict.fromkeys(found), key=len, reverse=True)


def source_label(source: str) -> str:
    """A source without its possible secrets, so that it can be printed or stored."""
    if not source.startswith("mcp:"):
        return source
    if _URL.match(source[4:].strip()):
        label = re.sub(r"//[^/]*@", "//", re.split("[?#]", source)[0])
    else:
        label = _COMMAND_SECRET.sub(r"\1\2\3\4***", source)
    for secret in _unnamed_secrets(label):
        label = label.replace(secret, "***")
    return label


def split_folder(source: str) -> tuple[str, str]:
    """Split `mcp:cd FOLDER && COMMAND` into the folder, which may be empty, and the command."""
    text = source.removeprefix("mcp:").strip()
    match = _CD_PREFIX.match(text)
    return (match[1], text[match.end() :]) if match else ("", text)


def parse_address(source: str, headers: Sequence[str], base: Path = Path()) -> Address:
    """Parse `mcp:URL` or `mcp:[cd FOLDER &&] [NAME=VALUE ...] COMMAND`."""
    address, (folder, text) = Address(source_label(source)), split_folder(source)
    if _URL.match(text) or (_VARIABLE.fullmatch(text) and _URL.match(address.expand(text))):
        address.set_url(address.expand(text), dict(_parse_headers(address, headers)))
        return address
    words, env = _split_command(address, text), {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, value = words.pop(0).partition("=")
        env[name] = address.expand(value)
    if not words:
        raise address.refuse("the server is missing. Write mcp:COMMAND or mcp:https://HOST/PATH.")
    address.cwd = base / address.expand(
        os.path.expanduser("".join(_split_command(address, folder)))
    )
    address.set_command([address.expand(os.path.expanduser(word)) for word in words], env)
    return address


def _split_command(address: Address, text: str) -> list[str]:
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise address.refuse(f"the command cannot be parsed: {str(error).lower()}.") from None


def _parse_headers(address: Address, headers: Sequence[str]) -> Iterator[tuple[str, str]]:
    for number, header in enumerate(headers, 1):
        if not (match := _HEADER.fullmatch(header.strip())):
            raise address.refuse(f"header {number} is not in the form `Name: value`.")
        yield match[1], address.expand(match[2])


def replace_secrets_with_variables(
    source: str, headers: Sequence[str]
) -> tuple[str, list[str], list[str]]:
    """Replace each possible secret with a variable, so that a source can be written to a file.

    Returns the source, its headers, and the names of the variables that they now need.
    """
    values: dict[str, str] = {}

    def variable(name: str, value: str) -> str:
        if _VARIABLE.search(value.replace("$$", "")):
            return value
        stem = re.sub(r"\W+", "_", name).strip("_")
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        free = next(name for name in names if values.setdefault(name, value) == value)
        return f"${{{free}}}"

    def replace(match: re.Match[str]) -> str:
        name, value = _name_and_value(match)
        if _ASSIGNMENT.fullmatch(name):
            is_plain = len(value) <= 3 or os.path.exists(value)
            return match[0] if is_plain else name + variable(name, value)
        if name.startswith("-") and not _SECRET_WORD.search(name):
            return match[0]
        return name + variable(f"MCP_{name.strip('-?&:/').upper() or 'LOGIN'}", value)

    text = source
    if source.startswith("mcp:"):
        text = _COMMAND_SECRET.sub(replace, source)
        for secret in _unnamed_secrets(text):
            text = text.replace(secret, variable("MCP_SECRET", secret))
    pairs = (header.partition(":") for header in headers)
    kept = [f"{name}: {variable(f'MCP_{name.upper()}', value.strip())}" for name, _, value in pairs]
    return text, kept, list(values)
