import shutil

import pytest


@pytest.fixture(scope="session")
def tool():
    """Finds an outside program, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}; `source .ci/tools` installs it")
