"""The variables in a `.env` file."""

import io
import os
from pathlib import Path

from whichtool.util.reading import read_text


def read_dotenv() -> None:
    """Load `.env` from the working directory only. Variables that are already set win."""
    from dotenv import dotenv_values

    if Path(".env").is_file():
        for name, value in dotenv_values(stream=io.StringIO(read_text(".env"))).items():
            if value is not None:
                os.environ.setdefault(name, value)
