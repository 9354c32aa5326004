"""What the diffusion model accepts, and all of it that needs no Stan."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.models.ezdm.support import FACTORS, analysis, column, point, simulate_and_fit
from valcard.errors import InputError
from valcard.models.ezdm import model
from valcard.models.ezdm.closed_form import solve_cells
from valcard.models.ezdm.likelihood import draw_summaries
from valcard.models.ezdm.trials import simulate_trials
from valcard.study.schema import Settings

CLOSED_FORM = {"estimator": "closed-form"}


@pytest.mark.parametrize(
    ("study", "place", "message"),
    [
        (point({"ndt": 300}), "truth.population.ndt", "milliseconds. Give it in seconds: 0.3"),
        (point({"bound": 0}), "truth.population.bound", "above 0"),
        (point({"drift": 150}), "truth.population.drift", "from -30 to 30"),
        (point({"drfit": 1}), "truth.population.drfit", "Did you mean 'drift'"),
        (point(sd={"ndt": 50}), "truth.subject.sd.ndt", "log scale"),
        (point({"ndt.load": 40}, factors=FACTORS), "truth.population.ndt.load", "log scale"),
        (
            point(sd={"bound.group": 1}, factors=FACTORS),
            "truth.subject.sd.bound.group",
            "not a term",
        ),
        (point(trials=2), "design.trials", "at least 3 trials"),
        (point(trials=10, missing=0.9), "design.trials", "after the missing"),
        (point(items=10), "design.items", "only mixed models"),
        (point(factors={"rt": FACTORS["load"]}), "design.factors.rt", "taken"),
    ],
)
def test_bad_truth_names_its_key(study, place, message):
    with pytest.raises(InputError, match=message) as raised:
        model.check_truth(study)
    assert ".".join(raised.value.place) == place


@pytest.mark.parametrize(
    ("options", "place", "message"),
    [
        ({"likelyhood": "textbook"}, "likelyhood", "Did you mean 'likelihood'"),
        ({"varying": ["ntd"]}, "varying", "not a term"),
        ({"priors": {"population": {"ndt": "gamma(2, 1)"}}}, "priors.population.ndt", "cannot be"),
        ({"priors": {"sd": {"ndt": "normal(0, -1)"}}}, "priors.sd.ndt", "above 0"),
        ({"priors": {"correlation": "lkj"}}, "priors.correlation", r"lkj\(shape\)"),
        (CLOSED_FORM | {"likelihood": "textbook"}, "likelihood", "no options"),
    ],
)
def test_bad_options_name_their_key(options, place, message):
    with pytest.raises(InputError, match=message) as raised:
        analysis(point().design, options)
    assert ".".join(raised.value.place) == f"analyses.only.{place}"


def test_the_default_analysis_is_maximal():
    design = point(factors=FACTORS).design
    priors = model.analyses(Settings(model="ezdm"), design)["hierarchical"]["priors"]
    assert len(priors["population"]) == 12
    assert list(priors["sd"]) == ["drift", "bound", "ndt", "drift.load", "bound.load", "ndt.load"]
    assert priors["correlation"] == "lkj(2)"


def test_calibration_narrows_the_priors_that_the_study_does_not_set():
    study = {
        "model": "ezdm",
        "priors": {"sd": {"ndt": "Normal( 0,.25 )", "bound": "normal(0, 1)"}},
        "calibration": {"priors": {"sd": {"bound": "normal(0, 0.1)"}}},
    }
    priors = model.calibration_analysis(Settings.read(study), point().design)["priors"]
    assert list(priors["population"].values())[:2] == ["normal(0, 2)", "normal(0, 0.5)"]
    assert list(priors["sd"].values()) == ["normal(0, 0.5)", "normal(0, 0.1)", "normal(0, 0.25)"]


def test_zero_effects_leave_the_truth_but_a_zero_drift_stays():
    truth = model.check_truth(point({"drift": 0, "drift.load": 0}, {"ndt": 0}, factors=FACTORS))
    assert truth.population == {"drift": 0, "bound": 1, "ndt": 0.3}
    assert list(truth.subject.sd) == ["drift", "bound"]


def test_calibrations_summaries_have_the_moments_of_real_trials():
    rng, cells = np.random.default_rng(1), 40_000
    values = {name: np.full(cells, v) for name, v in point().truth.population.items()}
    drawn = draw_summaries(values, np.full(cells, 20), 1, rng)
    rt = simulate_trials({name: v[:, None] for name, v in values.items()}, 20, rng)["rt"]
    ours = np.array([drawn["mean_rt"], drawn["var_rt"]])
    real = np.array([rt.mean(axis=1), rt.var(axis=1, ddof=1)])
    assert ours.mean(axis=1) == pytest.approx(real.mean(axis=1), rel=0.02)
    assert np.cov(ours) == pytest.approx(np.cov(real), rel=0.08)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(drift=st.floats(0.2, 4), sign=st.sampled_from([-1, 1]), bound=st.floats(0.4, 2.5))
def test_the_closed_form_inverts_the_ez_equations(drift, sign, bound):
    drift *= sign
    y = -drift * bound
    e = np.exp(y)
    data = {
        "n_trials": 1e9,
        "n_upper": np.array([1e9 / (1 + e)]),
        "mean_rt": 0.4 + bound / (2 * drift) * (1 - e) / (1 + e),
        "var_rt": bound / (2 * drift**3) * (2 * y * e - e**2 + 1) / (1 + e) ** 2,
    }
    assert solve_cells(data)[:, 0] == pytest.approx([drift, np.log(bound), np.log(0.4)], abs=1e-7)


def test_the_closed_form_is_finite_at_chance_at_ceiling_and_with_an_outlier():
    data = {"n_trials": 20, "n_upper": np.array([10, 20, 0, 15]), "mean_rt": 0.6}
    solved = solve_cells(data | {"var_rt": np.array([1 / 24, 0.01, 0.01, 5])})
    assert np.isfinite(solved).all()
    assert solved[:, 0] == pytest.approx([0, 0, np.log(0.35)])
    assert solved[0, 1] == pytest.approx(-solved[0, 2])


def test_closed_form_effects_are_t_tests_and_need_no_cmdstan(monkeypatch):
    monkeypatch.setenv("CMDSTAN", "nowhere")
    study = point({"drift.load": 0.3}, factors={"load": FACTORS["load"]})
    simulated, fit = simulate_and_fit(study, CLOSED_FORM)
    high, low = solve_cells(simulated.data)[0].reshape(-1, 2).T
    test, key = stats.ttest_rel(low, high), ("population", "drift.load", "")
    assert column(fit.estimates, "p")[key] == pytest.approx(test.pvalue)
    assert column(fit.estimates, "lower")[key] == pytest.approx(test.confidence_interval().low)
    assert not model.needs_compiling(CLOSED_FORM)
    assert model.versions(CLOSED_FORM) == {}


def test_the_recorded_truth_is_what_the_trials_came_from():
    effects = {"drift.load": 0.5, "bound.group": 0.4, "ndt.group:load": 0.3}
    study = point(effects, {"drift.load": 0.3}, subjects=4, trials=200_000, factors=FACTORS)
    simulated, fit = simulate_and_fit(study, CLOSED_FORM)
    truth = pd.Series(column(simulated.truth, "truth"))["subject"]
    found = pd.Series(column(fit.estimates, "estimate"))["subject"]
    assert (found - truth).abs().max() < 0.04
    assert truth["ndt.load"].tolist() == pytest.approx([-0.15, -0.15, 0.15, 0.15])


def test_prior_predictions_are_finite_even_under_the_cauchy_prior():
    design, rng = point(factors=FACTORS).design, np.random.default_rng(1)
    predict = model.prior_predictor(design, analysis(design))
    predictions = pd.concat(pd.DataFrame(predict(rng)) for _ in range(200))
    assert predictions.shape == (2000, 3)
    assert np.isfinite(predictions).all(axis=None)
    assert predictions.accuracy.mean() == pytest.approx(0.5, abs=0.07)
