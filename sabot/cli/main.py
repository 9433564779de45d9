"""The `sabot` command."""

import io
import os
import sys
from collections.abc import Sequence

from sabot.errors import IncompleteError, SabotError, full_disk


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A model's text outruns any code page.
    try:
        _run(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would report that again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(IncompleteError.exit_code)
    except (SabotError, OSError) as raised:
        error = full_disk(raised) or raised
        if not isinstance(error, SabotError):
            raise
        print(f"sabot: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


def _run(arguments: list[str]) -> None:
    # Loading Typer and every verb takes longer than a whole scan.
    if arguments[:2] == ["closeout", "scan"]:
        from sabot.cli.closeout_scan import scan_if_plain

        if (code := scan_if_plain(arguments[2:])) is not None:
            sys.exit(code)
    from sabot.cli.verbs import build_app

    build_app()(args=arguments, prog_name="sabot")
