"""Answers as text, in which a page's name is never more than text."""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import click

ARROW = " > "


def printable(text: str) -> str:
    r"""Text that cannot move a terminal's cursor, or change its colours.

    >>> print(printable("/caf\u00e9\x1b[2J"))
    /café\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def path_text(pages: Iterable[Any]) -> str:
    return ARROW.join(printable(str(page)) for page in pages)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def did_you_mean(slip: str, known: Iterable[str]) -> str:
    """A sentence to append, if anything known is close."""
    guesses = get_close_matches(slip, list(known), n=1)
    return "".join(f" Did you mean {printable(guess)}?" for guess in guesses)


def percent(share: float) -> str:
    return f"{share:.1%}" if share == 0 or share >= 0.001 else f"{share:.3%}"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Figures are aligned. The last column, a path of any length, runs on."""
    lines = [heads, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, (*figures, last) in enumerate(lines):
        cells = [figure.rjust(width) for figure, width in zip(figures, widths, strict=False)]
        click.secho("  ".join([*cells, last]), bold=number == 0 or None)


def json_text(value: object) -> str:
    import msgspec

    text = msgspec.json.encode(value).decode()
    return text if text.isprintable() else json.dumps(json.loads(text), separators=(",", ":"))


def note(text: str) -> None:
    click.echo(text, err=True)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
