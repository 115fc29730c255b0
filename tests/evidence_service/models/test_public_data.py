import os
import re
import subprocess
import sys
from pathlib import Path

import indicant
from benchmarks.public_data import data_sets


def test_the_documented_commands_fit_the_benchmarks_models(shared_data, examples, tmp_path):
    (commands,) = re.findall(r"^```sh\n(.*?)^```", (examples.parent / "docs/models.md").read_text(), re.M | re.S)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        ["bash", "-ec", commands], cwd=tmp_path, env=os.environ | {"DATA": shared_data, "PATH": path}, check=True
    )
    with indicant.connect(evidence="") as client:
        for name, rows, options in data_sets(shared_data):
            documented = client.load_model(tmp_path / f"{name.lower()}.json")
            assert documented.dependence == "learned"
            assert documented.message == client.fit(rows, **options).message
