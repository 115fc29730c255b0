import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from indicant.transport import Services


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


@pytest.fixture(scope="session", params=["embedded"])
def services(request):
    """The services in this process, then as real server processes on loopback."""
    with closing(Services()) as opened:
        yield opened


@pytest.fixture(scope="session")
def cli():
    """Runs the installed command in a process of its own."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("indicant"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run
