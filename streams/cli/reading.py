"""How every command takes files: one argument, one set of flags, one way to read."""

import functools
import glob
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.cli.reporting import report_on
from streams.config.clicks import Clicks
from streams.config.flags import with_settings
from streams.config.settings import Settings
from streams.errors import UserError

if TYPE_CHECKING:
    from mining import Visits
    from streams.ingest.clicks.ingest_stats import IngestStats

FORMATS = ("log", "table", "visits", "spmf", "papers", "plain")
FORMAT_HELP = "What the files are, if in doubt. In plain, a line is a visit, split by spaces."
SHOW_PROGRESS_BYTES = 8 << 20
SWITCH_SECONDS = 0.0001  # after each kernel, a thread waits this long for one that runs Python


@dataclass
class Files:
    """The files on a command line, and how to read them."""

    paths: tuple[str, ...]
    format: str | None = None
    site: str | None = None
    encoding: str = "utf-8"
    health: bool = False
    settings: Settings = field(default_factory=Settings)
    stats: IngestStats | None = None  # of their clicks, once they are read

    def __post_init__(self) -> None:
        from streams.ingest.records import SITE_NAME, SITE_NAME_RULE

        if self.site is not None and not SITE_NAME.match(self.site):
            raise UserError(f"--site: {SITE_NAME_RULE}")

    def read(self, with_ids: bool = True) -> dict[str, Visits]:
        """Visits by site; if there are none, one empty site. Reports go to standard error."""
        from streams.ingest.files.reader import Reader, choose_site
        from streams.ingest.records import DEFAULT_SITE

        sys.setswitchinterval(SWITCH_SECONDS)
        reader = Reader(self.settings, self.format, self.encoding)
        with _progress(self.paths) as advance:
            for path in self.paths:
                reader.read(path, advance)
            sites = reader.sites(with_ids)
        self.stats = reader.stats if reader.has_clicks else None
        unread = sum(reader.stats.dropped[reason] for reason in reader.first_bad)
        if not sites and unread and unread == reader.stats.lines:
            raise UserError(next(iter(reader.first_bad.values())))
        for line in report_on(reader, self.health):
            click.echo(line, err=True)
        if self.site is not None or not sites:
            return choose_site(sites, self.site or DEFAULT_SITE)
        return sites

    def read_one_site(self) -> tuple[str, Visits]:
        from streams.ingest.files.reader import listed

        sites = self.read(with_ids=False)
        if len(sites) > 1:
            raise UserError(f"the files hold several sites; choose with --site: {listed(sites)}")
        return next(iter(sites.items()))


def reads_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the argument FILE... and its flags, as one parameter: `files: Files`."""
    return _with_files(command, required=True)


def may_read_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """As `reads_files`, but `files.paths` may be empty."""
    return _with_files(command, required=False)


class _Matching(click.Path):
    """The files that a name stands for: itself, or those of a pattern in quotes, as for `serve`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        names = [] if Path(value).exists() else sorted(glob.glob(value))  # noqa: PTH207
        try:
            return [click.Path.convert(self, name, param, ctx) for name in names or [value]]
        except click.BadParameter as error:
            if ctx and any("--page" in option.opts for option in ctx.command.params):
                error.message += " If it is a page, put --page before it."
            raise


def _with_files(command: Callable[..., Any], required: bool) -> Callable[..., Any]:
    @click.argument(
        "paths",
        metavar="FILE..." if required else "[FILE]...",
        nargs=-1,
        required=required,
        type=_Matching(exists=True, dir_okay=False, allow_dash=True),
    )
    @click.option("--format", type=click.Choice(FORMATS), help=FORMAT_HELP)
    @click.option("--site", help="Choose one of the files' sites, or name their only one.")
    @click.option("--encoding", default="utf-8", help="The text encoding, if it is not UTF-8.")
    @click.option("--health", is_flag=True, help="Report what was dropped and what looks wrong.")
    @with_settings(Clicks, passed_as="reading")
    @functools.wraps(command)
    def with_files(reading: Settings, **options: Any) -> None:
        own = {name: options.pop(name) for name in ("format", "site", "encoding", "health")}
        paths = tuple(chain.from_iterable(options.pop("paths")))
        command(files=Files(paths, **own, settings=reading), **options)

    return with_files


@contextmanager
def _progress(paths: tuple[str, ...]) -> Iterator[Callable[[int], None]]:
    stderr = click.get_text_stream("stderr")
    size = sum(Path(path).stat().st_size for path in paths if path != "-")
    packed = any(path.endswith((".gz", ".bz2", ".xz", ".zst")) for path in paths)
    hidden = size * (8 if packed else 1) < SHOW_PROGRESS_BYTES or not stderr.isatty()
    with click.progressbar(length=size, label="Reading", file=stderr, hidden=hidden) as bar:
        yield bar.update
