"""One worker under steady traffic with ever new pages and visitors. Nothing may keep growing."""

import tempfile
import time
from pathlib import Path

import click
import psutil

from tests.chaos.traffic import SETTINGS, Traffic
from tests.kafka.broker import Broker
from tests.kafka.deployment import Deployment

SAMPLES = 120
ALLOWED_GROWTH = {"memory MB": 1.1, "disk MB": 1.3, "threads": 1.05, "open files": 1.1}


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.exists()) / 1e6


def sample(worker):
    process = psutil.Process(worker.process.pid)
    return {
        "memory MB": round(process.memory_info().rss / 1e6),
        "disk MB": round(megabytes(worker.data_dir)),
        "threads": process.num_threads(),
        "open files": process.num_fds(),
    }


@click.command()
@click.option("--minutes", default=60.0)
@click.option("--visits-per-second", default=200)
def main(minutes, visits_per_second):
    """The window is full after a tenth of the run, and history after a fifth."""
    spans = {"window_hours": minutes / 10 / 60, "history_days": minutes / 5 / 60 / 24}
    settings = {**spans, "batch_wait_seconds": 1, "takeover_seconds": 10}
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker() as broker,
        Deployment(broker.address, Path(folder), **SETTINGS, **settings) as kafka,
    ):
        worker, samples = kafka.worker(), []
        with Traffic(kafka, 0, visits_per_second) as traffic:
            for number in range(1, SAMPLES + 1):
                time.sleep(minutes * 60 / SAMPLES)
                samples.append(sample(worker))
                click.echo(f"minute {minutes * number / SAMPLES:.1f}: {samples[-1]}")
        traffic.assert_all_promises_hold(worker)
        click.echo(f"Every promise held, over {sum(traffic.totals.values()):,} visits.")
        click.echo(worker.log)
    third, grown = SAMPLES // 3, []
    for name, allowed in ALLOWED_GROWTH.items():
        middle, last = (max(s[name] for s in samples[at : at + third]) for at in (third, 2 * third))
        click.echo(f"{name}: at most {middle} in the second third, and {last} in the last")
        grown += [name] * (last > allowed * middle)
    if grown:
        raise click.ClickException(f"still growing: {', '.join(grown)}")


if __name__ == "__main__":
    main()
