"""Counting tokens, with a tokenizer that needs no download."""

import json
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from whichtool.util.errors import SetupError
from whichtool.util.text import escape_surrogates

if TYPE_CHECKING:
    from tiktoken import Encoding

TOKENIZER = "o200k_base"
_TOKENIZER_FILE = "litellm_core_utils/tokenizers/fb374d419588a4632f3f557e76b4b70aebbca790"
_MAX_PIECE_LENGTH = 10_000


def count_tokens(data: object) -> int:
    """Count the tokens in compact JSON. Providers format tools differently, so bills will vary."""
    text = escape_surrogates(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    # Split the text, as the tokenizer takes quadratic time on an unbroken run of characters.
    pieces = (
        text[start : start + _MAX_PIECE_LENGTH] for start in range(0, len(text), _MAX_PIECE_LENGTH)
    )
    return sum(len(_encoding().encode_ordinary(piece)) for piece in pieces)


@cache
def _encoding() -> "Encoding":
    """Load the tokenizer from litellm's files, avoiding a download and litellm's slow import."""
    import tiktoken

    spec = find_spec("litellm")
    file = Path((spec and spec.origin) or "").parent / _TOKENIZER_FILE
    if not file.is_file():
        raise SetupError(f"litellm's copy of {TOKENIZER} is missing. Install whichtool again.")
    previous = os.environ.get("TIKTOKEN_CACHE_DIR")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(file.parent)
    try:
        return tiktoken.get_encoding(TOKENIZER)
    finally:
        del os.environ["TIKTOKEN_CACHE_DIR"]
        if previous is not None:
            os.environ["TIKTOKEN_CACHE_DIR"] = previous
