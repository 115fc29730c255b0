"""The commands of docs/files.md, on the public data."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import indicant
from benchmarks.public_data import data_sets
from indicant.records.model import read_model


@pytest.fixture
def documented(shared_data, examples, tmp_path):
    """Runs the block that makes the named model, and returns its numbers of diseased, healthy and questions."""

    def run(name):
        page = (examples.parent / "docs/files.md").read_text(encoding="utf-8")
        [block] = (block for block in re.findall(r"```sh\n(.*?)```", page, re.S) if f"-o {name}.json" in block)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"DATA": str(shared_data), "PATH": path}
        subprocess.run(["bash", "-ec", block], cwd=tmp_path, env=environment, check=True)
        model = read_model(tmp_path / f"{name}.json")
        [(rows, options)] = (rest for title, *rest in data_sets(shared_data) if title.lower() == name)
        with indicant.connect(evidence="") as client:
            assert client.load_model(tmp_path / f"{name}.json").dependence == "learned"
            assert model == client.fit(rows, **options).message, "the benchmark fits another model"
        return model.contrast.diseased, model.contrast.healthy, len(model.questions)

    return run


def test_the_heart_files_go_from_fit_to_score_to_report(documented, tmp_path):
    assert documented("heart") == (509, 411, 11)
    scored = pl.read_csv(tmp_path / "*.csv", infer_schema=False)
    assert (len(scored), scored["problem"].count()) == (920, 0)
    right = (scored["probability"].cast(float) > 0.5) == (scored["num"] != "0")
    assert right.mean() > 0.8
    assert "thalach" in (tmp_path / "heart.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "sizes"), [("mammographic", (445, 516, 5)), ("diabetes", (173, 78, 15))])
def test_the_other_sets_load(documented, name, sizes):
    assert documented(name) == sizes
