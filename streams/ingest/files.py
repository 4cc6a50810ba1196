"""Any files to visits by site. Each file's format is found from its first lines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from streams.errors import UserError
from streams.ingest import sequences, text
from streams.ingest.records import DEFAULT_SITE, Unreadable, Visit, parse_visit
from streams.ingest.traffic import Traffic, by_site


class Reader:
    """Reads files one by one, and then gives what they hold together."""

    def __init__(self, format: str | None, encoding: str) -> None:
        self.format, self.encoding = format, encoding
        self.parts: dict[str, list[Traffic]] = defaultdict(list)
        self.dropped: Counter[str] = Counter()
        self.notes: list[str] = []

    def read(self, path: str, advance: Callable[[int], None]) -> None:
        with text.opened(path) as file:
            blocks = text.blocks(path, text.unzipped(file, advance), self.encoding)
            first = next((block for block in blocks if block.text.strip()), None)
            if first is None:
                return
            format = self.format or _guess_format(first)
            blocks = chain([first], blocks)
            if format == "visits":
                for block in blocks:
                    for site, traffic in by_site(self._records(block)):
                        self.parts[site].append(traffic)
            else:
                self.parts[DEFAULT_SITE].append(Traffic(sequences.read_sequences(blocks, format)))

    def _records(self, block: text.Block) -> Iterator[Visit]:
        for index, line in enumerate(block.lines()):
            if line.strip():
                try:
                    yield parse_visit(line)
                except Unreadable as error:
                    reason, detail = error.args
                    if not self.dropped[reason]:
                        self.notes.append(f"{block.place(index)}: {reason}: {detail}")
                    self.dropped[reason] += 1

    def sites(self) -> dict[str, Traffic]:
        joined = {site: Traffic.join(parts) for site, parts in self.parts.items()}
        return {site: traffic for site, traffic in joined.items() if traffic.visits.total}


def _guess_format(first: text.Block) -> str:
    lines = [line.strip() for line in first.lines()[:200] if line.strip()]
    return "visits" if lines[0].startswith(("{", "[")) else sequences.guess_format(lines)


def choose_site(sites: dict[str, Traffic], name: str) -> dict[str, Traffic]:
    """The site of that name with the visits that name none; or the only site, renamed."""
    named = sites.keys() - {DEFAULT_SITE}
    if name in sites:
        sites = {site: sites[site] for site in sites if site in (name, DEFAULT_SITE)}
    elif len(named) > 1:
        raise UserError(f"the files hold no site {name!r}; they hold {listed(sites)}")
    return {name: Traffic.join(list(sites.values()))} if sites else {}


def listed(sites: Iterable[str]) -> str:
    names = sorted(sites)
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
