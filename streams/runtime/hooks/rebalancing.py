"""Faust's app and tables, made to claim before they recover and to tell the crew when they have."""

from typing import Any

import faust
from faust.tables import TableManager

from streams.runtime.hooks.fetching import Transport
from streams.runtime.hooks.store import Store


class Table(faust.Table):  # type: ignore[misc]
    def _new_store(self) -> Store:
        return Store(self.app, self)


class Tables(TableManager):  # type: ignore[misc]
    async def on_start(self) -> None:
        """As Faust's, but without sleeping for a second first."""
        await self._update_channels()
        await self.recovery.start()

    def on_rebalance_start(self) -> None:
        super().on_rebalance_start()
        self.app.crew.stop()

    async def on_rebalance(self, assigned: set[Any], *changes: Any) -> None:
        await self.app.crew.claim(assigned)
        for tp in assigned:
            self.recovery.revoke(tp)  # go on from what the disk holds, not from what was fetched
            if tp.topic in self and self.app.crew.must_replay(tp, self[tp.topic].data):
                self[tp.topic].data.drop(tp.partition)
        await super().on_rebalance(assigned, *changes)

    def on_actives_ready(self) -> None:
        super().on_actives_ready()
        self.app.crew.start()

    @property
    def progress(self) -> int:
        """Grows as long as recovery gets on."""
        return sum(offset or 0 for offset in self.recovery.active_offsets.values())


class App(faust.App):  # type: ignore[misc]
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka_producer = False
        enable_web = False

    def _new_transport(self) -> Transport:
        return Transport(self.conf.broker_consumer, self)
