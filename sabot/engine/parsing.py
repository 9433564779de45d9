"""Making `ast.parse` safe for runs that share a process.

Older releases of CPython 3.11 and 3.12 keep the parser's depth per interpreter, and raise
SystemError when two threads parse at once. That would be scored as a crash of the pipeline.
"""

import ast
import functools
import threading
from collections.abc import Callable
from typing import Any


def one_at_a_time(parse: Callable[..., Any]) -> Callable[..., Any]:
    lock = threading.RLock()

    @functools.wraps(parse)
    def locked(*args: Any, **kwargs: Any) -> Any:
        with lock:
            return parse(*args, **kwargs)

    return locked


def serialise_parsing() -> None:
    """For a worker process only. It covers `literal_eval`, `inspect` and tracebacks too."""
    ast.parse = one_at_a_time(ast.parse)
