"""`wornpath visits`: the question's command, which by default prints visit records."""

from dataclasses import asdict

import click

from mining import questions
from mining.asking.answer import counted
from mining.asking.scope import take_scope
from mining.asking.source import Source
from mining.questions.visits import Behind, VisitList, as_seen, list_visits
from streams.cli.printing import note
from streams.cli.questions import Asked, command_of
from streams.rendering import json_text, printable

HELP = """Print the visits that hold a path, or all, one record a line.

The health report goes to standard error: what was dropped and why, and what looks wrong.
With --json or --csv, or of a running site, these are the latest 100, as the route gives them.
With --unusual, they are the 100 most unusual, each with its surprise.
"""


def _print_records(asked: Asked) -> None:
    if asked.running:
        answer = asked.answer()
        note(f"These are {len(answer.records):,} of {counted(answer.total, 'visit')}.")
        return _print_listed(answer)
    from streams.ingest.files.visit_json import as_lines

    files, values = asked.files, asked.values
    files.health = True
    scope, offset = take_scope(values), values.get("offset", 0)
    end = offset + values["limit"] if "limit" in values else None
    behind = {name: values[name] for name in values.keys() - {"limit", "offset"}}
    output = click.get_binary_stream("stdout")
    for site, visits in files.read().items():
        if values.get("unusual"):
            _print_listed(list_visits(Source(visits, site), **{"limit": 100} | values | scope))
            continue
        if scope or behind:
            selection, rows = Behind(**behind).find(Source(visits, site), scope)
            visits = as_seen(selection, rows)
            for line in selection.about()["notes"]:
                note(printable(line))
        output.writelines(as_lines(site, visits, slice(offset, end)))
    return output.flush()


def _print_listed(answer: VisitList) -> None:
    for line in answer.notes:
        note(printable(line))
    for record in answer.records:
        given = {name: value for name, value in asdict(record).items() if value not in (None, {})}
        click.echo(json_text({"site": answer.site} | given))


command = command_of(questions.load("visits"), _print_records, HELP)
