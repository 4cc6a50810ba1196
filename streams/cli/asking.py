"""What the commands that ask about given pages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

import click

from streams.cli.printing import note, printable
from streams.setting import COUNT, SHARE

if TYPE_CHECKING:
    from mining import Visits

limit = click.option("--limit", type=COUNT, default=20, show_default=True, help="The most lines.")
support = click.option(
    "--support",
    type=SHARE,
    default="1%",
    show_default=True,
    help="Try the paths that this share of either group of visits holds.",
)


def note_unknown(visits: "Visits", pages: Iterable[str]) -> None:
    """A page that no visit has is more often a slip than a finding."""
    for page in sorted(set(pages).difference(visits.pages)):
        guess = get_close_matches(page, visits.pages[:20_000], n=1)
        advice = f" Did you mean {printable(guess[0])}?" if guess else ""
        note(f"No visit has the page {printable(page)}.{advice}")
