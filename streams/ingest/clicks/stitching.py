"""Cuts each visitor's clicks into visits. Files and the stitcher stage share it."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np

from mining import Visits
from mining.ids import Ids
from mining.jit.kernels import Flags, Ints, Longs, Reals
from mining.rows import Rows, starts_of
from mining.tags import MAX_TAGS, Codes, Tag, join_tags
from streams.config.clicks import Clicks
from streams.ingest.clicks.click_table import ClickTable, Vocabulary
from streams.ingest.clicks.ingest_stats import LONG_VISIT, IngestStats
from streams.ingest.clicks.pieces import Arrays, both, in_pieces
from streams.ingest.clicks.tags import ARRIVAL, DIRECT, first_of, in_usual_order
from streams.ingest.formats.fields import TAG
from streams.ingest.jit import visits as jit
from streams.ingest.records import DEFAULT_SITE, MAX_VISIT_BYTES

MAX_VISIT_CHARACTERS = MAX_VISIT_BYTES // 6  # JSON takes at most six bytes for one
STUDY_ALL_UNTIL, THEN_ONE_IN = 3_000, 500
UNTIMED = -1.0  # the time of every row in a table that has none
_TIMES_A_SPAN, _TIMES_SAMPLED = 4, 1_000
_NO_RANK = np.empty(0)

IdMaker = Callable[[Ints], Ids]  # the ids of visits that end with these clicks


class Stitching:
    """The visits in some clicks."""

    def __init__(self, clicks: ClickTable, vocabulary: Vocabulary, settings: Clicks) -> None:
        self._clicks, self._vocabulary = clicks, vocabulary
        columns = {"referrer": np.empty(0, np.int32)} | clicks
        self._columns = jit.Columns._make(columns[name] for name in jit.Columns._fields)
        self._rules = jit.Rules(
            60.0 * settings.visit_idle_minutes,
            settings.visit_max_clicks,
            MAX_VISIT_CHARACTERS,
            settings.drop_unreferred or np.iinfo(np.int32).max,
            LONG_VISIT,
            settings.keep_reloads,
        )
        lengths = np.fromiter(map(len, vocabulary.pages.names), np.int32)
        visitors = int(clicks["visitor"].max()) + 1
        self.row, start = jit.gather(clicks["visitor"], visitors)

        def cut(first: int, stop: int) -> Arrays:
            trails = jit.Trails(self.row, start[first : stop + 1])
            jit.sort(trails, clicks["time"], clicks.get("rank", _NO_RANK))
            return jit.cut(trails, self._columns, lengths, self._rules)._asdict()

        rooms = dict.fromkeys(jit.Cuts._fields, clicks.rows)
        self.cuts = jit.Cuts(**in_pieces(cut, visitors, **rooms))

    def visits(
        self,
        is_chosen: Flags | None,
        stats: IngestStats,
        id_of: IdMaker | None = None,
        own_domains: Collection[str] = (),
    ) -> Iterator[tuple[str, Visits]]:
        """Some of the cuts, or all, as a table for each site in the order of their ends."""
        order = _by_time(self.cuts.end)
        for site, own in self._by_site(order if is_chosen is None else order[is_chosen[order]]):
            steps, tags = self._steps(own, stats)
            if len(steps.cut):
                table = partial(self._table, steps, tags, {site, *own_domains}, id_of)
                yield site, both(partial(self._count, steps, stats), table, len(own))

    def _by_site(self, chosen: Ints) -> Iterator[tuple[str, Ints]]:
        if "site" not in self._clicks:
            yield DEFAULT_SITE, chosen
            return
        names = self._vocabulary.sites.names
        place, start = jit.gather(
            self._clicks["site"][self.row[self.cuts.start[chosen]]], len(names)
        )
        for site in np.flatnonzero(np.diff(start)).tolist():
            yield names[site] or DEFAULT_SITE, chosen[place[start[site] : start[site + 1]]]

    def _steps(self, chosen: Ints, stats: IngestStats) -> tuple[jit.Steps, dict[str, Codes]]:
        """With the codes of each visit's tags."""
        tags = [name for name in self._clicks if name.startswith(TAG)]
        by_piece: list[Longs] = []

        def find(first: int, stop: int) -> Arrays:
            by_piece.append(counts := np.zeros(jit.CRAWLED_STEPS + 1, np.int64))
            some = chosen[first:stop]
            steps = jit.find_steps(self.row, self.cuts, some, self._columns, self._rules, counts)
            return steps._asdict() | {
                tag: jit.first_codes(self.row, self.cuts, steps.cut, self._clicks[tag])
                for tag in tags
            }

        found = in_pieces(find, len(chosen), page=self._clicks.rows, elapsed=self._clicks.rows)
        counts = np.sum(by_piece, axis=0).tolist()
        for reason, clicks in zip(jit.DROPPED_AS, counts, strict=False):
            stats.count_dropped(reason, clicks)
        stats.unreferred_visits += counts[jit.CRAWLS]
        stats.unreferred_steps += counts[jit.CRAWLED_STEPS]
        codes = {tag.removeprefix(TAG): found.pop(tag) for tag in tags}
        return jit.Steps(**found), codes

    def _table(
        self,
        steps: jit.Steps,
        tags: dict[str, Codes],
        own_domains: Collection[str],
        id_of: IdMaker | None,
    ) -> Visits:
        names, is_untimed = self._vocabulary.pages.names, steps.end == UNTIMED
        used, has_times = jit.renumber(steps.page, len(names)), not is_untimed.all()
        ids = id_of(self.row[self.cuts.last[steps.cut]]) if id_of and has_times else None
        if has_times and is_untimed.any():
            steps.end[is_untimed] = steps.elapsed[is_untimed.repeat(steps.length)] = np.nan
            if ids is not None:
                ids[is_untimed] = ""
        return Visits(
            [names[code] for code in used.tolist()],
            Rows(steps.page, starts_of(steps.length), np.ones(len(steps.cut), np.int64)),
            time=steps.end if has_times else None,
            elapsed=steps.elapsed if has_times else None,
            tags=self._tags(tags, len(steps.cut), own_domains),
            ids=ids,
        )

    def _tags(
        self, columns: dict[str, Codes], visits: int, own_domains: Collection[str]
    ) -> dict[str, Tag]:
        if ARRIVAL in columns:
            vocabulary, arrival = self._vocabulary, columns.pop(ARRIVAL)
            sources = np.zeros(len(vocabulary.tags[ARRIVAL].names), np.uint16)
            for code in np.flatnonzero(jit.count_codes(arrival, len(sources))).tolist():
                domain = vocabulary.tags[ARRIVAL].names[code]
                sources[code] = vocabulary.tag_code(
                    "source", DIRECT if domain in own_domains else domain
                )
            columns["source"] = first_of(columns.get("source"), jit.recode(arrival, sources))
        tags = {
            name: _commonest(self._vocabulary.tags[name].names, columns[name])
            for name in in_usual_order(list(columns))
            if columns[name].any()
        }
        return tags if len(tags) <= MAX_TAGS else join_tags([tags], [visits])

    def _count(self, steps: jit.Steps, stats: IngestStats) -> None:
        visits = len(steps.cut)
        if wanted := min(visits, max(0, STUDY_ALL_UNTIL - stats.studied)):
            self._study(steps.cut[np.linspace(0, visits - 1, wanted).astype(np.int64)], stats)
        else:
            self._study(steps.cut[-stats.visits % THEN_ONE_IN :: THEN_ONE_IN], stats)
        stats.visits += visits
        stats.steps += len(steps.page)

    def _study(self, chosen: Ints, stats: IngestStats) -> None:
        start = self.cuts.start[chosen]
        sizes = self.cuts.stop[chosen] - start
        ends = sizes.cumsum()
        rows = self.row[np.repeat(start - ends + sizes, sizes) + np.arange(sizes.sum())]
        time, page, kind = (column[rows].tolist() for column in self._columns[:3])
        names, unseen = self._vocabulary.pages.names, jit.MARK | jit.PREFETCH | jit.REPEATED
        for end, size in zip(ends.tolist(), sizes.tolist(), strict=True):
            if clicks := [
                (time[at], names[page[at]], bool(kind[at] & jit.REFERRED))
                for at in range(end - size, end)
                if not kind[at] & unseen
            ]:
                stats.study(clicks)


def _by_time(times: Reals) -> Ints:
    """A stable order. Once the times are gathered into short spans, little is left to sort."""
    sample = np.sort(times[:: len(times) // _TIMES_SAMPLED + 1])
    stray = len(sample) // 100  # or one wrong clock would put all the others in one span
    earliest, latest, spans = sample[stray], sample[-1 - stray], len(times) // _TIMES_A_SPAN + 1
    per_second = spans / max(latest - earliest, 1)

    def span(first: int, stop: int) -> Arrays:
        since = (times[first:stop] - earliest) * per_second
        return {"span": since.clip(0, spans - 1).astype(np.int32)}

    def sort(first: int, stop: int) -> Arrays:
        jit.sort(jit.Trails(order, start[first : stop + 1]), times, _NO_RANK)
        return {}

    order, start = jit.gather(in_pieces(span, len(times))["span"], spans)
    in_pieces(sort, spans)
    return order


def _commonest(values: list[str], codes: Codes) -> Tag:
    """If a tag has too many values, the rarest become `OTHER`."""
    visits = jit.count_codes(codes, len(values))
    used = (np.flatnonzero(visits[1:]) + 1).tolist()
    used.sort(key=lambda code: (-visits[code], values[code]))
    index = np.zeros(len(visits), np.int32)
    index[used] = np.arange(1, len(used) + 1)
    ranked = Tag.of(["", *(values[code] for code in used)], index)
    return Tag(ranked.values, jit.recode(codes, ranked.code))
