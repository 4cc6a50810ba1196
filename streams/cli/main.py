"""The entry point. Command `x` is `command` in `x.py` here, or is made from the question `x`.

Listing the commands imports none that is slow to load, so `--help` is quick.
"""

import ast
import atexit
import gc
import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from streams.errors import UserError
from streams.rendering import did_you_mean
from streams.runtime import allocator


def _questions() -> dict[str, Path]:
    """The source of each, found without importing the library."""
    library = find_spec("mining")
    assert library and library.origin
    sources = sorted(Path(library.origin).with_name("questions").glob("[a-z]*.py"))
    return {source.stem.replace("_", "-"): source for source in sources}


HERE = Path(__file__).parent
QUESTIONS = _questions() | {name: HERE / f"{name}.py" for name in ("mine", "export", "report")}
COMMANDS = ("demo", "serve", "worker", "send", "watch", *sorted(QUESTIONS), "forget", "topics")


def _tune_the_process() -> None:
    """Before NumPy and Arrow are imported, as they read these variables only then."""
    # Imports and fetches are many objects without cycles. Scanning them, also at exit, and
    # starting threads for unused linear algebra, would be a quarter of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    allocator.reuse_freed()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # NumPy reuses what it frees
    # Most arrays are written once, and a virtual machine can take milliseconds for a huge page.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if (HERE / f"{cmd_name}.py").exists():
            command: click.Command = import_module(f"streams.cli.{cmd_name}").command
            return command
        from mining import questions
        from streams.cli.questions import command_of

        return command_of(questions.load(cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        def summary(name: str) -> str:
            if name in QUESTIONS:
                return (ast.get_docstring(ast.parse(QUESTIONS[name].read_bytes())) or "").split(
                    "\n"
                )[0]
            return (self.get_command(ctx, name) or self).get_short_help_str(formatter.width - 15)

        with formatter.section("Commands"):
            formatter.write_dl([(name, summary(name)) for name in COMMANDS])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        _tune_the_process()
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
