import shutil

import pytest

from indicant import load_profile


@pytest.fixture
def profile(tmp_path, examples):
    """Loads TOML text as a profile beside the biliary records. `top` holds keys for the top of the file."""
    shutil.copy(examples / "biliary.csv", tmp_path)

    def load(body="", top="prevalence = 0.6\nthresholds = [0.1, 0.9]", knowledge=""):
        path = tmp_path / "profile.toml"
        path.write_text(f"disease = 'D'\n{top}\nknowledge = '''\n{knowledge}'''\n{body}", encoding="utf-8")
        return load_profile(path)

    return load
