"""The entry point of the `zoo` command."""

import faulthandler
import signal
import sys

import typer

from zoo.cli.commands import authoring, reading, training
from zoo.interface.errors import BadInput

app = typer.Typer(
    help="Train reinforcement-learning agents over many seeds, and see which is really better.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for module in (training, reading, authoring):
    app.add_typer(module.commands)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    faulthandler.enable()  # shows where a plugin crashes the interpreter on import
    for stop in (signal.SIGINT, signal.SIGTERM):  # background jobs start with SIGINT ignored
        signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="zoo")
    except BadInput as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
