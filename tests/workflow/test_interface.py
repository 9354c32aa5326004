"""The ways in which the workflow is called, and what it says when it cannot run."""

import json

import pandas as pd
import pytest

import valcard
from tests.support import EZDM, ROOT, cell_files, command, snakemake, write_study

AWKWARD = "a b'c\"d {e} $(touch hit) `touch hit` <script>Ω"


def test_the_default_studies_are_found_from_any_directory(tmp_path):
    output = snakemake(ROOT, "--dry-run", "--directory", tmp_path)
    assert output.count("rule render:") == 2
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("studies=a.yaml", "a.yaml, line 6: design.subjects"),
        ("studies=absent.yaml", "absent.yaml: No such file"),
        ("study=a.yaml", "Did you mean 'studies'?"),
        ("studies=[a.yaml, other/a.yaml]", "share a results folder"),
    ],
)
def test_bad_input_gets_one_line_before_anything_runs(tmp_path, setting, message):
    write_study(tmp_path / "a.yaml", EZDM, design__subjects=1)
    output = snakemake(tmp_path, "--config", setting, status=1)
    assert message in output.splitlines()[-1]
    assert not (tmp_path / "results").exists()


def test_awkward_text_stays_text(tmp_path):
    directory = tmp_path / AWKWARD
    directory.mkdir()
    levels = {"design__factors__load__levels": ["=1+1", AWKWARD]}
    study = write_study(directory / f"{AWKWARD}.yaml", title=AWKWARD, **levels)
    command("valcard", "run", study.name, "--results", AWKWARD, cwd=directory)
    folder = directory / AWKWARD / AWKWARD
    assert "<script>Ω" not in (folder / "card.html").read_text()
    assert "'=1+1" in command("valcard", "simulate", study, cwd=directory)
    rerun = json.loads((folder / "tables/run.json").read_text())["command"]
    assert "rule render" in command("bash", "-c", f"{rerun} --dry-run", cwd=directory)
    assert not list(tmp_path.rglob("hit"))


def test_another_workflow_uses_it_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(f"""
module valcard:
    snakefile: {str(ROOT / "workflow/Snakefile")!r}
    config: {{"studies": ["a.yaml"]}}

use rule * from valcard as valcard_*

rule site:
    input: "results/a/card.html"
    output: "site.html"
    default_target: True
    shell: "cp {{input}} {{output}}"
""")
    for title in ("First title", "Second title"):
        write_study(tmp_path / "a.yaml", title=title)
        command("snakemake", "--cores", "1", cwd=tmp_path)
        assert title in (tmp_path / "site.html").read_text()
    assert len(list(tmp_path.glob("results/a/cells/*"))) == 1


def test_require_gates_on_the_headline(tmp_path):
    write_study(tmp_path / "a.yaml", replications=2, stages=None)
    output = command("valcard", "run", "a.yaml", "--require", "validated", cwd=tmp_path, status=3)
    assert "a is undecided" in output
    command("valcard", "run", "--require", "undecided", "a.yaml", cwd=tmp_path)


def test_the_card_lists_what_moved_since_earlier_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = valcard.run_here(write_study(tmp_path / "a.yaml", replications=50), "earlier/a")
    write_study(tmp_path / "a.yaml", replications=50, truth__residual__sd=8)
    results = valcard.run("a.yaml", options=["--earlier", str(earlier.directory.parent)])
    assert "width" in set(results.read("changes")["metric"])


def test_simulate_replays_the_cell_that_the_run_fitted(tmp_path):
    formula = "y ~ load + (1 | subject) + (1 | item)"
    changes = {"design__subjects": [8, 9], "design__missing": 0.1, "analyses__a__formula": formula}
    results = valcard.run_here(write_study(tmp_path / "a.yaml", **changes), tmp_path / "a")
    cell = ["--design", "1", "--replication", "4"]
    data = command("valcard", "simulate", "a.yaml", *cell, cwd=tmp_path)
    (tmp_path / "data.csv").write_text(data)
    refit = command(
        "bash", "-c", f"valcard fit data.csv --formula '{formula}' --json 2>/dev/null", cwd=tmp_path
    )
    stored = results.read("fits").query("design == 1 and replication == 4")["criterion"].item()
    assert json.loads(refit)["fit"]["criterion"] == pytest.approx(stored)


def test_check_shows_designs_terms_and_time(tmp_path):
    write_study(tmp_path / "a.yaml", design__subjects=[8, 11])
    output = command("valcard", "check", "a.yaml", cwd=tmp_path)
    for shown in (
        "Designs (2)",
        "truth.subject.sd: Intercept, load",
        "Cells: 12",
        "Estimated time",
    ):
        assert shown in output
    assert not (tmp_path / "results").exists()


def test_clean_lists_and_removes_only_unused_cells(tmp_path):
    folder = tmp_path / "results/a"
    valcard.run_here(write_study(tmp_path / "a.yaml", seed=1), folder)
    unused = cell_files(folder)
    valcard.run_here(write_study(tmp_path / "a.yaml", seed=2), folder)
    valcard.run_here(write_study(tmp_path / "a.yaml", seed=3), folder)
    write_study(tmp_path / "a.yaml", seed=2)
    before = cell_files(folder)
    listed = command("valcard", "clean", cwd=tmp_path, input="n\n", status=1)
    assert next(iter(unused)).parent.name in listed and cell_files(folder) == before
    command("valcard", "clean", "--yes", cwd=tmp_path)
    assert set(cell_files(folder)) == set(before) - set(unused)


def test_tables_have_the_documented_columns(tmp_path):
    study = write_study(tmp_path / "a.yaml", truth__population__load=[0, 1])
    tables = valcard.run_here(study, tmp_path / "a").tables
    further = {
        "fits": "replication analysis status message cpu_seconds criterion singular",
        "estimates": "replication analysis level group term unit truth "
        "estimate se lower upper df p",
        "metrics": "analysis level group term metric value mcse lower upper n",
        "answers": "target threshold term along smallest status",
        "verdicts": "check outcome criterion value",
    }
    for name, columns in further.items():
        found = list(pd.read_parquet(tables / f"{name}.parquet"))
        assert set(columns.split()) <= set(found)
        assert name == "verdicts" or found[:3] == ["subjects", "items", "population.load"]
