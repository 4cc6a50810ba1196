"""What a command shows on standard error while it mines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import click

QUIET_SECONDS = 1.0
COMPILING = "Compiling a part of Wornpath at its first use here. Each part is compiled only once."


@contextmanager
def working() -> Iterator[Callable[[float], None]]:
    """Gives a `progress` for the miners. Says so if they first have to be compiled."""
    from numba.core import event

    class Compiling(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                click.echo(COMPILING, err=True)

        def on_end(self, _: Any) -> None:
            pass

    began, shown = monotonic(), ""

    def progress(done: float) -> None:
        nonlocal shown
        seconds = monotonic() - began
        line = f"Mining: {done:4.0%} of this pass, {seconds:.0f} s"
        if seconds > QUIET_SECONDS and line != shown and sys.stderr.isatty():
            shown = line
            click.echo(f"\r{line}", err=True, nl=False)

    try:
        with event.install_listener("numba:compile", Compiling()):
            yield progress
    finally:
        if shown:
            click.echo("\r" + " " * len(shown) + "\r", err=True, nl=False)
