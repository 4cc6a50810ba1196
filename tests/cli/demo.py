import signal
import subprocess
from contextlib import contextmanager

import httpx
import psutil

from tests.kafka.deployment import WORNPATH, environment
from tests.kafka.waiting import free_port, is_listening
from tests.needs import ROOT


@contextmanager
def demo(folder, *arguments, program=WORNPATH, variables=None, **options):
    """Gives its API, its broker and its last words once its traffic is mined. Ends by Ctrl-C."""
    port = free_port()
    with subprocess.Popen(
        [*program, "demo", "--port", str(port), *arguments],
        env=environment({}) | {"TMPDIR": str(folder), **(variables or {})},
        stdout=subprocess.PIPE,
        text=True,
        **{"cwd": ROOT} | options,
    ) as process:
        try:
            explorer, broker, done = (process.stdout.readline() for _ in range(3))
            assert explorer.split() == ["Explorer", f"http://127.0.0.1:{port}"]
            with httpx.Client(base_url=explorer.split()[1], trust_env=False, timeout=60) as api:
                yield api, broker.split()[1], done
            assert psutil.Process(process.pid).children() == []
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not is_listening(port)
    assert list(folder.glob("wornpath-*")) == []


def ask_everything(api):
    """Every route of the API answers about the simulated shop."""
    assert "<html" in api.get("/").text
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        if path.startswith("/api/"):
            takes = [parameter["name"] for parameter in methods["get"].get("parameters", [])]
            params = {"page": "/cart"} if "page" in takes else {}
            answer = api.get(path.format(site="shop"), params=params)
            assert answer.is_success, (path, answer.text)
    assert api.get("/api/sites/shop/patterns").json()["total"] > 100
