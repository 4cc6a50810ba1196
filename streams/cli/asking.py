"""What the question commands share."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from streams.cli.printing import note, printable
from streams.cli.reading import Files
from streams.errors import UserError
from streams.setting import COUNT, SHARE

if TYPE_CHECKING:
    from streams.ingest.traffic import Traffic

limit = click.option("--limit", type=COUNT, default=20, show_default=True, help="The most lines.")
support = click.option(
    "--support",
    type=SHARE,
    default="1%",
    show_default=True,
    help="Try the paths that this share of either group of visits holds.",
)


def read(files: Files, *pages: str | None) -> "Traffic":
    """One site's visits. The pages that the question names are never grouped into sections."""
    from mining.questions.inputs import notes_on_unknown

    keep_pages = (*files.settings.keep_pages, *filter(None, pages))
    traffic = replace(
        files, settings=replace(files.settings, keep_pages=keep_pages)
    ).read_one_site()
    if not traffic.visits.total:
        raise UserError(f"no visits in {', '.join(files.paths)}")
    for text in notes_on_unknown(pages, traffic.visits.pages):
        note(printable(text))
    return traffic
