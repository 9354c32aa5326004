import re
from pathlib import Path

import pytest

from tests.scoring.synthetic import write_study
from valcard.results import Results
from valcard.scoring.score import score


def test_estimates_are_read_one_design_at_a_time(tmp_path, monkeypatch):
    results, read, designs = write_study(tmp_path, replications=5), Results.read, []

    def watched(self, name, design=None, columns=None):
        if name == "estimates":
            designs.append(design)
        return read(self, name, design, columns)

    monkeypatch.setattr(Results, "read", watched)
    score(results)
    assert set(designs) == {0, 1, 2, 3}


def test_a_table_that_no_longer_applies_is_removed(tmp_path):
    assert write_study(tmp_path, replications=5, analyses={"a": 1, "b": 2}).has("agreement")
    assert not write_study(tmp_path, replications=5).has("agreement")
    assert not (tmp_path / "tables" / "agreement.csv").exists()


def test_the_same_numbers_do_not_move(tmp_path):
    earlier = write_study(tmp_path / "earlier")
    results = write_study(tmp_path / "later", earlier=earlier)
    assert results.read("changes").empty
    assert results.read("earlier")["compared"].item() > 50


def test_what_moved_is_found_at_the_designs_that_both_runs_have(tmp_path):
    earlier = write_study(tmp_path / "earlier", subjects=(80, 500))
    results = write_study(tmp_path / "later", analyses={"renamed": 0.5}, earlier=earlier)
    moved = results.read("changes").query("beyond_chance")
    assert set(moved["subjects"]) == {80}
    assert {"width", "coverage"} <= set(moved["metric"])
    assert not {"bias", "rmse", "r"} & set(moved["metric"])
    assert "coverage from passed to failed" in results.read("earlier")["changed_checks"].item()


def test_false_positives_are_pooled_over_the_null_designs(tmp_path):
    results = write_study(tmp_path)
    null = results.read("estimates").query("term == 'load' and truth == 0")
    row = results.read("false_positives").iloc[0]
    assert (row["value"], row["n"]) == pytest.approx(((null["p"] < 0.05).mean(), 400))


def test_the_manual_names_every_table_and_column(tmp_path):
    targets = {"assurance": {"load": {"estimate": 0.3, "se": 0.1}}}
    settings = {"replications": 5, "bayesian": True, "failed": 0.2, "analyses": {"a": 1, "b": 2}}
    earlier = write_study(tmp_path / "earlier", **settings)
    results = write_study(tmp_path / "later", **settings, targets=targets, earlier=earlier)
    manual = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()
    named = {*re.findall(r"`(\w+)`", manual), *results.run["design_columns"]}
    for path in results.tables.glob("*.parquet"):
        table = results.read(path.stem)
        assert {path.stem, *table.columns, *table.get("metric", ())} - named == set(), path.stem
