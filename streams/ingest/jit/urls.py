"""Request lines, URLs and query strings, cut into the parts that repeat."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Flags, Ints, Longs, inlined, kernel, long
from streams.ingest.jit.lanes import find_either
from streams.ingest.jit.texts import (
    COLON,
    DOT,
    SLASH,
    SPACE,
    Bytes,
    Texts,
    copy,
    find,
    hash_of,
    room,
    sealed,
    span,
)

_QUERY, _HASH, _BANG, _AT, _EQUALS, _H, _SMALL_H = b"?#!@=Hh"
_LONGEST_ENDING, _LONGEST_SCHEME = 12, 12
_LONGEST_PLAIN_PATH = 500
_IS_PLAIN = np.array([bytes([byte]).isalnum() or byte in b"/_-" for byte in range(256)])


class Urls(NamedTuple):
    """What is neither a path nor a URL, such as an item's name, is all in `path`.

    >>> urls = split_urls(Texts.of(["https://me@a.test:80/b/c.js/?d=e#!/f?g"]))
    >>> [part.strings()[0] for part in urls[1:]]
    ['a.test:80', '/b/c.js', 'd=e', '!/f']
    """

    is_url: Flags  # or a path
    host: Texts
    path: Texts  # with no slash at its end, but for the root
    query: Texts
    route: Texts  # a fragment that starts as a path does

    def take(self, rows: NDArray[np.integer]) -> Urls:
        return Urls(self.is_url.take(rows), *(part.take(rows) for part in self[1:]))


def split_urls(texts: Texts) -> Urls:
    spans = np.empty((4, 2, texts.rows), np.int32)
    return Urls(_split_urls(texts, spans), *(Texts(texts.data, *part) for part in spans))


def cut_to_folders(paths: Texts, is_wanted: Flags, folders: Longs) -> Texts:
    """Only its first segment is left of a wanted path that is plain and has one of these hashes.

    >>> paths, folders = Texts.of(["/img/7/a", "/img/a.php", "/b/7"]), Texts.of(["/img"]).hashes()
    >>> cut_to_folders(paths, np.ones(3, np.bool_), folders).strings()
    ['/img', '/img/a.php', '/b/7']
    """
    return paths._replace(stop=_folder_ends(paths, is_wanted, folders))


@kernel
def _folder_ends(paths: Texts, is_wanted: Flags, folders: Longs) -> Ints:
    data, ends = paths.data, paths.stop.copy()
    for row in range(len(ends)):
        start, stop = span(paths, row)
        end = find(data, start + 1, stop, SLASH)
        if not is_wanted[row] or end == stop or stop - start > _LONGEST_PLAIN_PATH:
            continue
        folder, is_cut = hash_of(data, start, end, long(0)), False
        for wanted in folders:
            is_cut |= folder == wanted
        for at in range(end, stop if is_cut else end):
            is_cut &= _IS_PLAIN[data[at]]
        ends[row] = end if is_cut else stop
    return ends


def endings_of(texts: Texts) -> Texts:
    """Of each path's last segment.

    >>> endings_of(Texts.of(["/b/c.js/?d.e", "https://a.test", "/v1.2/b", "item.png"])).strings()
    ['js', '', '', '']
    """
    spans = np.empty((2, texts.rows), np.int32)
    _find_endings(texts, *spans)
    return Texts(texts.data, *spans)


def split_requests(texts: Texts) -> tuple[Texts, Texts]:
    """The methods and the targets in lines such as GET /cart HTTP/1.1. Both or neither."""
    spans = np.empty((3, texts.rows), np.int32)
    _split_requests(texts, spans)
    return Texts(texts.data, texts.start, spans[0]), Texts(texts.data, spans[1], spans[2])


class Parameters:
    """Picks some parameters out of query strings or cookies, so that what is left repeats.

    >>> Parameters(["p", "id"])(Texts.of(["v=81&id=7&x&p=2", "v=82"])).strings()
    ['id=7&p=2&', '']
    """

    def __init__(self, names: Iterable[str], separator: str = "&") -> None:
        self._names, self._separator = Texts.of(names).hashes(), ord(separator)

    def __call__(self, texts: Texts) -> Texts:
        if not (size := int(texts.lengths.sum())):
            return texts
        data = room(size + texts.rows)
        return sealed(data, _pick(texts, self._names, self._separator, data))


@kernel
def _split_requests(texts: Texts, spans: Ints) -> None:
    data = texts.data
    for row in range(len(texts.start)):
        start, stop = span(texts, row)
        method_end = start if data[start] == SLASH else find(data, start, stop, SPACE)
        target = min(method_end + (method_end > start), stop)
        for space in range(stop - 7, max(target, stop - 10), -1):  # before HTTP/2 or HTTP/1.1
            if data[space] == SPACE and data[space + 1] == _H and data[space + 5] == SLASH:
                stop = space
                break
        if target == stop or data[target] not in (SLASH, _SMALL_H):
            method_end, stop = start, target
        spans[0, row], spans[1, row], spans[2, row] = method_end, target, stop


@inlined
def _after_scheme(data: Bytes, start: int, stop: int) -> int:
    colon = find(data, start, min(stop, start + _LONGEST_SCHEME), COLON)
    has_slashes = colon + 2 < stop and data[colon + 1] == SLASH and data[colon + 2] == SLASH
    return colon + 3 if has_slashes and data[colon] == COLON else start


@inlined
def _locate(data: Bytes, start: int, stop: int) -> tuple[bool, int, int, int, int]:
    """Whether this is a URL or a path; where its host, path, last slashes and the rest start."""
    is_path = start < stop and data[start] == SLASH
    host = start if is_path else _after_scheme(data, start, stop)
    if host == start and not is_path:
        return False, start, start, stop, stop
    path_end = rest = find_either(data, host, stop, _QUERY, _HASH)
    path = start if is_path else find(data, host, rest, SLASH)
    while path_end > path + 1 and data[path_end - 1] == SLASH:
        path_end -= 1
    return True, host, path, path_end, rest


@kernel
def _find_endings(texts: Texts, starts: Ints, stops: Ints) -> None:
    data = texts.data
    for row in range(len(starts)):
        is_url, _, path, stop, _ = _locate(data, *span(texts, row))
        dot, earliest = stop - 1, max(path + 1, stop - _LONGEST_ENDING)
        while dot >= earliest and data[dot] | 1 != SLASH:  # a dot is a slash less one
            dot -= 1
        starts[row] = dot + 1 if is_url and dot >= earliest and data[dot] == DOT else stop
        stops[row] = stop


@kernel
def _split_urls(texts: Texts, spans: Ints) -> Flags:
    data, is_url = texts.data, np.empty(len(texts.start), np.bool_)
    for row in range(len(is_url)):
        start, stop = span(texts, row)
        is_url[row], host, path, path_end, rest = _locate(data, start, stop)
        query_end = find(data, rest, stop, _HASH)
        query, route, route_end = min(rest + 1, query_end), stop, stop
        if query_end + 1 < stop and (data[query_end + 1] in (SLASH, _BANG)):
            route, route_end = query_end + 1, find(data, query_end, stop, _QUERY)
            if query == query_end and route_end < stop:
                query, query_end = route_end + 1, stop
        user_end = find(data, host, path, _AT)
        spans[0, 0, row], spans[0, 1, row] = user_end + 1 if user_end < path else host, path
        if path == path_end and is_url[row]:  # the root, which the scheme's own slash spells
            path, path_end = host - 1, host
        spans[1, 0, row], spans[1, 1, row] = path, path_end
        spans[2, 0, row], spans[2, 1, row] = query, query_end
        spans[3, 0, row], spans[3, 1, row] = route, route_end
    return is_url


@kernel
def _pick(texts: Texts, names: Longs, separator: int, to: Bytes) -> Ints:
    data, ends = texts.data, np.empty(len(texts.start) + 1, np.int32)
    ends[0] = size = long(0)
    for row in range(len(texts.start)):
        at, stop = span(texts, row)
        while at < stop:
            end = find(data, at, stop, separator)
            at += data[at] == SPACE or data[at] == _QUERY
            name, is_wanted = hash_of(data, at, find(data, at, end, _EQUALS), 0), False
            for wanted in names:
                is_wanted |= name == wanted
            if is_wanted:
                size = copy(data, at, end, to, size) + 1
                to[size - 1] = separator
            at = end + 1
        ends[row + 1] = size
    return ends
