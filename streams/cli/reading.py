"""How every command takes files: one argument, one set of flags, one way to read."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.errors import UserError

if TYPE_CHECKING:
    from streams.ingest.traffic import Traffic

FORMATS = ("spmf", "papers", "plain", "visits")
SHOW_PROGRESS_BYTES = 8 << 20


@dataclass
class Files:
    """The files on a command line, and how to read them."""

    paths: tuple[str, ...]
    format: str | None = None
    site: str | None = None
    encoding: str = "utf-8"

    def read(self) -> "dict[str, Traffic]":
        """Visits by site. Progress and what was dropped go to standard error."""
        from streams.ingest.files import Reader, choose_site
        from streams.ingest.records import SITE_NAME, SITE_NAME_RULE

        if self.site is not None and not SITE_NAME.match(self.site):
            raise UserError(f"--site: {SITE_NAME_RULE}")
        reader = Reader(self.format, self.encoding)
        with _progress(self.paths) as advance:
            for path in self.paths:
                reader.read(path, advance)
        for note in reader.notes:
            click.echo(note, err=True)
        sites = reader.sites()
        if not sites:
            raise UserError(f"no visits in {', '.join(self.paths)}")
        return sites if self.site is None else choose_site(sites, self.site)

    def read_one_site(self) -> "Traffic":
        from streams.ingest.files import listed

        sites = self.read()
        if len(sites) > 1:
            raise UserError(f"the files hold several sites; choose with --site: {listed(sites)}")
        return next(iter(sites.values()))


def reads_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the argument FILE... and its flags, as one parameter: `files: Files`."""
    return _with_files(command, required=True)


def may_read_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """As `reads_files`, but `files.paths` may be empty."""
    return _with_files(command, required=False)


def _with_files(command: Callable[..., Any], required: bool) -> Callable[..., Any]:
    @click.argument(
        "paths",
        metavar="FILE..." if required else "[FILE]...",
        nargs=-1,
        required=required,
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    )
    @click.option("--format", type=click.Choice(FORMATS), help="What the files are, if in doubt.")
    @click.option("--site", help="Choose one of the files' sites, or name their only one.")
    @click.option("--encoding", default="utf-8", help="The text encoding, if it is not UTF-8.")
    @functools.wraps(command)
    def with_files(
        paths: tuple[str, ...], format: str | None, site: str | None, encoding: str, **others: Any
    ) -> Any:
        return command(files=Files(paths, format, site, encoding), **others)

    return with_files


@contextmanager
def _progress(paths: tuple[str, ...]) -> Iterator[Callable[[int], None]]:
    stderr = click.get_text_stream("stderr")
    size = sum(Path(path).stat().st_size for path in paths if path != "-")
    packed = any(path.endswith(".gz") for path in paths)
    hidden = size * (8 if packed else 1) < SHOW_PROGRESS_BYTES or not stderr.isatty()
    with click.progressbar(length=size, label="Reading", file=stderr, hidden=hidden) as bar:
        yield bar.update
