"""The `sabot` command."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from sabot import __version__
from sabot.errors import SabotError

# Each of these modules has a Typer `app` whose commands become verbs of `sabot`.
_VERB_MODULES = ("test", "run", "score", "judge", "report", "cell", "closeout")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sabot {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Crash tests for agent pipelines: plant one fault and see whether the checks catch it."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in _VERB_MODULES:
        app.add_typer(import_module(f"sabot.cli.{name}").app)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A model's text outruns any code page.
    try:
        build_app()(args=arguments, prog_name="sabot")
    except SabotError as error:
        print(f"sabot: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
