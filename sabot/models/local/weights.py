"""Get a model's GGUF file: download and convert it once, then find it in the cache."""

from __future__ import annotations

import struct
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import Progress

from sabot.errors import IncompleteError
from sabot.models.local.catalogue import Checkpoint, LocalModel

_NEEDED_FILES = ["*.safetensors", "config.json", "tokenizer*.json", "merges.txt"]


def fetch(model: LocalModel) -> Path:
    """Return the GGUF file. It appears whole or not at all, however many processes ask."""
    target = model.path
    if isinstance(model.source, Path) or model.is_cached():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another process to prepare {model.name}.", file=sys.stderr)
            lock.acquire()
        try:
            if not model.is_cached():
                _convert(model, model.source, _download(model, model.source))
        finally:
            lock.release()
    except OSError as error:
        raise IncompleteError(
            f"Cannot write {model.name} to {target.parent}: {error.strerror or error}. "
            "Free some space, or set SABOT_CACHE to a folder that you can write to."
        ) from error
    return target


def _download(model: LocalModel, checkpoint: Checkpoint) -> Path:
    from huggingface_hub import snapshot_download

    size = f"{model.download_bytes / 1e9:.1f} GB"
    print(f"Downloading {checkpoint.repository} ({size}, once).", file=sys.stderr)
    try:
        folder = snapshot_download(
            checkpoint.repository, revision=checkpoint.revision, allow_patterns=_NEEDED_FILES
        )
    # The hub's client raises its own errors, its HTTP library's and the system's.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise IncompleteError(
            f"Could not download {checkpoint.repository} ({size}): {cause}. Check the network "
            "and the free disk space, then run again; finished files are kept. "
            "To work offline, name a file with local:FILE.gguf."
        ) from error
    return Path(folder)


def _convert(model: LocalModel, checkpoint: Checkpoint, folder: Path) -> None:
    from sabot.models.local.convert import convert

    partial = model.path.with_suffix(".partial")
    total = sum(shard.stat().st_size for shard in folder.glob("*.safetensors"))
    try:
        if not total:
            raise ValueError("it holds no weights")
        with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
            task = progress.add_task(f"Converting {model.name}", total=total)
            convert(
                folder,
                partial,
                quantisation=checkpoint.quantisation,
                pre_tokenizer=checkpoint.pre_tokenizer,
                advance=lambda done: progress.advance(task, done),
            )
            progress.update(task, completed=total)
        partial.replace(model.path)
    except (ValueError, KeyError, FileNotFoundError, struct.error) as error:
        raise IncompleteError(
            f"The download of {checkpoint.repository} is incomplete or damaged ({error}). "
            f"Run `hf cache rm model/{checkpoint.repository}`, then run again with a network."
        ) from error
    finally:
        partial.unlink(missing_ok=True)
