import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from indicant.diagnosis import fit_profile, load_profile
from indicant.ehr.bindings import bind
from indicant.ehr.bundles import entries
from indicant.ehr.charts import read_chart
from indicant.ehr.times import Clock
from indicant.transport import Services
from tests.client.ehr.synthetic import NOW, bundle, write_profile

NPM_PACKAGES = ("hl7.fhir.r4.examples", "@medplum/core", "@medplum/definitions", "fhir")


@pytest.fixture(scope="session")
def embedded():
    with closing(Services()) as opened:
        yield opened


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    return load_profile(write_profile(tmp_path_factory.mktemp("profile")))


@pytest.fixture(scope="session")
def chart(embedded, profile):
    """The chart that some resources make, by the synthetic profile."""
    bindings = bind(fit_profile(embedded, profile))
    return lambda *items, as_of=NOW: read_chart(entries(bundle(*items), "fhir"), bindings, Clock(as_of), "fhir")


@pytest.fixture(scope="session")
def node_modules():
    folder = Path(os.environ.get("NODE_PATH") or Path(__file__).parents[3] / ".tools" / "node" / "node_modules")
    if not (shutil.which("node") and all((folder / name).is_dir() for name in NPM_PACKAGES)):
        pytest.skip(f"needs node with {', '.join(NPM_PACKAGES)}; `source .ci/tools` installs them")
    return folder
