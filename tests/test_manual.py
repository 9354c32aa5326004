"""The manual's commands work, and its figures are the product's."""

import json
import os
import re

import jsonschema
import pytest
import yaml

from tests.manual import run_page
from tests.support import ROOT, command
from valcard import limits


@pytest.mark.parametrize(
    ("page", "card"),
    [("index.md", "faces"), ("mixed-models.md", "priming"), ("diffusion.md", "ability")],
)
def test_a_tutorial_ends_in_its_card(tmp_path, page, card):
    assert f"Card: results/{card}/card.html" in run_page(page, tmp_path)
    assert (tmp_path / "results" / card / "card.html").exists()


def test_the_limits_page_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text()
    stated = [int(number.replace(",", "")) for number in re.findall(r"\| ([\d,]+)[ a-z]*\|", page)]
    assert stated == [value for name, value in vars(limits).items() if name.isupper()]


def test_the_readmes_figures_are_those_of_the_benchmark_page():
    figures = re.findall(r"\*\*([\d,/]+×?)\*\*", (ROOT / "README.md").read_text())
    page = (ROOT / "docs/benchmarks.md").read_text()
    assert figures and all(f"| {figure} |" in page for figure in figures)


def test_the_site_builds_from_stored_results_without_cmdstan(tmp_path):
    bare = {name: value for name, value in os.environ.items() if name != "CMDSTAN"}
    bare["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    command("mkdocs", "build", "--site-dir", tmp_path / "site", cwd=ROOT, env=bare)
    assert not (tmp_path / "cache/valcard").exists(), "something was compiled"
    site, studies = tmp_path / "site", list(ROOT.glob("config/studies/*.yaml"))
    assert {card.stem for card in site.glob("cards/*.html")} == {study.stem for study in studies}
    assert (site / "questions.html").read_text().count("<table>") == 3
    assert "design.factors.NAME.levels" in (site / "study-file.html").read_text()

    schema = json.loads((site / "study.schema.json").read_text())
    for study in studies:
        jsonschema.validate(yaml.safe_load(study.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"model": "mixed", "design": {"subject": 3}, "truth": {}}, schema)
