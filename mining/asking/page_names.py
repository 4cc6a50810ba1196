"""Pages as a question names them."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote

import numpy as np

from mining.jit.kernels import Flags

type Pages = Iterable[Hashable] | Hashable  # one page may stand alone


def as_path(pages: Pages) -> tuple[Any, ...]:
    if isinstance(pages, str | bytes) or not isinstance(pages, Iterable):
        return () if pages is None else (pages,)
    return tuple(pages)


def is_wildcard(name: object) -> bool:
    return isinstance(name, str) and "*" in name


def matches(name: Any, pages: Sequence[Any]) -> Flags:
    """For each page, whether it is the one named. A `*` matches anything.

    >>> matches("/product/*", ["/product/1", "/products", "/product/*"])
    array([ True, False,  True])
    """
    found = np.zeros(len(pages), np.bool_)
    if not is_wildcard(name):
        with suppress(ValueError):
            found[pages.index(name)] = True
        return found
    found[list(_fitting(name, pages))] = True
    return found


def is_known(name: Any, pages: Sequence[Any]) -> bool:
    return next(_fitting(name, pages), None) is not None if is_wildcard(name) else name in pages


def _fitting(wildcard: str, pages: Sequence[Any]) -> Iterator[int]:
    first, *middle, last = map(re.escape, wildcard.split("*"))
    # The earliest place for each middle part is always the best, so nothing need backtrack.
    pattern = "".join([first, *(f"(?>.*?{part})" for part in middle), ".*", last])
    fits, start = re.compile(pattern, re.DOTALL).fullmatch, wildcard.partition("*")[0]
    for number, page in enumerate(pages):
        if isinstance(page, str) and page.startswith(start) and fits(page):
            yield number


def matches_any(names: Iterable[Any], pages: Sequence[Any]) -> Flags:
    found = np.zeros(len(pages), np.bool_)
    for name in names:
        found |= matches(name, pages)
    return found


def suggestion(slip: str, known: Iterable[str]) -> str:
    """A sentence to append, if anything known is close."""
    return _offer(get_close_matches(slip, known, n=1))


def note_on_unknown(page: Any, pages: Sequence[Any]) -> str:
    """A page that no visit has is more often a slip than a finding."""
    guess = _meant(str(page), [known for known in pages if isinstance(known, str)])
    return f"No visit has the page {page}.{_offer(guess)}"


def _offer(guesses: list[str]) -> str:
    return f" Did you mean {guesses[0]}?" if guesses else ""


def _meant(page: str, pages: Sequence[str]) -> list[str]:
    """At most one page: that of a pasted URL, one that ends so or has it, or one spelled alike.

    >>> _meant(" https://shop.test/docs?a=1", ["/a/docs", "/docs/"]), _meant("GUI", ["/guide"])
    (['/docs/'], ['/guide'])
    """
    target = re.sub(r"^https?://[^/?#]*", "", page.strip())
    whole, path = unquote(target), unquote(re.sub(r"[?#].*", "", target)).rstrip("/") or "/"
    tests: list[Callable[[str], bool]] = [
        lambda known: known == whole,
        lambda known: known.strip("/") == path.strip("/"),
        lambda known: known.endswith(path),
        lambda known: len(path) > 2 and path.casefold() in known.casefold(),
    ]
    for test in tests:
        if fitting := [*filter(test, pages)]:
            return [min(fitting, key=len)]
    return get_close_matches(path, pages[:5_000], n=1)
