"""Runs the examples of the README and the manual. `sh` blocks need servers or tools, and have tests of their own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from coherence_service.language.parser import parse_model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_console(block):
    """Runs each `$ ` line. What the page shows under it must be in its output, in order; `...` skips some."""
    for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
        command, _, shown = entry.partition("\n")
        run = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert run.returncode == 0 or shown.strip(), f"{command}\n{run.stdout}"
        rest = " ".join(run.stdout.split())
        for piece in re.split(r"\.\.\.|\n", shown):
            _, found, after = rest.partition(words) if (words := " ".join(piece.split())) else ("", True, rest)
            assert found, f"{command}\ndoes not print: {piece}\n{run.stdout}"
            rest = after


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    runners = {"console": run_console, "prob": parse_model, "python": lambda block: exec(block, names)}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if language in runners:
            runners[language](block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
