"""How to reach an MCP server: a source and headers, with `$VAR` expanded and secrets known.

Whatever came from the environment, a header or a `NAME=value` may be a secret, so it is in no
label and is blanked in whatever the server says.
"""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from whichtool.errors import InputError, Problem

_VARIABLE = re.compile(r"\$(?:(\$)|\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))", re.ASCII)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_HEADER = re.compile(r"([!#%&'*+.^_`|~\w-]+) *:(.*)", re.ASCII | re.DOTALL)
_URL = re.compile(r"https?://", re.IGNORECASE)
_WORD = r"""(?:"[^"]*"|'[^']*'|\S)+"""
_SECRETS = re.compile(
    rf"""(?<=[:\s])([\w-]+=){_WORD}
    | (?<=\s)(--?[\w-]*(?:token|key|secret|password|auth|header)s?\s+)(?!-){_WORD}
    | (://)[^\s/]+(?=@)
    | ([?&][\w-]+=)[^\s&'"]+""",
    re.IGNORECASE | re.VERBOSE,
)
"""In a command: `NAME=x`, `--api-key x`, and the user and query of a URL."""


@dataclass(repr=False)
class Address:
    label: str
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)

    def blank(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            # Blanking every "1" because of DEBUG=1 would garble the message and hide nothing.
            text = text.replace(secret, "***") if len(secret) > 3 else text
        return text

    def refuse(self, message: str) -> InputError:
        return InputError(Problem(message, self.label))

    def expand(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            if found[1]:
                return "$"
            name = found[2] or found[3]
            if not os.environ.get(name):
                raise self.refuse(f"the environment variable {name} is not set. Set it.")
            self.secrets.add(os.environ[name].strip())
            return os.environ[name]

        return _VARIABLE.sub(value, text)


def label_of(source: str) -> str:
    """A source as it may be printed or stored."""
    if not source.startswith("mcp:"):
        return source
    if _URL.match(source[4:].strip()):
        return re.sub(r"//[^/]*@", "//", re.split("[?#]", source)[0])
    return _SECRETS.sub(r"\1\2\3\4***", source)


def address_of(source: str, headers: Sequence[str]) -> Address:
    address, text = Address(label_of(source)), source.removeprefix("mcp:").strip()
    if _URL.match(text) or (_VARIABLE.fullmatch(text) and _URL.match(address.expand(text))):
        _set_url(address, text, headers)
        return address
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise address.refuse(f"the command cannot be split: {str(error).lower()}.") from None
    while words and _ASSIGNMENT.match(words[0]):
        name, _, value = words.pop(0).partition("=")
        address.env[name] = address.expand(value)
    address.secrets.update(address.env.values())
    for found in _SECRETS.finditer(text):
        address.secrets.add(found[0].removeprefix(found[found.lastindex or 0]).strip("\"'"))
    if not words:
        raise address.refuse("name a server: mcp:COMMAND or mcp:https://HOST/PATH.")
    address.command = [address.expand(os.path.expanduser(word)) for word in words]
    return address


def _set_url(address: Address, text: str, headers: Sequence[str]) -> None:
    address.url = address.expand(text)
    try:
        parts = urlsplit(address.url)
        if not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        raise address.refuse("is not a valid URL. Check its host and port.") from None
    address.secrets.update([parts.password or "", *(v for _, v in parse_qsl(parts.query))])
    for number, header in enumerate(headers, 1):
        if not (found := _HEADER.fullmatch(header.strip())):
            raise address.refuse(f"header {number} is not in the form `Name: value`.")
        value = address.expand(found[2]).strip()
        if not (value.isascii() and value.isprintable()):
            raise address.refuse(f"the header {found[1]} holds a line break or non-ASCII text.")
        address.headers[found[1]] = value
        address.secrets.update([value, value.rpartition(" ")[2]])
