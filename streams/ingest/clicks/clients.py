"""Who sent each request: their ids, and their real address."""

from functools import partial
from ipaddress import ip_network
from itertools import repeat
from socket import inet_ntoa
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Ints, Longs
from streams.config.clicks import Clicks
from streams.ingest.clicks import proxies
from streams.ingest.formats.requests import BLANK, Requests
from streams.ingest.jit.addresses import Networks, Origin, find_clients
from streams.ingest.jit.cells import Cells
from streams.ingest.jit.memo import SEED, Dictionary, Words
from streams.ingest.jit.texts import Bytes, Texts, joined, mixed

_NO_ID = """-1 -1.0 undefined unknown anonymous anon guest none nil false (none) (null) <nil>
    00000000-0000-0000-0000-000000000000"""
_DOUBTFUL_ID = "0 0.0 admin root staff test demo user"  # ids only where nothing else tells who


def _spellings(words: str) -> set[str]:
    return {spell(word) for word in words.split() for spell in (str, str.title, str.upper)}


_PLACEHOLDERS = Words({*BLANK, *_spellings(_NO_ID), "[object Object]"})
_DOUBTFUL = Words({*BLANK, *_spellings(f"{_NO_ID} {_DOUBTFUL_ID}"), "[object Object]"})


class Senders(NamedTuple):
    """By request. What the format does not tell is None."""

    ids: dict[str, Longs]  # the columns `person`, `session` and `client` of a `ClickTable`
    address: Longs | None
    origin: Bytes | None

    def take(self, rows: Ints) -> Senders:
        others: Any = (None if column is None else column.take(rows) for column in self[1:])
        return Senders({role: ids.take(rows) for role, ids in self.ids.items()}, *others)


class Clients:
    def __init__(self, settings: Clicks) -> None:
        own = [*proxies.PRIVATE.split(), *(str(ip_network(n)) for n in settings.trusted_proxies)]
        cdns = " ".join(proxies.CDNS.values()).split()
        self._networks = Networks.of({Origin.PROXY: own, Origin.CDN: cdns})

    def senders(self, requests: Requests) -> Senders:
        cells = requests.cells
        has_address = "address" in cells or "forwarded" in cells
        ids = {}
        if "visitor" in cells:
            hashed = partial(_id_hashes, has_address)
            is_split = "visitor_end" in cells
            ids["person"] = (
                hashed(visitor_ids(cells)) if is_split else cells.each("visitor", hashed)
            )
        if "session" in cells:
            ids["session"] = cells.each("session", partial(_id_hashes, has_address or bool(ids)))
        if not has_address:
            return Senders(ids, None, None)
        nothing = Texts.empty(len(requests.line))
        peers, forwarded = cells.get("address", nothing), cells.get("forwarded", nothing)
        address, origin = find_clients(peers, forwarded, self._networks)
        if len(named := np.flatnonzero(origin == Origin.NAME)):
            origin[named[_PLACEHOLDERS.hold(peers.take(named))]] = Origin.NONE
        agent = cells.each("agent", Texts.hashes) if "agent" in cells else 0
        ids["client"] = mixed(mixed(address, 1), agent)
        ids["client"] *= origin != Origin.NONE
        return Senders(ids, address, origin)


def _id_hashes(has_other: bool, ids: Texts) -> Longs:
    """0 for a placeholder. `has_other` says whether something else could tell who it was."""
    hashes = ids.hashes()
    hashes[(_DOUBTFUL if has_other else _PLACEHOLDERS).hold_hashes(hashes)] = 0
    return hashes


def visitor_ids(cells: Cells) -> Texts:
    start, end = cells["visitor"], cells.get("visitor_end")
    return joined(start, end.only(end.lengths > 1), ":") if end else start


def spell_out(requests: Requests, senders: Senders) -> dict[str, NDArray[Any]]:
    """The texts behind the ids, for a keyed hash. Visits that are open depend on their spelling."""
    names = {}
    for role, hashes in senders.ids.items():
        which, firsts = Dictionary().add(hashes)
        some = requests.take(firsts)
        if role == "client" and senders.address is not None:
            agents = _repeating(some.cells["agent"]) if "agent" in some.cells else repeat(None)
            addresses = _address_texts(senders.address[firsts])
            texts = [
                f"{address} {agent}" for address, agent in zip(addresses, agents, strict=False)
            ]
        else:
            texts = (
                visitor_ids(some.cells) if role == "person" else some.cells["session"]
            ).strings()
        names[f"{role} name"] = np.array(texts, object)[which]
    return names


def _repeating(texts: Texts) -> list[str]:
    """As `strings`, but each distinct one is decoded once."""
    which, firsts = Dictionary().add(texts.hashes(SEED))
    strings: list[str] = np.array(texts.take(firsts).strings(), object)[which].tolist()
    return strings


def _address_texts(addresses: Longs) -> list[str]:
    texts = list(map(inet_ntoa, addresses.astype(">u4").view("V4").tolist()))
    for row in np.flatnonzero(addresses >> 32).tolist():  # no IPv4 address, but a hash
        texts[row] = str(addresses[row])
    return texts
