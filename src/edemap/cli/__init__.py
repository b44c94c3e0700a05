"""The command line. Each command only parses, calls the API and prints.

Command modules import nothing heavy at module level, which keeps `edemap --help` quick.
"""

import sys
from importlib import import_module
from typing import Annotated

import typer

from edemap import __version__
from edemap.errors import EdemapError, MissingExtraError, ModelError, UsageError

# Each command is the function of its name in that module. Help lists them in this order.
_COMMANDS = {
    "demo": "analyze",
    "analyze": "analyze",
    "review": "review",
    "agreement": "review",
    "compare": "compare",
    "correct": "correct",
    "info": "info",
    "features": "learn",
    "dataset": "review",
    "train": "learn",
    "evaluate": "learn",
    "study": "learn",
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    # Local variables in a traceback could show the header of a patient's scan.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _module in _COMMANDS.items():
    app.command(_name)(getattr(import_module(f"{__name__}.{_module}"), _name))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"edemap {__version__}")
        raise typer.Exit


@app.callback()
def _edemap(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find, map and measure diabetic macular edema in retinal OCT. For research use only."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 0, with 1 if any of its work failed, or 2 for a wrong call."""
    try:
        app(arguments, prog_name="edemap")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        typer.echo(f"edemap: {where}{error.strerror or error}", err=True)
        sys.exit(1)
    except EdemapError as error:
        typer.echo(f"edemap: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError | ModelError | MissingExtraError) else 1)
