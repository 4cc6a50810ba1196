"""The examples of docs/results.md and docs/http.md give what they show."""

import doctest
import json
import re
import shlex
import subprocess

import pytest
from click.testing import CliRunner

from streams.cli.main import main
from tests.needs import ROOT
from tests.web.served import Served


def examples(page, program):
    """Each command of this program, and what the page shows under it."""
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"^\$ ({program} .*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)
    assert found
    return found


@pytest.fixture
def visits_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command, _ in examples("results.md", "yes"):
        subprocess.run(command, shell=True, check=True)
    return tmp_path / "visits.txt"


@pytest.mark.usefixtures("visits_file")
def test_commands():
    for command, shown in examples("results.md", "wornpath"):
        assert CliRunner().invoke(main, shlex.split(command)[1:]).stdout == shown
    text = (ROOT / "docs/results.md").read_text()
    lines = re.findall(r"^\| `(--\w+)` \| `(.*)` \|$", text, re.MULTILINE)
    assert len(lines) == 3
    for flag, line in lines:
        assert line in CliRunner().invoke(main, ["mine", "visits.txt", flag]).stdout.splitlines()


def test_requests(visits_file):
    served = Served(min_count=5)
    served.add([line.split() for line in visits_file.read_text().splitlines()])
    for command, shown in examples("http.md", "curl"):
        path = shlex.split(command)[1].removeprefix("localhost:6066")
        assert served.client.get(path).json() == json.loads(shown)


def test_python():
    failed, tried = doctest.testfile(str(ROOT / "docs/results.md"), module_relative=False)
    assert (failed, tried) == (0, 7)
