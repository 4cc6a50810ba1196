"""Tells a secret or a random id in a path from a slug or a number."""

import re

_SURELY = re.compile(
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # a UUID
    r"|eyJ[\w-]{10}"  # a JSON web token
    r"|[\w.+-]@[\w-]+\.[a-zA-Z]{2}"  # an e-mail address
)
_HEX = re.compile(r"[0-9a-fA-F]{16,}")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORD = re.compile(r"(?![A-Z]?[b-df-hj-np-tv-xz]{4})[A-Z]?(?=[a-z]*[aeiouy])[a-z]{3,}|[0-9]{4,}")
SHORTEST_TOKEN = 20


def is_token(segment: str) -> bool:
    """Random text changes between letters, capitals and digits every two or three characters.

    >>> is_token("Xk9fQ2mZp7LwB4vNc8RtYe"), is_token("Samsung-Galaxy-S21-Ultra-5G-128GB")
    (True, False)
    """
    if _SURELY.search(segment):
        return True
    if any(not run.isdigit() for run in _HEX.findall(segment)):
        return True
    if len(segment) < SHORTEST_TOKEN or not segment.isascii():
        return False
    runs = _RUN.findall(segment)
    size = sum(map(len, runs))
    if size < min(SHORTEST_TOKEN, 0.6 * len(segment)):
        return False
    pieces = [piece for run in runs for piece in _PIECE.findall(run)]
    in_words = sum(len(piece) for piece in pieces if _WORD.fullmatch(piece))
    return (
        len(pieces) >= 5
        and size < 5 * len(pieces)
        and in_words < 0.6 * size + 2 * (size < 2.6 * len(pieces))
    )
