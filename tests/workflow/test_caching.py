"""What reruns after each kind of change, with Snakemake's own records and without them."""

import os
import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import valcard
from tests.support import EZDM, ROOT, cell_files, command, estimates, snakemake, write_study
from valcard.launch import stamps
from valcard.launch.packing import Packing
from valcard.launch.plan import make_plan
from valcard.layout import Folder
from valcard.study.load import load_study
from valcard.study.stages import Stages


@pytest.fixture(params=["with .snakemake", "without .snakemake"])
def run(request, tmp_path):
    def run(*options, **changes):
        if request.param.startswith("without"):
            shutil.rmtree(tmp_path / ".snakemake", ignore_errors=True)
        write_study(tmp_path / "a.yaml", **changes)
        return snakemake(tmp_path, *options, "--config", "studies=a.yaml")

    return run


def test_each_change_reruns_only_what_it_affects(run, tmp_path):
    folder = tmp_path / "results" / "a"
    card = folder / "card.html"
    output = run()
    assert "Card: results/a/card.html" in output
    assert "rule fit_cells" not in output
    assert list(folder.parent.iterdir()) == [folder], "a default study leaked in"
    cells, first, written = cell_files(folder), estimates(folder), card.stat().st_ino

    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert "Nothing to be done" in run()
    assert (cell_files(folder), card.stat().st_ino) == (cells, written)

    run(title="A new title", targets__power=0.55)
    assert "A new title" in card.read_text()
    assert 0.55 in set(pd.read_parquet(folder / "tables/answers.parquet")["threshold"])
    assert cell_files(folder) == cells

    assert "of 10 cells" in run(replications=8, design__subjects=[8, 9])
    assert cell_files(folder).items() > cells.items()
    assert_frame_equal(estimates(folder).query("subjects == 8 and replication <= 6"), first)

    run(truth__population__load=3)
    assert set(estimates(folder).query("level == 'population' and term == 'load'")["truth"]) == {3}

    cells = cell_files(folder)
    run()
    assert cell_files(folder) == cells
    assert_frame_equal(estimates(folder), first)


def test_damaged_or_deleted_results_are_remade(tmp_path):
    study, folder = write_study(tmp_path / "a.yaml"), tmp_path / "a"
    valcard.run_here(study, folder)
    first = estimates(folder)
    for damaged in (*cell_files(folder), folder / "tables/estimates.parquet"):
        size = damaged.stat().st_size
        damaged.write_bytes(damaged.read_bytes()[:100])
        valcard.run_here(study, folder)
        assert damaged.stat().st_size > size / 2
        assert_frame_equal(estimates(folder), first)
    shutil.rmtree(folder / "tables")
    valcard.run_here(study, folder)
    assert_frame_equal(estimates(folder), first)


def test_a_stage_that_no_longer_runs_leaves_no_table_but_a_users_file_stays(tmp_path):
    results = valcard.run_here(write_study(tmp_path / "a.yaml", stages=None), tmp_path / "a")
    assert results.has("null_estimates")
    (results.tables / "notes.csv").write_text("mine")
    valcard.run_here(write_study(tmp_path / "a.yaml"), tmp_path / "a")
    assert not results.has("null_estimates") and not results.has("false_positives")
    assert (results.tables / "notes.csv").read_text() == "mine"


def test_a_changed_template_renders_and_nothing_else(tmp_path, monkeypatch):
    stages = Stages(load_study(write_study(tmp_path / "a.yaml")))
    command("valcard", "run", "a.yaml", cwd=tmp_path)
    monkeypatch.setattr(stamps, "REPORT", shutil.copytree(stamps.REPORT, tmp_path / "report"))
    assert not make_plan(stages, Folder(tmp_path / "results/a"), Packing()).needs_card
    (tmp_path / "report/card.css").write_text("")
    plan = make_plan(stages, Folder(tmp_path / "results/a"), Packing())
    assert (plan.jobs, plan.needs_tables, plan.needs_card) == ([], False, True)


@pytest.mark.parametrize(
    ("edited", "affected"),
    [
        ("stan/functions/decision_time.stan", {"ezdm"}),
        ("workflow/valcard/models/ezdm/trials.py", {"ezdm"}),
        ("workflow/valcard/models/mixed/simulation.py", {"mixed"}),
        ("workflow/valcard/design/variation.py", {"ezdm", "mixed"}),
        ("workflow/valcard/scoring/metrics.py", set()),
    ],
)
def test_edited_code_names_other_cells_for_the_models_that_use_it(tmp_path, edited, affected):
    for part in ("workflow", "stan"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / edited).open("a") as file:
        file.write("\n")
    studies = [write_study(tmp_path / "ezdm.yaml", EZDM), write_study(tmp_path / "mixed.yaml")]
    keys = command(
        "python", "-c",
        "import sys; from valcard.study import load, stages\n"
        "for path in sys.argv[1:]: print(*stages.Stages(load.load_study(path)).series)",
        *studies, cwd=tmp_path / "workflow",
    ).split()  # fmt: skip
    changed = {
        study.stem
        for study, key in zip(studies, keys, strict=True)
        if key not in Stages(load_study(study)).series
    }
    assert changed == affected


@pytest.mark.parametrize("model", ["mixed", "ezdm"])
def test_numbers_do_not_depend_on_cores_packing_or_the_rest_of_the_grid(tmp_path, model):
    base = {"base": EZDM} if model == "ezdm" else {}
    valcard.run_here(
        write_study(tmp_path / "alone.yaml", design__subjects=9, **base), tmp_path / "alone"
    )
    write_study(tmp_path / "a.yaml", design__subjects=[12, 9], **base)
    command("valcard", "run", "a.yaml", "--cores", "3", "--job-seconds", "0.0005", cwd=tmp_path)
    assert len(list((tmp_path / "results/a/logs").glob("fit_cells-*"))) > 2
    among = estimates(tmp_path / "results/a").query("subjects == 9").reset_index(drop=True)
    assert_frame_equal(
        among.assign(design=0), estimates(tmp_path / "alone"), check_exact=True, check_dtype=False
    )
