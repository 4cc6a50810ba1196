"""Runs the files in deploy/ outside their containers, with only paths and addresses changed."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.needs import ROOT, lacking

DEPLOY = ROOT / "deploy"


def program(name, package, installer="apt install"):
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    return found or lacking(f"{installer} {package}")


def moved(text, places):
    """The text with each key of `places` replaced by its value, in one pass."""
    old = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return re.sub(old, lambda found: str(places[found[0]]), text)


def copied(file, folder, places):
    (folder / file.name).write_text(moved(file.read_text(), places))
    return folder / file.name


def succeeds(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def assert_is_whole(installed):
    """The types, the licence and the changelog are in this virtual environment."""
    assert {"mining", "streams"} <= {file.parent.name for file in installed.rglob("py.typed")}
    [about] = installed.glob("lib/*/site-packages/wornpath-*.dist-info")
    assert {"LICENSE", "CHANGELOG.md"} <= {file.name for file in about.rglob("*")}


@contextmanager
def running(*command, **options):
    """Ends the command and its children, as stopping a container would."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
