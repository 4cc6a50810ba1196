"""Apache Kafka: from Maven Central's jars, or else in a container."""

import os
import shutil
import ssl
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import certifi

from tests.kafka.waiting import eventually, free_port, is_listening
from tests.needs import kept, lacking

IMAGE = "apache/kafka:4.4.0"
CONDAS = ("micromamba", "mamba", "conda")
POM = Path(__file__).with_name("pom.xml")
PROPERTIES = {
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8_000_000,
    "log.index.size.max.bytes": 100_000,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
}


@contextmanager
def running_broker():
    """Gives the address of a new broker."""
    if has_java() or not docker_answers():
        with Broker() as broker:
            yield broker.address
        return
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    port = free_port()
    properties = PROPERTIES | {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://localhost:9093",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": "1@localhost:9093",
    }
    container = DockerContainer(IMAGE).with_bind_ports(port, ("127.0.0.1", port))
    for name, value in properties.items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    with container.waiting_for(LogMessageWaitStrategy("Kafka Server started")):
        yield f"127.0.0.1:{port}"


def docker_answers():
    docker = shutil.which("docker")
    return docker and subprocess.run([docker, "info"], capture_output=True).returncode == 0


@cache
def has_java():
    """With Maven. If either is missing, both come from conda-forge, where that can be had."""
    if shutil.which("java") and shutil.which("mvn"):
        return True
    if not (conda := next(filter(None, map(shutil.which, CONDAS)), None)):
        return False

    def install(folder):
        options = "--quiet", "--yes", "--copy", "--prefix", folder, "--channel", "conda-forge"
        subprocess.run([conda, "create", *options, "openjdk=25", "maven"], check=True)
        _trust_private_authorities(folder)

    os.environ["PATH"] = f"{kept('java', install) / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return True


def _trust_private_authorities(java):
    """conda's Java knows only the public ones, and not that of a company's proxy or mirror."""
    machines, public = (
        set(ssl.create_default_context(cafile=file).get_ca_certs(binary_form=True))
        for file in (None, certifi.where())
    )
    add = java / "bin/keytool", "-importcert", "-cacerts", "-storepass", "changeit", "-noprompt"
    for number, authority in enumerate(machines - public):
        subprocess.run(
            [*add, "-alias", f"own-{number}"], input=authority, capture_output=True, check=True
        )


def jars():
    if not has_java():
        lacking("install Java 25 and Maven, or else micromamba, to run Apache Kafka")

    def fetch(folder):
        folder.mkdir()
        shutil.copy(POM, folder)
        command = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        subprocess.run(command, cwd=folder, check=True)

    return kept(f"kafka-{zlib.crc32(POM.read_bytes()):x}-maven", fetch) / "jars"


class Broker:
    """A KRaft node from the jars, which a test may configure, kill and start again.

    `listeners` maps the names of further listeners to their security protocols.
    """

    def __init__(self, properties=None, listeners=None, node=1, java_options=()):
        self.jars = jars()
        self.node, self.java_options = node, java_options
        self.folder = Path(tempfile.mkdtemp(prefix="wornpath-kafka-"))
        protocols = {"OPEN": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = {name: free_port() for name in protocols}
        self.address = self.address_of("OPEN")
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": node,
            "log.dirs": self.folder / "logs",
            "listeners": ",".join(f"{name}://{self.address_of(name)}" for name in protocols),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "inter.broker.listener.name": "OPEN",
            "controller.listener.names": "CONTROLLER",
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            **PROPERTIES,
            **(properties or {}),
        }
        self.config = self.folder / "server.properties"
        self.process = None

    def address_of(self, listener):
        return f"127.0.0.1:{self.ports[listener]}"

    def __enter__(self):
        return self.join([self])

    def join(self, quorum):
        """Start for the first time, as one of these nodes."""
        voters = ",".join(f"{voter.node}@{voter.address_of('CONTROLLER')}" for voter in quorum)
        config = {"controller.quorum.voters": voters} | self.properties
        self.config.write_text("".join(f"{name}={value}\n" for name, value in config.items()))
        cluster = f"--cluster-id=w{quorum[0].ports['OPEN']:020}A"
        self._java("kafka.tools.StorageTool", "format", cluster, "-c", self.config).wait()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = self._java("kafka.Kafka", self.config)
        eventually(lambda: self.process.poll() is not None or is_listening(self.ports["OPEN"]))
        assert self.process.poll() is None, (self.folder / "broker.log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _java(self, *arguments):
        small = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        with (self.folder / "broker.log").open("a") as log:
            command = [
                "java",
                *small,
                quiet,
                *self.java_options,
                "-cp",
                self.jars / "*",
                *arguments,
            ]
            return subprocess.Popen(command, stdout=log, stderr=log)
