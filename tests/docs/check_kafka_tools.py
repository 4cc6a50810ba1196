"""The documented set-up script, carried out by Kafka's own tools.

Each of its lines starts a JVM, so `make test` leaves it to `make check-kafka-tools`.
"""

import re
from pathlib import Path

from tests.deploy.tools import program, succeeds
from tests.docs.pages import commands
from tests.kafka.broker import POM, Broker
from tests.kafka.deployment import Deployment

SETUP = commands("security.md", "Where workers may not create topics")
TOOLS = {"kafka-topics.sh": "TopicCommand", "kafka-acls.sh": "AclCommand"}
SECURED = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.sasl.plain.sasl.jaas.config": (
        'org.apache.kafka.common.security.plain.PlainLoginModule required user_wornpath="secret";'
    ),
}
SIGN_IN = {"sasl_mechanism": "PLAIN", "sasl_username": "wornpath", "sasl_password": "secret"}


def install_tools(folder, jars):
    """Maven has the tools' classes, but not the scripts that start them."""
    version = re.search(r"kafka_.*\s*<version>(.*)<", POM.read_text())[1]
    wanted = f"-Dartifact=org.apache.kafka:kafka-tools:{version}", f"-DoutputDirectory={folder}"
    succeeds(program("mvn", "maven"), "-q", "-B", "dependency:copy", *wanted)
    java = f"java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp '{folder}/*:{jars}/*'"
    for name, main in TOOLS.items():
        Path(folder, name).write_text(
            f'#!/bin/sh\nexec {java} org.apache.kafka.tools.{main} "$@"\n'
        )
        Path(folder, name).chmod(0o755)


def test_a_worker_needs_no_more_than_the_script_sets_up(terminal, tmp_path):
    with (
        Broker(SECURED, {"SASL": "SASL_PLAINTEXT"}) as broker,
        Deployment(broker.address, tmp_path) as kafka,
    ):
        install_tools(tmp_path / "bin", broker.jars)
        terminal.variables["PATH"] = f"{tmp_path / 'bin'}:{terminal.variables['PATH']}"
        terminal.use(**kafka.given)
        (tmp_path / "admin.properties").write_text("client.id=admin\n")
        terminal.run(*SETUP)

        kafka.produce(kafka.topics.visits, [["/", "/cart"]] * 5)
        kafka.configure(brokers=broker.address_of("SASL"), **SIGN_IN)
        worker = kafka.worker()
        worker.wait_for_visits({"default": 5})
        forgotten = kafka.run("forget", "default")
        assert forgotten.returncode == 0
        assert forgotten.stderr.startswith("Warning: cannot tell whether there is such a site")
        worker.wait_for_visits({})
