import click

from streams.cli.flags import with_settings
from streams.errors import UserError
from streams.settings import Kafka, Settings


@click.command()
@click.argument("site")
@with_settings(Kafka)
def command(site: str, settings: Settings) -> None:
    """Delete a site's state and withdraw its patterns.

    The request passes through the stages, so it takes effect when a worker gets to it.
    Visits that arrive after it start the site afresh.
    """
    from streams.ingest.records import SITE_NAME, SITE_NAME_RULE
    from streams.runtime.clients import publish
    from streams.runtime.topics import existing_partitions
    from streams.stages.forgetting import forget

    if not SITE_NAME.match(site):
        raise UserError(f"{site!r}: {SITE_NAME_RULE}")
    partitions = existing_partitions(settings, settings.topics.by_site)
    publish(settings, forget(site, settings, partitions))
    click.echo(f"Asked the workers to forget {site}.")
