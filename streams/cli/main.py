"""The entry point. Command `x` is `command` in `x.py`, here or in `questions/`.

Command modules import what is slow to load inside their function, so `--help` is quick.
"""

import atexit
import gc
import os
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from streams.cli import questions
from streams.cli.printing import did_you_mean
from streams.errors import UserError

QUESTIONS = [f"questions.{found.name}" for found in iter_modules(questions.__path__)]
MODULES = ("demo", "worker", "send", "watch", *QUESTIONS, "visits", "forget", "topics")
COMMANDS = {module.rpartition(".")[2].replace("_", "-"): module for module in MODULES}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"streams.cli.{COMMANDS[cmd_name]}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            raise click.UsageError(error.message + did_you_mean(name, COMMANDS), ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wornpath")
def main() -> None:
    """Find the paths that a web site's visitors take, live or in files."""
    # Imports and visits are many objects without cycles. Scanning them, also at exit, and starting
    # threads for linear algebra that nothing here needs, would be a quarter of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
