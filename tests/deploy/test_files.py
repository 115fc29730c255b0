"""Checks of the deployment files that need no engine and no cluster."""

import json
import re
import subprocess
import tomllib

import kubernetes_validate
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.servers import ROOT


@pytest.fixture(scope="module")
def stack(tool):
    command = [tool("docker-compose"), "--profile", "gateway", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


def test_compose_publishes_on_loopback_only(stack):
    published = {(port["host_ip"], port["published"]) for each in stack.values() for port in each.get("ports", [])}
    assert published == {("127.0.0.1", port) for port in ("50051", "50052", "50053", "8080")}


def test_the_services_can_be_scaled_and_the_gateway_is_optional(stack):
    for name in ("evidence", "coherence"):
        assert not stack[name].keys() & {"ports", "container_name", "profiles"}
    assert stack["gateway"]["profiles"] == ["gateway"]


def test_the_files_that_compose_names_exist(stack):
    (profiles,), (configuration,) = stack["gateway"]["volumes"], stack["balancer"]["volumes"]
    assert (ROOT / stack["gateway"]["command"][-1].replace(profiles["target"], profiles["source"])).is_file()
    assert (ROOT / configuration["source"]).is_file()


def test_the_manifests_fit_the_schemas():
    resources = list(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
    assert {each["kind"] for each in resources} == {"ConfigMap", "Deployment", "Service", "HorizontalPodAutoscaler"}
    for resource in resources:
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def test_the_pins_cover_the_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    text = (ROOT / "deploy/requirements.txt").read_text()
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", text, re.MULTILINE))
    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["ehr"]):
        pinned = pins.get(canonicalize_name(needed.name))
        assert pinned and pinned in needed.specifier, f"{needed} is not pinned: run `make pins`"
    assert "://" not in text
