"""`wornpath serve`"""

import click

from streams.config.clicks import Clicks
from streams.config.flags import with_settings
from streams.config.settings import Alerts, Mining, Settings, Stitching
from streams.errors import UserError

OWN = ("name", "data_dir", "host", "port", "token", "behind_proxy", "query_seconds", "max_queries")


@click.command()
@click.argument("patterns", metavar="FILE...", nargs=-1, required=True)
@click.option("--site", help="The site of every log line. Default: its host, or else `default`.")
@with_settings(*OWN, "visitor_key", "log_level", Mining, Alerts, Stitching, Clicks)
def command(patterns: tuple[str, ...], site: str | None, settings: Settings) -> None:
    """Follow log files, and serve the explorer. Needs no Kafka.

    Put a pattern in quotes, as in '/var/log/nginx/access.log*', so that rotated files are found.
    """
    from streams.ingest.records import SITE_NAME, SITE_NAME_RULE
    from streams.local.server import run
    from streams.runtime.logs import logging_compiling, start_logging
    from streams.stages.catalog import STAGES
    from streams.stages.tasks import Tasks

    def create_web(settings: Settings, tasks: Tasks) -> object:
        from streams.web.app import create_app  # slow, and by now a backlog is being read

        return create_app(settings, tasks, files=patterns)

    if site is not None and not SITE_NAME.match(site):
        raise UserError(f"--site: {SITE_NAME_RULE}")
    start_logging(settings.log_level)
    with logging_compiling():
        run(settings, STAGES, create_web, patterns, site)
