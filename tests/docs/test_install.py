"""The documented install, and what follows it on a server."""

import shutil
import tomllib
from pathlib import Path

import pytest

from tests.cli.demo import demo
from tests.deploy.tools import assert_is_whole, program
from tests.docs.pages import Command, commands, spans
from tests.needs import ROOT

INSTALL = commands("deploy.md", "Install")
SYSTEMD = commands("deploy.md", "systemd")
COMPLETING = {
    "bash": "COMP_WORDS=(wornpath worker --window-h) COMP_CWORD=2; _wornpath_completion wornpath;"
    " echo $COMPREPLY",
    "zsh": "_describe() { print -l -- ${(P)3}; }; words=(wornpath worker --window-h) CURRENT=3;"
    " $_comps[wornpath]",
    "fish": "complete --do-complete 'wornpath worker --window-h'",
}


def test_the_install_runs_the_demo_outside_the_checkout(terminal, tmp_path):
    """`make check-packages` tries more ways to install, and compiles the kernels for each."""
    installed = terminal.places["/opt/wornpath"] = tmp_path / "wornpath"
    terminal.variables["PIP_COMPILE"] = "no"
    terminal.run(Command(f"cd {ROOT}"), *INSTALL)
    assert_is_whole(installed)

    [packages] = installed.glob("lib/*/site-packages")
    for kernel in [*ROOT.glob("mining/**/*.kernel"), *ROOT.glob("streams/**/*.kernel")]:
        copy = packages / kernel.relative_to(ROOT)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(kernel, copy)
    program = [installed / "bin/wornpath"]
    with demo(tmp_path, "access.log", program=program, cwd=tmp_path) as (api, _, done):
        assert done.startswith("All 1,500 visits are mined")
        assert "<html" in api.get("/").text


def test_the_unit_and_its_settings_are_put_in_place(terminal, tmp_path):
    *steps, enable = SYSTEMD
    assert enable.line.startswith("systemctl ")  # needs a running systemd
    terminal.places["/etc"] = etc = tmp_path / "etc"
    (etc / "systemd/system").mkdir(parents=True)
    terminal.run(Command(f"cd {ROOT}"), *steps)
    unit = (etc / f"systemd/system/{enable.line.split()[-1]}.service").read_text()
    [settings] = etc.rglob("*.toml")
    assert f"--config {Path('/etc', settings.relative_to(etc))}\n" in unit
    assert tomllib.loads(settings.read_text()) == {"brokers": terminal.places["kafka:9092"]}


@pytest.mark.parametrize("shell", COMPLETING)
def test_a_shell_completes_flags(terminal, tmp_path, shell):
    [line] = [span for span in spans("deploy.md") if f"{shell}_source" in span]
    (tmp_path / "start-up").write_text(f"{line}\n{COMPLETING[shell]}\n")
    terminal.variables["HOME"] = str(tmp_path)
    printed = terminal.run(Command(f"{program(shell, shell)} start-up"))
    assert printed.stdout.startswith("--window-hours"), printed.stderr
