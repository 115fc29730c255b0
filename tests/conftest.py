import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from indicant.transport import Services
from tests.servers import running


def pytest_configure():
    """The developer's own settings must not send the tests to other servers."""
    for name in [name for name in os.environ if name.startswith("INDICANT_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public patient data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout, in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def addresses():
    """Where a real process of each service listens."""
    with ExitStack() as servers:
        yield {
            name: servers.enter_context(running("-m", f"{name}_service")).address for name in ("evidence", "coherence")
        }


@pytest.fixture(scope="session", params=["embedded", "remote"])
def services(request):
    """The services in this process, then as real server processes on loopback."""
    with closing(Services(**request.getfixturevalue("addresses") if request.param == "remote" else {})) as opened:
        yield opened


@pytest.fixture(scope="session")
def cli():
    """Runs the installed command in a process of its own."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("indicant"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run
