"""What a command shows on standard error while it mines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

import click

QUIET_SECONDS = 1.0
COMPILING = "Compiling a part of Wornpath at its first use here. Each part is compiled only once."


@contextmanager
def working() -> Iterator[Callable[[float], None]]:
    """Gives a `progress` for the miners. Says so if they first have to be compiled."""
    from mining.jit.notices import when_compiling

    began, shown = monotonic(), ""

    def progress(done: float) -> None:
        nonlocal shown
        seconds = monotonic() - began
        line = f"Mining: {done:4.0%} of this pass, {seconds:.0f} s"
        if seconds > QUIET_SECONDS and line != shown and sys.stderr.isatty():
            shown = line
            click.echo(f"\r{line}", err=True, nl=False)

    try:
        with when_compiling(lambda: click.echo(COMPILING, err=True)):
            yield progress
    finally:
        if shown:
            click.echo("\r" + " " * len(shown) + "\r", err=True, nl=False)
