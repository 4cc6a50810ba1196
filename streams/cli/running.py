"""How a command takes a running site in place of files."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from streams.cli.reading import Files, may_read_files
from streams.cli.reporting import given_flags
from streams.config.clicks import Clicks
from streams.config.flags import with_settings
from streams.config.settings import Alerts, Settings

if TYPE_CHECKING:
    from streams.web.client import RunningSite

type Running = RunningSite | None


def reads_files_or_asks(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `files: Files`, and `running: Running` if there are none."""

    @may_read_files
    @click.option("--url", help="A running site, in place of files.  [default: this machine's]")
    @with_settings("port", "token", passed_as="reaching")
    @wraps(command)
    def run(files: Files, url: str | None, reaching: Settings, **options: Any) -> None:
        if files.paths and url:
            raise click.UsageError("give files or --url, not both")
        running = None if files.paths else _connect(files, url, reaching)
        command(files=files, running=running, **options)

    return run


def _connect(files: Files, url: str | None, settings: Settings) -> RunningSite:
    from streams.web.client import RunningSite

    flags = [*given_flags(Clicks), *given_flags(Alerts)]
    flags += ["--format"] * bool(files.format) + ["--health"] * files.health
    if flags:
        raise click.UsageError(f"{flags[0]} is for files; a running site has its own settings")
    if url:
        return RunningSite(url, files.site, settings.token)
    here = f"http://127.0.0.1:{settings.port}"
    return RunningSite(here, files.site, settings.token, advice="name files, or a site's --url")
