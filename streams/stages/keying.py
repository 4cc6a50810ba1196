"""Gives each click the keyed hash of its visitor's name, which is all that travels on of them."""

from threading import Lock

import numpy as np

from mining.jit.kernels import Longs
from streams.config.settings import Settings
from streams.ingest.clicks.click_filter import ClickFilter
from streams.ingest.clicks.click_table import ClickTable
from streams.ingest.clicks.clients import Senders, spell_out
from streams.ingest.clicks.identities import names_of, visitors_of
from streams.ingest.clicks.parsed import Parsed
from streams.ingest.clicks.visit_ids import Key
from streams.ingest.formats.requests import Requests
from streams.ingest.jit.memo import Dictionary
from streams.ingest.jit.texts import mixed
from streams.ingest.records import DEFAULT_SITE

REMEMBERED_VISITORS = 200_000


class KeyingFilter(ClickFilter):
    """Adds the column `key`, and `bare key` for when the person's id turns out to be shared.

    To spell and key a name takes longer than to read a line, so recent visitors are remembered.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._key, self._lock = Key(settings.visitor_key or ""), Lock()
        self._known, self._keys = Dictionary(), np.empty(0, np.int64)

    def locate(self, parsed: Parsed, clicks: ClickTable) -> Senders:
        senders = super().locate(parsed, clicks)
        clicks["key"] = self._keys_of(parsed.requests, senders, clicks)
        if {"person", "client"} <= senders.ids.keys():
            others = {role: ids for role, ids in senders.ids.items() if role != "person"}
            clicks["bare key"] = self._keys_of(
                parsed.requests, senders._replace(ids=others), clicks
            )
        return senders

    def _keys_of(self, requests: Requests, senders: Senders, clicks: ClickTable) -> Longs:
        ids = ClickTable(senders.ids, time=clicks["time"], site=clicks.column("site"))
        visitors = mixed(visitors_of(ids), ids["site"])
        with self._lock:
            # Whatever fails below, no visitor may stay known without its key.
            if self._known.size != len(self._keys) or self._known.size > REMEMBERED_VISITORS:
                self._known, self._keys = Dictionary(), self._keys[:0]
            which, firsts = self._known.add(visitors)
            if len(firsts):
                new, own = ids.take(firsts), senders.take(firsts)
                new.update(spell_out(requests.take(firsts), own))
                self._keys = np.concatenate([self._keys, self._keyed(new)])
            return self._keys.take(which)

    def _keyed(self, visitors: ClickTable) -> Longs:
        names = self.vocabulary.sites.names
        pairs = zip(visitors["site"].tolist(), names_of(visitors), strict=True)
        spelled = [f"{names[site] or DEFAULT_SITE}/{name}" for site, name in pairs]
        return self._key.of_names(spelled).view(np.int64)


def keys_of(clicks: ClickTable) -> Longs:
    """Once the shared ids are forgotten."""
    bare = clicks.column("bare key")
    return np.where((bare != 0) & (clicks.column("person") == 0), bare, clicks["key"])
