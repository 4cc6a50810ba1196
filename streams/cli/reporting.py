"""What a command says of the files that it read, and of flags that did nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from streams.config.clicks import Clicks
from streams.config.fields import settings_of
from streams.rendering import did_you_mean

if TYPE_CHECKING:
    from streams.ingest.files.reader import Reader


def report_on(reader: Reader, in_full: bool) -> Iterator[str]:
    yield from reader.notes
    for reason, first in reader.first_bad.items():
        more = reader.stats.dropped[reason] - 1
        yield f"{first} (and {more:,} more such lines)" if more else first
    if not reader.has_clicks:
        if flags := given_flags(Clicks):
            yield f"Warning: {flags[0]} is for logs and events; visits are used as given."
        return
    from streams.ingest.clicks.health import health, warnings

    report = health(reader.stats, reader.settings)
    yield f"Lines: {report.lines:,}. Visits: {report.visits:,}. Steps: {report.steps:,}."
    if in_full:
        yield from ["Dropped:"] if report.dropped else []
        for dropped in report.dropped:
            yield f"{dropped.count:>12,} {dropped.count / report.lines:>6.1%}  {dropped.reason}"
        for suspect in report.suspects:
            yield f"\n{suspect.text}\n    {suspect.flags}"
    elif wrong := [suspect for suspect in report.suspects if _is_worth_a_warning(suspect.setting)]:
        worst, *others = wrong
        rest = f" (--health shows {len(others)} more)" if others else ""
        yield f"Warning: {worst.text}.\nTo mend it, add {worst.flags}{rest}"
    if reader.settings.exclude_pages and not reader.stats.dropped["excluded"]:
        first = reader.settings.exclude_pages[0]
        advice = did_you_mean(first, reader.stats.hits)
        if "," in first or " " in first:
            advice = " For several pages, repeat the flag."
        yield f"Warning: exclude_pages matched nothing.{advice}"
    yield from (f"Warning: {warning}." for warning in warnings(reader.stats))


def _is_worth_a_warning(setting: str) -> bool:
    """Sections help to find routes, which some questions do not look for."""
    context = click.get_current_context(silent=True)
    counts_only = context is not None and context.info_name in ("funnel", "history", "tags")
    return setting != "actions" and not (setting == "group_sections" and counts_only)


def given_flags(group: type) -> list[str]:
    """The flags of a group of settings that are on this command line."""
    context = click.get_current_context(silent=True)
    given = (
        setting
        for setting in settings_of(group).values()
        if context and context.get_parameter_source(setting.option) is ParameterSource.COMMANDLINE
    )
    return [setting.flag for setting in given]
