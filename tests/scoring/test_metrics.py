import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.scoring.synthetic import normal_rows, write_study
from valcard.scoring.metrics import metrics_table


def estimates(replication, level="population", **columns):
    labels = {"analysis": "main", "level": level, "group": "", "term": "a"}
    return pd.DataFrame({"subjects": 10, "replication": replication, **labels, **columns})


def measured(table, fits=None):
    return metrics_table(table, fits).set_index("metric")


FOUR = estimates(
    [1, 2, 3, 4],
    truth=2.0,
    estimate=[1.0, 3.0, 6.0, -2.0],
    se=[1.0, 1.0, 2.0, 2.0],
    lower=[0.0, 2.0, 3.0, -3.0],
    upper=[3.0, 4.0, 9.0, -1.0],
    p=[0.2, 0.05, 0.01, 0.001],
)


@pytest.mark.parametrize(
    ("metric", "value", "mcse", "n"),
    [
        ("bias", 0, np.sqrt(34 / 3 / 4), 4),
        ("rmse", np.sqrt(8.5), np.sqrt(75 / 4) / (2 * np.sqrt(8.5)), 4),
        ("width", 3.25, np.sqrt(10.75 / 3 / 4), 4),
        ("coverage", 0.5, 0.25, 4),
        ("detection", 0.5, 0.25, 4),
        ("mean_se", 1.5, np.sqrt(1 / 3 / 4), 4),
        ("sign_error", 0.5, np.sqrt(0.125), 2),
        ("exaggeration", 2, 1, 2),
    ],
)
def test_a_case_worked_by_hand(metric, value, mcse, n):
    assert list(measured(FOUR).loc[metric, ["value", "mcse", "n"]]) == pytest.approx(
        [value, mcse, n]
    )


def test_a_failed_fit_is_not_counted_as_a_miss():
    fits = pd.DataFrame({"subjects": 10, "replication": range(1, 7), "analysis": "main"})
    fits["status"] = ["ok"] * 4 + ["error"] * 2
    assert list(measured(FOUR, fits).loc["detection", ["value", "n"]]) == [0.5, 4]


def test_doubtful_fits_are_included_and_their_weight_is_shown():
    fits = FOUR[["subjects", "replication", "analysis"]].assign(
        status=["unconverged", "ok", "ok", "ok"],
        singular=pd.array([None, True, False, False], dtype="boolean"),
    )
    row = measured(FOUR, fits).loc["detection"]
    assert [row.value, row.value_converged, row.value_regular] == pytest.approx([1 / 2, 2 / 3, 1])


def test_an_sd_of_zero_has_bias_but_no_coverage():
    table = measured(FOUR.assign(level="sd", truth=0.0))
    assert table.loc["bias", "value"] == 2
    assert not {"coverage", "detection"} & set(table.index)


def test_subject_metrics_match_numpy_replication_by_replication():
    rng = np.random.default_rng(3)
    truth, mean, sd = rng.normal(size=(3, 12)), rng.normal(size=(3, 12)), rng.random((3, 12))
    mean += truth
    columns = normal_rows(truth.ravel(), mean.ravel(), sd.ravel())
    columns |= {"truth": np.exp(truth).ravel(), "estimate": np.exp(mean).ravel()}
    table = measured(estimates(np.repeat([1, 2, 3], 12), "subject", **columns))["value"]
    natural = stats.pearsonr(np.exp(truth), np.exp(mean), axis=1).statistic
    spread = mean.var(axis=1, ddof=1)
    assert table["r"] == pytest.approx(np.tanh(np.arctanh(natural).mean()))
    assert table["reliability_true"] == pytest.approx(
        np.mean(stats.pearsonr(truth, mean, axis=1).statistic ** 2)
    )
    assert table["reliability_model"] == pytest.approx(
        np.mean(spread / (spread + (sd**2).mean(axis=1)))
    )


def test_subjects_who_do_not_differ_have_no_r_and_estimates_that_do_not_have_zero():
    varied, same = np.arange(6.0), np.full(6, 0.1)
    assert "r" not in measured(estimates(1, "subject", truth=same, estimate=varied)).index
    assert measured(estimates(1, "subject", truth=varied, estimate=same)).loc["r", "value"] == 0


def test_a_z_test_gives_its_closed_forms(tmp_path):
    results = write_study(tmp_path, subjects=(25,), effects=(0.4,), replications=4000)
    table = results.read("metrics").set_index(["level", "term", "metric"])
    expected = {
        ("population", "load", "detection"): stats.norm.cdf(2 - 1.96) + stats.norm.cdf(-2 - 1.96),
        ("population", "load", "rmse"): 0.2,
        ("population", "load", "empirical_se"): 0.2,
        ("population", "load", "coverage"): 0.95,
        ("population", "load", "coverage50"): 0.5,
        ("subject", "Intercept", "coverage"): 0.95,
        ("subject", "Intercept", "rmse"): np.sqrt(0.5),
    }
    for key, value in expected.items():
        assert abs(table.loc[key, "value"] - value) < 3.5 * table.loc[key, "mcse"], key


def test_the_function_for_python_users_gives_the_stored_table(tmp_path):
    results = write_study(tmp_path, replications=20, unconverged=0.2, analyses={"a": 1, "b": 2})
    table = metrics_table(results.read("estimates"), results.read("fits"))
    pd.testing.assert_frame_equal(table, results.read("metrics"), check_dtype=False)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 12), st.floats(0.01, 100))
def test_metrics_ignore_row_order_and_follow_the_unit(seed, replications, unit):
    rng = np.random.default_rng(seed)
    estimate, numbers = rng.normal(1, 1, replications), np.arange(1, replications + 1)
    plain = measured(estimates(numbers, **normal_rows(1.0, estimate, 0.7)))
    scaled = estimates(numbers, **normal_rows(unit, estimate * unit, 0.7 * unit))
    scaled = measured(scaled.sample(frac=1, random_state=seed))["value"]
    for metric, power in {"bias": 1, "rmse": 1, "width": 1, "coverage": 0, "detection": 0}.items():
        assert scaled[metric] == pytest.approx(plain.loc[metric, "value"] * unit**power)
    assert plain.loc["rmse", "value"] >= abs(plain.loc["bias", "value"]) - 1e-12
    assert not (plain["lower"] > plain["value"]).any()
    assert not (plain["upper"] < plain["value"]).any()
