"""The documented kubectl commands, against a real API server. With no node, no pod runs."""

import json

import pytest
import trustme

from tests.deploy.tools import DEPLOY, program, running
from tests.docs.pages import Command, commands
from tests.kafka.waiting import eventually, free_port

KUBERNETES = commands("deploy.md", "Kubernetes")
FROM_CONDA = "kubernetes-server kubernetes-client etcd", "micromamba install -c conda-forge"


@pytest.fixture
def cluster(terminal, tmp_path):
    """Makes a new, empty cluster the only one that the terminal's kubectl knows."""
    etcd, server, _ = (program(name, *FROM_CONDA) for name in ("etcd", "kube-apiserver", "kubectl"))
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, authority = free_port(), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    own = authority.issue_cert("127.0.0.1")
    own.private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    (tmp_path / "users.csv").write_text("the-token,admin,1,system:masters\n")
    flags = {
        etcd: f"""
            --listen-client-urls={store} --advertise-client-urls={store} --unsafe-no-fsync
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers}
            --initial-cluster=default={peers} --log-level=error
        """,
        server: f"""
            --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --tls-cert-file=own.pem --tls-private-key-file=own.pem --token-auth-file=users.csv
            --service-account-key-file=own.pem --service-account-signing-key-file=own.pem
            --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24
        """,
    }
    for command, text in flags.items():
        terminal.enter_context(running(command, *text.split(), cwd=tmp_path))

    terminal.variables |= {"KUBECONFIG": str(tmp_path / "kubeconfig"), "HOME": str(tmp_path)}
    setup = f"""
        kubectl config set-cluster test --server=https://127.0.0.1:{port} \
            --certificate-authority=ca.pem
        kubectl config set-credentials admin --token=the-token
        kubectl config set-context test --cluster=test --user=admin
        kubectl config use-context test
    """
    terminal.run(Command(setup))
    eventually(lambda: terminal.run(Command("kubectl get --raw /readyz")))
    strict = "kubectl label namespace default pod-security.kubernetes.io/warn=restricted"
    eventually(lambda: terminal.run(Command(strict)))


@pytest.mark.usefixtures("cluster")
def test_kubernetes_takes_the_manifests_at_its_strictest_pod_security(terminal):
    (terminal.folder / "deploy").symlink_to(DEPLOY)
    assert terminal.run(*KUBERNETES).stderr == ""

    def stored(what):
        return json.loads(terminal.run(Command(f"kubectl get {what} --output json")).stdout)

    [worker] = stored("statefulset/wornpath")["spec"]["template"]["spec"]["containers"]
    settings, secrets = worker["envFrom"]
    assert "WORNPATH_BROKERS" in stored(f"configmap/{settings['configMapRef']['name']}")["data"]
    assert "WORNPATH_TOKEN" in stored(f"secret/{secrets['secretRef']['name']}")["data"]
