"""The server process: llama.cpp's HTTP server, alive for as long as the process that started it.

It reads its settings as one line of JSON on standard input, and answers with its address.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from importlib import import_module
from typing import Any

_CONTEXT_TOKENS = 8192
_REPLY_TOKENS = 400
_PROMPT_CACHE_MIB = 2048


def _start(*, path: str, name: str, template: str | None, port: int, threads: int) -> Any:
    xllamacpp = import_module("xllamacpp")  # It ships no types.

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.model_alias = {name}
    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.ui = False
    params.endpoint_slots = False
    params.cors_origins = "localhost"
    params.cors_origins_explicit = True
    params.warmup = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.n_ctx = _CONTEXT_TOKENS
    params.n_predict = _REPLY_TOKENS
    # With one candidate left, a request's temperature changes nothing.
    params.sampling.top_k = 1
    params.sampling.temp = 0.0
    params.enable_reasoning = 0
    # A conversation that ends with another agent's message asks for a new reply.
    params.prefill_assistant = False
    params.chat_template = template or ""
    # One slot, so that a reply never depends on what else is in the batch.
    params.n_parallel = 1
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    # Workers and reviewers take turns. Without this, the slot keeps a poor match for the prompt
    # and the cache is not searched for a better one.
    params.slot_prompt_similarity = 0.0
    return xllamacpp.Server(params)


def _exit_with_parent(parent: int) -> None:
    def await_closed_input() -> None:
        os.read(0, 1)
        os._exit(0)

    def await_adoption() -> None:
        # A fork of the parent can hold the pipe open after the parent is killed.
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(0)

    for watch in (await_closed_input, await_adoption):
        threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    parent = os.getppid()
    settings = json.loads(sys.stdin.readline())
    _exit_with_parent(parent)
    # llama.cpp logs to both streams, and only the address may reach the parent's pipe.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        server = _start(**settings)
        print(server.listening_address, file=answer)
    threading.Event().wait()


if __name__ == "__main__":
    main()
