"""The verbs of the `sabot` command."""

from importlib import import_module
from typing import Annotated

import typer

from sabot import __version__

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
