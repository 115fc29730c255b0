"""The real image: under Docker where there is an engine, and under buildah on request."""

import json
import os
import signal
import subprocess
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import docker
import pytest

import indicant
from tests.servers import ROOT, launched


def assert_the_papers_answers(**addresses):
    with indicant.connect(**addresses) as client:
        weight = client.weigh(tp=20, fn=130, fp=3, tn=147).positive.weight
        (bound,) = client.bounds(ROOT / "examples/models/screening.prob").bounds
    assert weight.mean == pytest.approx(1.764406, abs=1e-6)  # Pereira and Pericchi (1990), Table 1
    assert bound.upper == pytest.approx(0.0019962072, abs=1e-9)  # Capotorti (2005), Table 1


@pytest.fixture
def engine():
    if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
        pytest.skip("needs a Docker engine, and there is neither DOCKER_HOST nor /var/run/docker.sock")
    try:
        client = docker.from_env()
    except docker.errors.DockerException as error:
        pytest.skip(f"the Docker engine does not answer: {error}")
    with closing(client):
        yield client


def test_the_compose_stack_comes_up_scaled_and_answers(engine):
    project = f"indicant-test-{uuid.uuid4().hex[:8]}"

    def compose(*arguments):
        free_ports = {**os.environ, "EVIDENCE_PORT": "0", "COHERENCE_PORT": "0"}
        subprocess.run(["docker", "compose", "-p", project, *arguments], cwd=ROOT, env=free_ports, check=True)

    def containers(service):
        labels = [f"com.docker.compose.project={project}", f"com.docker.compose.service={service}"]
        return engine.containers.list(filters={"label": labels})

    try:
        compose("up", "--build", "--wait", "--scale", "coherence=2")
        assert [replica.health for replica in containers("coherence")] == ["healthy", "healthy"]
        (balancer,) = containers("balancer")
        (evidence,), (coherence,) = balancer.ports["50051/tcp"], balancer.ports["50052/tcp"]
        assert evidence["HostIp"] == coherence["HostIp"] == "127.0.0.1"
        assert_the_papers_answers(
            evidence=f"127.0.0.1:{evidence['HostPort']}", coherence=f"127.0.0.1:{coherence['HostPort']}"
        )
    finally:
        compose("down", "--rmi", "local")


@pytest.fixture(scope="module")
def container(tool):
    """A working container of the real Dockerfile. It shares this machine's network, so it is kept to loopback."""
    base = os.environ.get("BUILDAH_BASE") or pytest.skip("takes minutes; set BUILDAH_BASE to an image with Python")
    buildah, name = tool("buildah"), f"indicant-test-{uuid.uuid4().hex[:8]}"
    build = ["bud", "--format", "docker", "--build-arg", f"BASE={base}", "-f", "deploy/Dockerfile", "-t", name, "."]
    subprocess.run([buildah, *build], cwd=ROOT, check=True)
    subprocess.run([buildah, "from", "--name", name, name], check=True)
    loopback = ["--env", "INDICANT_HOST=127.0.0.1", "--env", "INDICANT_METRICS_PORT=0"]
    yield (
        name,
        lambda *command, health_port=0: [
            *[buildah, "run", *loopback, "--env", f"INDICANT_HEALTH_PORT={health_port}"],
            *["--volume", f"{ROOT / 'examples'}:/profiles:ro", name, "--", *command],
        ],
    )
    subprocess.run([buildah, "rm", name], check=True)
    subprocess.run([buildah, "rmi", name], check=True)


def test_the_image_serves_unprivileged_passes_its_health_check_and_drains(container):
    name, inside = container
    inspected = json.loads(subprocess.check_output(["buildah", "inspect", "--type", "image", name]))
    _, *health_check = inspected["Docker"]["config"]["Healthcheck"]["Test"]
    with ExitStack() as stack:

        def start(*command):
            return stack.enter_context(launched(inside(*command, "--port", 0)))

        servers = {name: start("python", "-m", f"{name}_service") for name in ("evidence", "coherence")}
        assert_the_papers_answers(**{name: server.address for name, server in servers.items()})
        remote = [f"--{name}={server.address}" for name, server in servers.items()]
        servers["gateway"] = start("indicant", "serve", "gateway", "/profiles/coronary.toml", "--http-port=0", *remote)
        for server in servers.values():
            assert Path(f"/proc/{server.listening['pid']}").stat().st_uid == 10001
            assert subprocess.call(inside(*health_check, health_port=server.listening["health_port"])) == 0
            os.kill(server.listening["pid"], signal.SIGTERM)
            assert server.process.wait(60) == 0
