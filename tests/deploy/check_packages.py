"""Installs Wornpath as users do. Each case compiles every kernel, so `make test` leaves them out.

make check-packages
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.cli.demo import ask_everything, demo
from tests.deploy.tools import DEPLOY, assert_is_whole, moved, succeeds
from tests.needs import ROOT

UV = Path(sys.executable).with_name("uv")
NOBODY = 65534

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def folder():
    """Unlike `tmp_path`, another user may enter it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_read_only_install_runs_the_demo_from_elsewhere(source, folder):
    installed, home = folder / "installed", folder / "home"
    succeeds(Path(sys.executable).resolve(), "-m", "venv", installed)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        succeeds(UV, "build", "--out-dir", folder, ROOT)
        [package] = folder.glob("*.whl")
    succeeds(installed / "bin/pip", "install", "--no-compile", package)
    assert_is_whole(installed)
    (folder / "user.py").write_text(
        "from mining import mine\nreveal_type(mine([['/']], 0.5)[0].count)"
    )
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", installed / "bin/python"
    assert re.search(r'type is "(builtins\.)?int"', succeeds(*mypy, "user.py", cwd=folder))
    asked = {"_WORNPATH_COMPLETE": "bash_complete", "COMP_WORDS": "wornpath de", "COMP_CWORD": "1"}
    assert succeeds(installed / "bin/wornpath", env=asked) == "plain,demo\n"

    home.mkdir()
    user = {}
    if os.geteuid() == 0:  # who can write anywhere
        user = {"user": NOBODY, "group": NOBODY}
        os.chown(home, NOBODY, NOBODY)
    succeeds("chmod", "-R", "a-w", installed)
    variables = {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
    program = [installed / "bin/wornpath"]
    with demo(home, program=program, variables=variables, cwd=home, **user) as (api, _, _):
        ask_everything(api)
    assert list(home.rglob("*.kernel"))
    assert not list(installed.rglob("*.kernel"))


def test_the_dockerfiles_commands_leave_no_kernel_to_compile(folder):
    places = {path: folder / path[1:] for path in ("/opt", "/var")} | {"10001": os.geteuid()}
    recipe = moved((DEPLOY / "Dockerfile").read_text(), places)
    variables = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for instruction, rest in re.findall(r"^(RUN|ENV|COPY) (.*)", recipe, re.MULTILINE):
        if instruction == "ENV":
            pairs = rest.replace("$PATH", variables["PATH"]).split()
            variables.update(pair.split("=") for pair in pairs)
        elif instruction == "RUN":
            succeeds("sh", "-c", rest, env=os.environ | variables, cwd=folder)
        else:
            for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
                target = Path(rest.split()[1], name)
                target.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, target)

    cache = Path(variables["NUMBA_CACHE_DIR"])
    compiled = set(cache.rglob("*.kernel"))
    assert compiled
    with demo(folder, program=["wornpath"], variables=variables, cwd=folder) as (api, _, _):
        ask_everything(api)
    assert set(cache.rglob("*.kernel")) == compiled
