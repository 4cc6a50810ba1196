"""`wornpath leads-to`: the paths that make a goal more, or less, likely."""

from typing import Any

import click

from streams.cli import asking
from streams.cli.printing import as_json, json_text, note, path_text, percent, print_table
from streams.cli.reading import Files, reads_files
from streams.cli.waiting import working
from streams.setting import COUNT


@click.command("leads-to", short_help="Find what in files makes a goal more or less likely.")
@reads_files
@click.option("--page", "goal", required=True, metavar="PAGE", help="The goal.")
@click.option("--from", "start", metavar="PAGE", help="Look only at what follows this page.")
@click.option("--exclude", multiple=True, metavar="PAGE", help="Leave this page out of the paths.")
@asking.support
@click.option("--max-length", type=COUNT, default=3, show_default=True, help="Pages in a path.")
@asking.limit
@as_json
def command(files: Files, goal: str, as_json: bool, **options: Any) -> None:
    """Print the paths after which visits reach the goal more or less often than others that
    had gone as far, the strongest evidence first.
    """
    from mining import leads_to

    with working() as progress:
        visits = files.read_one_site().visits
        found = leads_to(visits, goal, **options, progress=progress)
    asking.note_unknown(visits, filter(None, [goal, options["start"], *options["exclude"]]))
    if as_json:
        click.echo(json_text({"visits": visits.total} | vars(found)))
        return
    note(f"{found.converted:,} of {found.count:,} visits reached {path_text([goal])}.")
    if found.required:
        click.echo(f"Required steps: {path_text(step.page for step in found.required)}")
    if not found.paths:
        click.echo(f"None of {found.tested:,} paths changes the odds by more than chance would.")
        return
    print_table(
        ["visits", "conversion", "baseline", "lift", "95% interval", "path"],
        (
            [
                f"{lead.count:,}",
                percent(lead.conversion),
                percent(lead.baseline),
                f"{lead.lift:.2f}",
                f"{lead.low:.2f} to {lead.high:.2f}",
                path_text(lead.pattern),
            ]
            for lead in found.paths
        ),
    )
