"""`wornpath watch`"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import click

from mining.asking.answer import bounded
from streams.config.flags import with_settings
from streams.config.settings import Kafka, Settings
from streams.rendering import did_you_mean, path_text, printable

MARKS = {
    "current": ("=", None),
    "entered": ("+", "green"),
    "changed": ("~", "yellow"),
    "left": ("-", "red"),
}


@click.command()
@click.option("--site", help="Only this site.")
@click.option("--view", type=click.Choice(["window", "all"]), help="Only this view.")
@click.option("--json", "as_json", is_flag=True, help="Print each record as a line of JSON.")
@click.option("--once", is_flag=True, help="Print the patterns of this moment, and stop.")
@with_settings(Kafka)
def command(
    site: str | None, view: str | None, as_json: bool, once: bool, settings: Settings
) -> None:
    """Follow the output topic.

    It prints the patterns that are frequent now (=), the most frequent last. Then it prints
    each that enters (+), changes (~) or leaves (-).
    """
    from streams.runtime.follower import Follower

    def is_wanted(record: dict[str, Any]) -> bool:
        return site in (None, record["site"]) and view in (None, record["view"])

    def show(records: Iterable[dict[str, Any]]) -> None:
        if lines := list(map(json.dumps if as_json else _for_people, filter(is_wanted, records))):
            click.echo("\n".join(lines))

    with suppress(KeyboardInterrupt), Follower(settings, settings.topics.patterns) as topic:
        current = [json.loads(value) for value in topic.fold().values()]
        if not as_json:  # how each last changed is old news
            current = [record | {"change": "current"} for record in current]
        show(sorted(current, key=lambda r: (r["site"], r["view"], r["count"], r["pattern"])))
        if not any(map(is_wanted, current)):
            whose = "" if site is None else f" of {site!r}"
            sites = {record["site"] for record in current}
            guess = did_you_mean(site, sites) if site and site not in sites else ""
            topic_name = settings.topics.patterns
            click.echo(f"No pattern{whose} is frequent yet in {topic_name}.{guess}", err=True)
        for fetched in () if once else topic.changes():
            show(
                json.loads(value) if value else json.loads(key) | {"change": "left"}
                for key, value in fetched
            )


def _for_people(record: dict[str, Any]) -> str:
    mark, colour = MARKS[record["change"]]
    figures = ""
    if "count" in record:
        counts = bounded(record["count"], record["max_count"])
        figures = f"{record['support']:7.2%} {counts:>10}"
    path = path_text(record["pattern"])
    where = f"{printable(record['site'])} {record['view']:6}"
    return f"{click.style(mark, fg=colour)} {where} {figures:18}  {path}"
