"""Downloading and converting a model's weights, once.

A model's folder is created by an atomic rename, so a folder that exists is complete.
"""

import os
import shutil
import sys
from pathlib import Path

from platformdirs import user_cache_path

from whichtool.backends.local.models import LocalModel
from whichtool.util.errors import SetupError


def ensure_weights(model: LocalModel) -> Path:
    """Return the folder of converted weights. If it exists, nothing is written or downloaded."""
    cache = Path(os.environ.get("WHICHTOOL_CACHE") or user_cache_path("whichtool")).expanduser()
    folder = cache / "models" / model.version
    if folder.is_dir():
        return folder

    from filelock import FileLock, Timeout

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _print_status(f"Waiting for another process that is setting up local/{model.name}.")
            lock.acquire()
        try:
            if not folder.is_dir():
                _build(model, folder)
        finally:
            lock.release()
    except OSError as error:
        raise SetupError(
            f"Cannot write local/{model.name} to {folder.parent}: {error}. It needs "
            f"{model.converted_gb} GB there. Free some space, or set WHICHTOOL_CACHE to another "
            "folder."
        ) from error
    return folder


def download(model: LocalModel) -> Path:
    """Return the folder of published files in the Hugging Face cache. Download them if needed."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    files = (*model.small_files, *model.weights)
    cached = [
        try_to_load_from_cache(model.repository, file, revision=model.revision) for file in files
    ]
    paths = [path for path in cached if isinstance(path, str)]
    if len(paths) < len(files):
        _print_status(
            f"Downloading {model.repository} ({model.download_gb} GB, {model.licence}) "
            f"from Hugging Face to {constants.HF_HUB_CACHE}. This happens once."
        )
        try:
            paths = [
                hf_hub_download(model.repository, file, revision=model.revision) for file in files
            ]
        except Exception as error:  # the hub passes on its HTTP and storage libraries' errors
            raise SetupError(
                f"Cannot download {model.repository}: {error}\n"
                "Check the connection and the free disk space, then run the command again."
            ) from error
    return Path(paths[0]).parent


def _build(model: LocalModel, folder: Path) -> None:
    from safetensors import SafetensorError

    from whichtool.backends.local.convert import convert

    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
    if shutil.disk_usage(folder.parent).free < model.converted_gb * 1e9:
        raise OSError("too little free space")
    published = download(model)
    _print_status(f"Converting local/{model.name} to 8 bits ({model.converted_gb} GB) in {folder}.")
    try:
        partial.mkdir()
        convert(model, published, partial, _show_progress)
        for file in model.small_files:
            shutil.copyfile(published / file, partial / file)
        for path in partial.iterdir():
            with path.open("rb+") as written:
                os.fsync(written.fileno())
        partial.rename(folder)
    except (SafetensorError, ValueError) as error:
        raise SetupError(
            f"The download in {published} is damaged: {error}. "
            f"Delete {published.parent.parent} and run the command again."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _show_progress(done: int, total: int) -> None:
    if done == total or done % 8 == 0:
        _print_status(f"  layer {done} of {total}")


def _print_status(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
