"""Write a running site's visits to a file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click
import numpy as np

from mining import Visits
from mining.asking.answer import counted
from mining.asking.definition import parameters_of
from mining.asking.scope import Scope, read_time
from mining.questions.pages import list_pages
from mining.times import DAY, WEEK
from streams.cli.printing import note
from streams.cli.questions import Values, answering, with_parameters
from streams.config.flags import with_settings
from streams.config.settings import Settings
from streams.errors import UserError
from streams.ingest.files.visit_json import as_lines
from streams.ingest.files.visit_tables import write_parquet
from streams.runtime.serving import own_url
from streams.web.client import RunningSite

SCOPE = {
    name: own for name, own in parameters_of(list_pages).items() if name in Scope.__annotations__
}
FIRST_SLICE_SECONDS = DAY
LONGEST_SLICE_SECONDS = WEEK
SLICE_VISITS = 200_000


@click.command()
@click.argument("site")
@click.option("--url", help="Where a server or any worker answers. Default: by host and port.")
@click.option(
    "--output",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file. One that ends in .parquet is Parquet. Default: standard output.",
)
@with_parameters(SCOPE)
@with_settings("host", "port", "token")
def command(site: str, url: str | None, output: Path, values: Values, settings: Settings) -> None:
    """Write a site's visits as visit records or Parquet, the oldest first.

    With no --since, these are all that its history and its window hold.
    """
    scope = {"since": 0} | {SCOPE[name].name: value for name, value in values.items()}
    scope |= {end: read_time(scope[end]) for end in ("since", "until") if end in scope}
    running = RunningSite(url or own_url(settings), site, settings.token)
    with answering(), _written(output) as file:
        slices = _slices(running, scope)
        if output.suffix == ".parquet":
            total = write_parquet(file, site, slices)
        else:
            total = 0
            for visits in slices:
                file.writelines(as_lines(site, visits))
                total += visits.total
    note(f"Exported {counted(total, 'visit')}.")


def _slices(running: RunningSite, scope: dict[str, Any]) -> Iterator[Visits]:
    """Spans that follow each other, each fitted to the traffic of the one before."""
    answer = running.get("export", scope | {"until": scope["since"]})
    since, end = map(float, answer.headers["wornpath-held"].split())
    since, end = max(since, scope["since"]), min(end, scope.get("until", end))
    width = FIRST_SLICE_SECONDS
    while since < end:
        until = min(since + width, end)
        visits = Visits.from_bytes(
            running.get("export", scope | {"since": since, "until": until}).content
        )
        if visits.time is not None:
            in_order = np.argsort(visits.time, kind="stable")
            yield visits.take(in_order[np.diff(visits.rows.start)[in_order] > 0])
        fitted = width * SLICE_VISITS // (visits.total + 1)
        since, width = until, max(1, min(fitted, 2 * width, LONGEST_SLICE_SECONDS))


@contextmanager
def _written(output: Path) -> Iterator[BinaryIO]:
    if str(output) == "-":
        yield sys.stdout.buffer
        return
    try:
        is_stream = output.exists() and not output.is_file()  # such as a pipe, which must stay one
        with output.open("wb") if is_stream else _replacing(output.resolve()) as file:
            yield file
    except OSError as error:
        raise UserError(f"{output}: {error.strerror}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears only once it is whole, so that a failed backup replaces no good one."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
