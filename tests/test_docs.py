"""Every example runs, and so do the Python blocks of each page, in order, in an empty folder."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import anneal
import problems

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def name(path):
    return path.name


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [str(script), *arguments])
        return runpy.run_path(str(script), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    yield run
    plt.close("all")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
def test_the_code_in_a_page_runs(page, run_script, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page)), "utf-8")
    assert "anneal" in run_script(script)


@pytest.mark.parametrize("example", EXAMPLES, ids=name)
def test_an_example_runs_and_shows_something(example, run_script, tmp_path, capsys):
    run_script(example, *(["--quick"] if "--quick" in example.read_text("utf-8") else []))
    assert capsys.readouterr().out or any(tmp_path.iterdir())


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    names = [*anneal.__all__, *anneal.moves.__all__, *anneal.schedules.__all__, *problems.__all__]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", reference)] == []
