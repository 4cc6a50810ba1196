"""Which of the addresses in a request is the client's.

An address is 64 bits here: all of an IPv4 address, or the /64 of an IPv6 one, within which a
device changes its address at will.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from socket import AF_INET, AF_INET6, inet_pton
from typing import NamedTuple

import numpy as np

from mining.jit.kernels import Longs, inlined, kernel, long, subroutine
from streams.ingest.jit.texts import (
    COLON,
    COMMA,
    DASH,
    DOT,
    QUOTE,
    SPACE,
    ZERO,
    Bytes,
    Texts,
    find,
    hash_of,
    is_digit,
    span,
)

MAX_HOPS = 20
_OPEN, _CLOSE, _PLUS = b"[]+"
_HEX = np.array([int(chr(b), 16) if chr(b) in "0123456789abcdefABCDEF" else -1 for b in range(256)])


class Origin(IntEnum):
    """What the address that was found is."""

    NONE = 0
    NAME = 1  # a host name or a pseudonym
    PUBLIC = 2
    RELAY = 3  # public, and it speaks for another, which is not believed
    PROXY = 4  # of the site's own network
    CDN = 5


class Networks(NamedTuple):
    """Sorted ranges: from `first[i]` up to the next, addresses are of `origin[i]`."""

    first: Longs
    origin: Longs

    @staticmethod
    def of(networks: Mapping[Origin, Iterable[str]]) -> Networks:
        first, origin, reached = [-(1 << 63)], [Origin.PUBLIC], -(1 << 63)
        for low, high, kind in sorted((*_range(n), k) for k in networks for n in networks[k]):
            if high > reached:
                first += max(low, reached), min(high, (1 << 63) - 1)
                origin += kind, Origin.PUBLIC
                reached = high
        return Networks(np.array(first, np.int64), np.array(origin, np.int64))


def _range(network: str) -> tuple[int, int]:
    address, _, prefix = network.partition("/")
    packed = inet_pton(AF_INET6 if ":" in address else AF_INET, address)[:8]
    low = int.from_bytes(packed, signed=len(packed) == 8)
    return low, low + (1 << max(0, 8 * len(packed) - int(prefix or 128)))


@kernel
def find_clients(peers: Texts, forwarded: Texts, networks: Networks) -> tuple[Longs, Bytes]:
    """Walk back from the peer for as long as each hop is a proxy. Gives addresses and origins.

    Whatever lies before the first public address is the client's own word.
    """
    clients, origins = np.empty(len(peers.start), np.int64), np.empty(len(peers.start), np.uint8)
    for row in range(len(clients)):
        start, stop = span(peers, row)
        client, origin = _walk(peers.data, start, stop, networks, long(0), long(0))
        is_socket = stop - start == 5 and peers.data[stop - 1] == COLON  # unix:
        if origin == Origin.NONE and start < stop and peers.data[start] != DASH and not is_socket:
            client, origin = hash_of(peers.data, start, stop, 0), Origin.NAME.value
        elif forwarded.stop[row] - forwarded.start[row] > 1:  # most are empty, or a dash
            start, stop = span(forwarded, row)
            client, origin = _walk(forwarded.data, start, stop, networks, client, origin)
        clients[row], origins[row] = client, origin
    return clients, origins


@subroutine
def _walk(
    data: Bytes, start: int, stop: int, networks: Networks, client: int, origin: int
) -> tuple[int, int]:
    for _ in range(MAX_HOPS):
        if stop <= start or origin == Origin.RELAY:
            break
        hop = stop if find(data, start, stop, COMMA) < stop else start
        while hop > start and data[hop - 1] != COMMA:
            hop -= 1
        is_address, address = _parse(data, hop, stop)
        if is_address and origin != Origin.PUBLIC:
            client, origin = address, _origin(networks, address)
        elif is_address and address != client and _origin(networks, address) == Origin.PUBLIC:
            origin = Origin.RELAY.value
        stop = hop - 1
    return client, origin


@inlined
def _origin(networks: Networks, address: int) -> int:
    low, size = 0, len(networks.first)
    while size > 1:
        half = size // 2
        low += half * (networks.first[low + half] <= address)
        size -= half
    return int(networks.origin[low])


@inlined
def _parse(data: Bytes, at: int, stop: int) -> tuple[bool, int]:
    """An address, with or without a port."""
    while at < stop and data[at] in (SPACE, _PLUS, _OPEN, QUOTE):
        at += 1
    if find(data, at, stop, DOT) < find(data, at, stop, COLON):
        return _ipv4(data, at, stop)
    address = groups = high = low = 0  # the groups after :: move up through `low` into `high`
    is_shortened = False
    while at < stop:
        start, group = at, 0
        while at < stop and _HEX[data[at]] >= 0:
            group, at = group << 4 | _HEX[data[at]], at + 1
        if at < stop and data[at] == DOT:  # IPv4 within IPv6
            return _ipv4(data, start, stop)
        if at - start > 4:
            return False, 0
        is_shortened |= at == start and at < stop and data[at] == COLON
        if is_shortened:
            high, low = high << 16 | (low >> 48) & 0xFFFF, low << 16 | group
        elif groups < 4:
            address |= group << 16 * (3 - groups)
        groups += 1
        if at == stop or data[at] != COLON:
            break
        at += 1
    return groups >= 8 or (is_shortened and groups >= 2), address | high


@inlined
def _ipv4(data: Bytes, at: int, stop: int) -> tuple[bool, int]:
    address = 0
    for part in range(4):
        start, number = at, 0
        while at < min(stop, start + 3) and is_digit(data[at]):
            number, at = 10 * number + data[at] - ZERO, at + 1
        if at == start or number > 255 or (part < 3 and (at == stop or data[at] != DOT)):
            return False, 0
        address, at = address << 8 | number, at + 1
    return at > stop or data[at - 1] in (COLON, SPACE, QUOTE, _CLOSE), address
