"""Tells a secret or a random id in a path from a slug or a number."""

import re

MAY_HOLD_TOKEN = re.compile(r"[\w+-]{16}|@")  # a quick first look at a whole path
_SURELY = re.compile(
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # a UUID
    r"|eyJ[\w-]{13}"  # a JSON web token
    r"|[\w.+-]@[\w-]+\.[a-zA-Z]{2}"  # an e-mail address
)
_HEX = re.compile(r"[0-9a-fA-F]{16,}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_BASE64 = re.compile(r"[A-Za-z0-9_+-]{20,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{3}|[B-DF-HJ-NP-TV-XZ]{3}")
_HUMP = re.compile(r"[a-z0-9][A-Z]+[a-z]|[a-z][A-Z0-9]")


def is_token(segment: str) -> bool:
    """Random text has a seam every two characters or so; words and model numbers have fewer.

    >>> is_token("Xk9fQ2mZp7LwB4vNc8RtYe"), is_token("Samsung-Galaxy-S21-Ultra-5G-128GB")
    (True, False)
    """
    if _SURELY.search(segment) or not all(map(str.isdigit, _HEX.findall(segment))):
        return True
    for run in _LONG_RUN.findall(segment):
        if len(run) < (4.2 if run.isupper() or run.islower() else 3.3) * _seams(run):
            return True
    # Base64 has dashes as slugs do, but few, and its case changes within what would be words.
    return any(
        run.count("-") + run.count("_") <= len(run) / 7
        and len(_HUMP.findall(run)) >= len(run) / 12
        and len(run) < 2.8 * _seams(run)
        for run in _BASE64.findall(segment)
    )


def _seams(text: str) -> int:
    """Changes between words, capitals and digits, and knots of consonants."""
    return len(_PIECE.findall(text)) + len(_CONSONANTS.findall(text))
