"""Which clicks are one visitor's.

A visitor is a session of a person, or else the person, or else the client: an address and agent.
"""

import numpy as np

from mining.jit.kernels import Flags, Ints, Longs
from streams.ingest.clicks.click_table import ClickTable
from streams.ingest.jit.memo import Dictionary
from streams.ingest.jit.texts import mixed

IDS = ("person", "session", "client")
MANY_CLIENTS = 10


class Visitors:
    """Numbers each site's visitors as they first come."""

    def __init__(self) -> None:
        self._numbers = Dictionary()

    def number(self, clicks: ClickTable) -> Ints:
        return self._numbers.add(_toggle_site(visitors_of(clicks), clicks))[0]

    @property
    def keys(self) -> Longs:
        """By number."""
        return self._numbers.keys


def numbered_visitors(keys: Longs, clicks: ClickTable) -> Longs:
    """What `visitors_of` gave for these clicks, from the `keys` of the `Visitors`."""
    return _toggle_site(keys[clicks["visitor"]], clicks)


def _toggle_site(hashes: Longs, clicks: ClickTable) -> Longs:
    """Mixes each click's site into its hash, or out of it again."""
    return hashes ^ mixed(clicks["site"].astype(np.int64), 0) if "site" in clicks else hashes


def visitors_of(clicks: ClickTable) -> Longs:
    """A hash for each click. It leaves out the site, so that `--site` does not change an id."""
    if "session" not in clicks:
        return own_ids(clicks)
    session = clicks["session"]
    return np.where(session != 0, mixed(session, clicks.column("person")), own_ids(clicks))


def own_ids(clicks: ClickTable) -> Longs:
    """For each click, the first that it has of a person, a session and a client."""
    columns = [clicks[name] for name in IDS if name in clicks]
    first, *others = columns or [clicks.column("client")]
    for other in others:
        first = np.where(first != 0, first, other)
    return first


def names_of(clicks: ClickTable) -> list[str]:
    """As `visitors_of`, but in text."""
    names = np.full(clicks.rows, "", object)
    for role in reversed(IDS):
        if role in clicks:
            names = np.where(clicks[role] != 0, clicks[f"{role} name"], names)
    if {"person", "session"} <= clicks.keys():
        has_both = (clicks["person"] != 0) & (clicks["session"] != 0)
        names[has_both] += " " + clicks["session name"][has_both]
    texts: list[str] = names.tolist()
    return texts


def shared_ids(clicks: ClickTable) -> Longs:
    """The ids that are no person's, such as an account's number or a login for all the staff.

    One person may change their address, or use two devices. So an id is shared only if it has far
    more clients than others do, or is the only id and its clients take turns.
    """
    if not {"person", "client"} <= clicks.keys():
        return np.empty(0, np.int64)
    rows = np.flatnonzero((clicks["person"] != 0) & (clicks["client"] != 0))
    person, client = clicks["person"][rows], clicks["client"][rows]
    pairs = Dictionary().add(mixed(person, client))[1]
    ids, clients = np.unique(person[pairs], return_counts=True)
    if len(ids) == 1:
        in_order = client[np.argsort(clicks["time"][rows], kind="stable")]
        turns = np.count_nonzero(in_order[1:] != in_order[:-1])
        return ids[(clients >= MANY_CLIENTS) | (turns > clients)]
    usual = np.sort(clients)[(len(ids) - 1) // 2] if len(ids) else 0
    return ids[(clients >= MANY_CLIENTS * usual) & (clients >= len(pairs) / 20)]


def forget_ids(clicks: ClickTable, ids: Longs) -> None:
    """The clicks with these ids fall to their session or client."""
    if len(ids) and {"person", "client"} <= clicks.keys():
        clicks["person"] = clicks["person"] * ~(
            np.isin(clicks["person"], ids) & (clicks["client"] != 0)
        )


def adopt_anonymous(clicks: ClickTable, idle_seconds: float) -> None:
    """Signing in starts no new visit: a click with no id takes that of the clicks around it.

    Those are its session's, or else its client's up to an idle gap. If they differ, it takes none.
    """
    if "person" not in clicks or clicks["person"].all() or not clicks["person"].any():
        return
    has_session = clicks.column("session") != 0
    anchor = np.where(has_session, clicks.column("session"), clicks.column("client"))
    wanted = Dictionary()
    wanted.add(anchor[(clicks["person"] == 0) & (anchor != 0)])
    rows = np.flatnonzero(wanted.holds(anchor))
    if not len(rows):
        return
    rows = rows[np.lexsort((clicks["time"][rows], anchor[rows]))]
    is_first: Flags = np.ones(len(rows), np.bool_)
    is_idle = (np.diff(clicks["time"][rows]) > idle_seconds) & ~has_session[rows[1:]]
    is_first[1:] = is_idle | (anchor[rows[1:]] != anchor[rows[:-1]])
    starts, person = np.flatnonzero(is_first), clicks["person"][rows].view(np.uint64)
    highest = np.maximum.reduceat(person, starts)
    lowest = np.minimum.reduceat(person - np.uint64(1), starts) + np.uint64(1)  # skips the zeros
    agreed = (highest * (highest == lowest)).repeat(np.diff(starts, append=len(rows)))
    clicks["person"][rows] = np.where(person != 0, person, agreed).view(np.int64)
