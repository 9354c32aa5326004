import json
import sys

import pytest

from tests.support import EZDM, MIXED, ROOT, STUDIES, command, write_study
from valcard.study.load import load_study
from valcard.study.stages import Stages


def stages(tmp_path, base, **changes):
    return Stages(load_study(write_study(tmp_path / "a.yaml", base, **changes)))


def only(stages):
    (series,) = stages.series.values()
    return series


@pytest.mark.parametrize(
    "changes",
    [
        {"title": "Another"},
        {"replications": 50},
        {"targets__power": 0.9},
        {"criteria__coverage": 0.9},
        {"truth__subject__correlation": {"drift~ndt": 0}},
        {"analyses": {"renamed": {}}},
    ],
)
def test_what_decides_no_number_keeps_the_cells(tmp_path, changes):
    assert only(stages(tmp_path, EZDM, **changes)).key == only(stages(tmp_path, EZDM)).key


@pytest.mark.parametrize(
    ("changes", "same_data"),
    [
        ({"seed": 2}, False),
        ({"design__trials": 61}, False),
        ({"truth__population__drift": 1.4}, False),
        ({"priors__population__drift": "normal(0, 3)"}, True),
        ({"sampler__draws": 777}, True),
        ({"analyses__a__likelihood": "textbook"}, True),
        ({"keep_draws": True}, True),
    ],
)
def test_what_decides_a_number_names_other_cells(tmp_path, changes, same_data):
    before, after = only(stages(tmp_path, EZDM)), only(stages(tmp_path, EZDM, **changes))
    assert after.key != before.key
    assert (after.seed == before.seed) == same_data


def test_the_shipped_diffusion_study_starts_with_the_standard_one():
    shipped = Stages(load_study(ROOT / "config/studies/ezdm-standard.yaml"))
    assert set(Stages(load_study(STUDIES / "ezdm-standard.yaml")).series) < set(shipped.series)
    assert list(shipped.designs) == ["recovery", "calibration", "prior"]


def test_the_null_stage_shares_the_grids_null_designs(tmp_path):
    sweep = {"design__subjects": [8, 10], "stages": None}
    swept = stages(tmp_path, MIXED, truth__population__load=[0, 1, 2], **sweep)
    assert len(swept.series) == 6
    without = stages(tmp_path, MIXED, truth__population__load=[1, 2], **sweep)
    assert set(without.series) == set(swept.series)
    assert [design.values for design in without.designs["null_effects"]] == [
        {"subjects": subjects, "items": 6, "population.load": 0} for subjects in (8, 10)
    ]


LOADED = """
import json, sys
from valcard.cells.compute import cell_maker
from valcard.study.load import load_study
from valcard.study.series import _SHARED_SOURCES
from valcard.study.stages import Stages
study = load_study(sys.argv[1])
(series,) = Stages(study).series.values()
study.model.compile(series.analysis)
assert cell_maker(study.model, series)(1).fit["status"] != "error"
loaded = [module.__file__ for name, module in sys.modules.items() if name.startswith("valcard.")]
keyed = [str(path) for path in [*_SHARED_SOURCES, *study.model.sources(series.analysis)]]
print(json.dumps([file for file in loaded if not file.startswith(tuple(keyed))]))
"""
DECIDE_NO_NUMBER = (
    "__init__.py", "digest.py", "errors.py", "files.py", "limits.py", "paths.py", "models/base.py",
    "study/document.py", "study/grid.py", "study/load.py", "study/schema.py", "study/stages.py",
    # What these return is part of the key.
    "mixed/analyses.py", "mixed/checks.py",
)  # fmt: skip


@pytest.mark.parametrize("base", [MIXED, EZDM], ids=["mixed", "ezdm"])
def test_all_code_that_a_cell_runs_is_part_of_its_key(tmp_path, base):
    study = write_study(tmp_path / "a.yaml", base)
    output = command(sys.executable, "-c", LOADED, study, cwd=tmp_path)
    unkeyed = json.loads(output.splitlines()[0])
    assert [file for file in unkeyed if not file.endswith(DECIDE_NO_NUMBER)] == []
