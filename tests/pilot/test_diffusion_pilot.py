"""Simulating a diffusion study, reading it as a pilot, and getting it back."""

import numpy as np
import pytest

import valcard
from tests.support import EZDM, write_study
from valcard.study.load import load_study


def planned(directory, **changes):
    """The simulated summaries, in milliseconds and with a lab's names, and their study."""
    data = valcard.simulate(write_study(directory / "source.yaml", EZDM, **changes))
    data = data.assign(mean_rt=data["mean_rt"] * 1e3, var_rt=data["var_rt"] * 1e6)
    data.rename(columns={"subject": "Participant"}).to_csv(directory / "pilot.csv", index=False)
    return load_study(valcard.new(directory, pilot=directory / "pilot.csv", model="ezdm"))


def test_round_trip(tmp_path):
    study = planned(
        tmp_path,
        design={"subjects": 150, "trials": 300},
        truth__subject__correlation={"drift~bound": 0.5},
    )
    truth = study.designs[0].point.truth
    assert 300 in {each.point.design.trials for each in study.designs}
    # Each tolerance is about four standard errors.
    assert truth.population == pytest.approx(EZDM["truth"]["population"], rel=0.07)
    assert truth.subject.sd == pytest.approx(EZDM["truth"]["subject"]["sd"], rel=0.27)
    expected = {"drift~bound": 0.5, "drift~ndt": 0, "bound~ndt": 0}
    assert truth.subject.correlation == pytest.approx(expected, abs=0.33)


def test_round_trip_with_conditions(tmp_path):
    factors = {
        "age": {"levels": ["old", "young"], "between": "subject"},
        "load": {"levels": ["high", "low"]},
    }
    study = planned(
        tmp_path,
        design={"subjects": 40, "trials": 200, "factors": factors},
        truth__population={**EZDM["truth"]["population"], "drift.load": 0.5, "bound.age": -0.5},
    )
    point = study.designs[0].point
    assert point.design.model_dump(mode="json", exclude_defaults=True)["factors"] == factors
    assert point.design.trials == 200
    assert point.truth.population["drift.load"] == pytest.approx(0.5, abs=0.14)
    assert point.truth.population["bound.age"] == pytest.approx(-0.5, abs=0.26)
    ((term, effect),) = study.settings.targets.assurance.items()
    sweep = [each.values[f"population.{term}"] for each in study.designs]
    assert np.ptp(sweep) == pytest.approx(2 * 1.96 * effect.se, rel=0.15)
    assert "CHECK: estimated at or near 0" in study.document.path.read_text()
