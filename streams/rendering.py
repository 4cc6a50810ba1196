"""Answers as JSON and CSV, in which a page's name is never more than text."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from mining.asking.answer import Answer

ARROW = " > "


def printable(text: str) -> str:
    r"""Text that cannot move a terminal's cursor, or change its colours.

    >>> print(printable("/caf\u00e9\x1b[2J"))
    /café\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def did_you_mean(slip: str, known: Iterable[str]) -> str:
    """A sentence to append, if anything known is close."""
    from mining.asking.page_names import suggestion  # which loads the whole library

    return printable(suggestion(slip, known))


def path_text(pages: Iterable[Any]) -> str:
    return ARROW.join(printable(str(page)) for page in pages)


def json_text(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if text.isprintable() else json.dumps(json.loads(text), separators=(",", ":"))


def as_json(answer: Answer) -> str:
    return json_text({field.name: getattr(answer, field.name) for field in fields(answer)})


def as_csv(answer: Answer) -> str:
    heads, rows = answer.table()
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in (heads, *rows))
    return text.getvalue()


def no_formula(text: str) -> str:
    """Text that a spreadsheet will not run."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return msgspec.to_builtins(value)
    if isinstance(value, list):
        return " ".join(map(str, value))
    if isinstance(value, tuple | str):
        return no_formula(path_text(value) if isinstance(value, tuple) else printable(value))
    return value
