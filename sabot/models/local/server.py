"""Start a local model's server in a child process, or find one that is already running."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from sabot.errors import IncompleteError, UsageError, missing_extra
from sabot.models.local.catalogue import LocalModel

_EXTRA_MODULES = ("xllamacpp", "gguf", "numpy", "huggingface_hub")


@contextmanager
def serve(model: LocalModel) -> Iterator[str]:
    """Yield the base URL of an OpenAI-compatible server, downloading the model on first use.

    A server named in `SABOT_LOCAL_SERVERS` is used as it is and left running. Otherwise one is
    started, and it stops when the block ends or this process dies.
    """
    if url := _shared_servers().get(model.name):
        _confirm_served(model, url)
        yield url
    else:
        with start(model) as url:
            yield url


@contextmanager
def start(model: LocalModel, *, port: int = 0) -> Iterator[str]:
    """Start a server of our own, on a free port unless one is given."""
    from sabot.models.local.weights import fetch

    if not all(map(find_spec, _EXTRA_MODULES)):
        raise missing_extra("local", "A local model")
    settings = {
        "name": model.name,
        "template": model.template,
        "port": port,
        "threads": _threads(),
        "path": str(fetch(model)),
    }
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("llama.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # Ctrl-C is for the parent, which may want to finish the call in flight.
            start_new_session=True,
        ) as child,
    ):
        try:
            assert child.stdin and child.stdout
            print(json.dumps(settings), file=child.stdin, flush=True)
            address = child.stdout.readline().strip()
            if not address:
                child.wait()
                log.seek(0)
                raise _failed_start(model, port, log.read())
            yield f"{address}/v1"
        finally:
            child.kill()


def _failed_start(model: LocalModel, port: int, log: str) -> UsageError:
    errors = re.findall(r"^[\d.]+ E (.+)", log, re.MULTILINE) or log.splitlines()[-1:]
    cause = errors[0].strip() if errors else "the process was killed, perhaps for lack of memory"
    if port and "bind" in log:
        return UsageError(f"Port {port} is taken or not allowed. Choose another with --port.")
    remedy = (
        "Check that the file is a whole GGUF chat model"
        if isinstance(model.source, Path)
        else "If the file is damaged, delete it and it will be converted again"
    )
    return UsageError(f"Could not serve {model.path}: {cause}. {remedy}.")


def _threads() -> int:
    setting = os.environ.get("SABOT_LOCAL_THREADS", "").strip()
    if not setting:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not setting.isdecimal() or not 1 <= int(setting) <= 512:
        raise UsageError(
            f"SABOT_LOCAL_THREADS is {setting!r}. "
            "Set it to a whole number from 1 to 512, or unset it to use every core."
        )
    return int(setting)


def _shared_servers() -> dict[str, str]:
    servers = {}
    for entry in filter(str.strip, os.environ.get("SABOT_LOCAL_SERVERS", "").split(",")):
        name, _, url = (part.strip() for part in entry.partition("="))
        if not url.startswith(("http://", "https://")):
            raise UsageError(
                f"SABOT_LOCAL_SERVERS holds {entry.strip()!r}. "
                "Write each entry as NAME=http://127.0.0.1:PORT/v1, with commas between them."
            )
        servers[name] = url.rstrip("/")
    return servers


def _confirm_served(model: LocalModel, url: str) -> None:
    """Refuse a wrong server: its replies would be recorded under this model's name."""
    import httpx

    remedy = "Start it again, or take it out of SABOT_LOCAL_SERVERS."
    try:
        listing = httpx.get(f"{url}/models", timeout=30, trust_env=False).raise_for_status()
        served = [entry["id"] for entry in listing.json()["data"]]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
        raise IncompleteError(f"No server for {model.name} answers at {url}. {remedy}") from error
    if model.name not in served:
        raise UsageError(f"The server at {url} serves {served}, not {model.name}. {remedy}")
