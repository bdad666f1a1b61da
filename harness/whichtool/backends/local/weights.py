"""Download and convert a model's weights, once.

A model's folder appears by one rename, so a folder that exists is complete.
"""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from whichtool.errors import SetupError

# Part of the folder's name. Raise it with any change to what the conversion writes.
LAYOUT = 1

_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class Source:
    """Published weights, pinned so that a name always means the same model."""

    name: str
    repository: str
    revision: str
    licence: str
    download_gb: float
    converted_gb: float

    @property
    def version(self) -> str:
        return f"{self.name}-{self.revision[:8]}-int8-v{LAYOUT}"


SMOLLM2 = Source(
    name="smollm2-1.7b",
    repository="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    revision="31b70e2e869a7173562077fd711b654946d38674",
    licence="Apache-2.0",
    download_gb=3.4,
    converted_gb=2.2,
)
SOURCES = {SMOLLM2.name: SMOLLM2}


def ensure_weights(source: Source) -> Path:
    """The folder of converted weights. If it exists, nothing is written or fetched."""
    cache = Path(os.environ.get("WHICHTOOL_CACHE") or user_cache_path("whichtool")).expanduser()
    folder = cache / "models" / source.version
    if folder.is_dir():
        return folder

    from filelock import FileLock, Timeout

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _say(f"Waiting for another process that is setting up local/{source.name}.")
            lock.acquire()
        try:
            if not folder.is_dir():
                _build(source, folder)
        finally:
            lock.release()
    except OSError as error:
        raise SetupError(
            f"Cannot write local/{source.name} to {folder.parent}: {error}. It needs "
            f"{source.converted_gb} GB there. Make room, or set WHICHTOOL_CACHE to another folder."
        ) from error
    return folder


def download(source: Source) -> Path:
    """The published files, from the Hugging Face cache or fetched into it."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    found = [try_to_load_from_cache(source.repository, f, revision=source.revision) for f in _FILES]
    paths = [path for path in found if isinstance(path, str)]
    if len(paths) < len(_FILES):
        _say(
            f"Downloading {source.repository} ({source.download_gb} GB, {source.licence}) "
            f"from Hugging Face to {constants.HF_HUB_CACHE}. This happens once."
        )
        try:
            paths = [
                hf_hub_download(source.repository, file, revision=source.revision)
                for file in _FILES
            ]
        except Exception as error:  # the hub passes on its HTTP and storage libraries' errors
            raise SetupError(
                f"Cannot download {source.repository}: {error}\n"
                "Check the connection and the free disk space, then run the command again."
            ) from error
    return Path(paths[0]).parent


def _build(source: Source, folder: Path) -> None:
    from safetensors import SafetensorError

    from whichtool.backends.local.convert import convert

    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
    if shutil.disk_usage(folder.parent).free < source.converted_gb * 1e9:
        raise OSError("too little free space")
    published = download(source)
    _say(f"Converting local/{source.name} to 8 bits ({source.converted_gb} GB) in {folder}.")
    try:
        partial.mkdir()
        convert(published, partial, _show_progress)
        shutil.copyfile(published / "tokenizer.json", partial / "tokenizer.json")
        shutil.copyfile(published / "config.json", partial / "config.json")
        for path in partial.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        partial.rename(folder)
    except (SafetensorError, ValueError) as error:
        raise SetupError(
            f"The download in {published} is damaged: {error}. "
            f"Delete {published.parent.parent} and run the command again."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _show_progress(done: int, total: int) -> None:
    if done == total or done % 4 == 0:
        _say(f"  layer {done} of {total}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
