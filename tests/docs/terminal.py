"""Types a page's commands into bash. Only their addresses and absolute paths are changed."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx

from tests.deploy.tools import moved, running
from tests.kafka.deployment import environment
from tests.kafka.waiting import eventually, free_port, is_listening


class Terminal(ExitStack):
    """What it starts ends with it. Free ports on loopback stand in for the documented ones."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.variables = environment({"data_dir": folder / "data"})
        self.variables |= {"TMPDIR": str(folder), "no_proxy": "127.0.0.1"}
        self.variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.places = {"0.0.0.0": "127.0.0.1"}
        self.use(brokers=f"127.0.0.1:{free_port()}", port=free_port())

    def use(self, **settings):
        """Have these settings stand in for the defaults."""
        self.variables |= {k: v for k, v in environment(settings).items() if "WORNPATH_" in k}
        self.port = int(self.variables["WORNPATH_PORT"])
        self.places |= {
            "localhost:6066": f"127.0.0.1:{self.port}",
            **dict.fromkeys(["localhost:9092", "kafka:9092"], self.variables["WORNPATH_BROKERS"]),
            "wornpath.patterns": f"{self.variables.get('WORNPATH_NAME')}.patterns",
        }

    def run(self, *commands):
        """Run them to their end in one shell, which stops at the first failure."""
        done = subprocess.run(
            **self._shell(commands), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{done.args[-1]}\n{done.stdout}{done.stderr}"
        return done

    def start(self, *commands):
        """Leave them running in a shell of their own. Gives a function for their output so far."""
        shell = self._shell(commands)
        with NamedTemporaryFile(dir=self.folder, delete=False) as output:
            log = Path(output.name)
            arguments = shell.pop("args")
            process = self.enter_context(running(*arguments, stdout=output, stderr=output, **shell))

        def printed():
            if process.poll():
                raise RuntimeError(f"{arguments[-1]}\n{log.read_text()}")
            return log.read_text()

        return printed

    def get(self, path, **params):
        """Ask what the commands serve, once it listens."""
        eventually(lambda: is_listening(self.port))
        url = f"http://127.0.0.1:{self.port}{path}"
        return httpx.get(url, params=params, trust_env=False, timeout=60)

    def _shell(self, commands):
        script = moved("\n".join(command.line for command in commands), self.places)
        return {"args": ["bash", "-ec", script], "cwd": self.folder, "env": self.variables}
