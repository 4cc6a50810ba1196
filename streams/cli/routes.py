"""`wornpath routes`: the main routes in files."""

import click

from streams.cli import asking
from streams.cli.printing import as_json, json_text, note, path_text, percent, print_table
from streams.cli.reading import Files, reads_files
from streams.cli.waiting import working


@click.command("routes", short_help="List the main routes in files, without near-duplicates.")
@reads_files
@asking.limit
@as_json
def command(files: Files, limit: int, as_json: bool) -> None:
    """Print routes that are long, well trodden and unlike each other."""
    from mining import routes

    with working() as progress:
        visits = files.read_one_site().visits
        found = routes(visits, limit, progress=progress)
    if as_json:
        listed = [{"pattern": route.pages, "count": route.count} for route in found]
        click.echo(json_text({"visits": visits.total, "routes": listed}))
    elif found:
        print_table(
            ["visits", "support", "route"],
            ([f"{r.count:,}", percent(r.count / visits.total), path_text(r.pages)] for r in found),
        )
    else:
        note(f"No two of the {visits.total:,} visits share a route.")
