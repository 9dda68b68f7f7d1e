"""The ``bayes-infotuple`` command. Commands import what they need, so that --help is quick."""

import atexit
import gc
import io
import runpy
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer

from bayes_infotuple import __version__
from bayes_infotuple._support.caches import use_writable_caches
from bayes_infotuple.cli import answers, contrasts, encoding, fits, plans, simulations, studies

# These name their cause, so a traceback would add nothing.
_USERS_ERRORS = (ValueError, OSError, ModuleNotFoundError, MemoryError, FloatingPointError)
# What --import ran. A class that nothing refers to would be forgotten.
_imported: list[Any] = []

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    simulations.demo,
    fits.fit,
    fits.score,
    fits.suggest,
    fits.report,
    fits.export,
    contrasts.contrast,
    answers.convert,
    encoding.encode,
    simulations.simulate,
    plans.plan,
):
    app.command()(command)
app.add_typer(studies.app, name="study")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    modules: Annotated[
        list[str] | None,
        typer.Option(
            "--import", help="A module or .py file that defines your own parts; repeatable."
        ),
    ] = None,
) -> None:
    """Learn how similar things seem from rankings, and choose the next questions."""
    # As `python -m` would, and last, so that no file there shadows a package.
    sys.path += [""] * bool(modules)
    for name in modules or ():
        _imported.append(runpy.run_path(name) if name.endswith(".py") else import_module(name))


def _print_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    # Importing and compiling make a million lasting objects. Searching them for cycles, often and
    # again at exit, would take a fifth of a small fit's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A console's code page may lack a label's letters, which must not fail finished work.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _print_warning
        try:
            use_writable_caches()
            app()
        except _USERS_ERRORS as error:
            sys.exit(f"Error: {str(error) or type(error).__name__}")
