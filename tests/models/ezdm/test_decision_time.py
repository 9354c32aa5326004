"""The cumulants in Python and in Stan, and the simulator, against exact values."""

from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.models.ezdm.support import REFERENCE, log_density
from valcard.engines.stan.program import Program
from valcard.models.ezdm.cumulants import cumulants, stan_rules
from valcard.models.ezdm.summaries import summarise_trials
from valcard.models.ezdm.trials import simulate_trials

EXACT = pd.read_csv(REFERENCE / "cumulants.csv")
X = (EXACT.drift * EXACT.bound / 2).to_numpy()
UNIT = (EXACT.bound**2 / 4).to_numpy()


def test_python_cumulants_are_exact():
    for order, found in enumerate(cumulants(X), 1):
        assert found * UNIT**order == pytest.approx(EXACT[f"k{order}"], rel=1e-11, abs=0)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_stan_cumulants_and_gradients_are_exact(order, tmp_path):
    executable = Program(Path(__file__).with_name("cumulants.stan"), optimise=True).compile()
    # Just inside its reach, each rule is at its worst.
    x = np.concatenate([X, 0.999 * stan_rules()["rule_reach"] ** 0.5])
    value, slope = log_density(executable, stan_rules() | {"order": order}, x[:, None], tmp_path).T
    assert value[: len(X)] * UNIT**order == pytest.approx(EXACT[f"k{order}"], rel=1e-8, abs=0)
    assert value == pytest.approx(cumulants(x)[order - 1], rel=1e-8, abs=0)
    # Differentiating the sum over the exponentials' means gives the next such sum.
    means = 2 / (x[:, None] ** 2 + (np.pi * np.arange(0.5, 200_000)) ** 2)
    exact = -x * factorial(order) * (means ** (order + 1)).sum(axis=1)
    assert slope == pytest.approx(exact, rel=3e-6, abs=0)


def trials(drift, bound, count):
    values = {"drift": drift, "bound": bound, "ndt": 0.3}
    columns = {name: np.full((1, 1), float(value)) for name, value in values.items()}
    made = simulate_trials(columns, count, np.random.default_rng(1))
    return made["rt"][0] - 0.3, made["upper"][0]


@pytest.mark.parametrize(
    "row", list(EXACT.itertuples()), ids=lambda row: f"{row.drift}-{row.bound}"
)
def test_simulated_trials_have_the_exact_cumulants_and_accuracy(row):
    time, upper = trials(row.drift, row.bound, 200_000)
    batches = time.reshape(100, -1)
    for order in (1, 2, 3, 4):
        found = stats.kstat(batches, order, axis=1)
        assert abs(found.mean() - getattr(row, f"k{order}")) < 4.5 * stats.sem(found)
    accuracy = 1 / (1 + np.exp(-row.drift * row.bound))
    assert stats.binomtest(upper.sum(), len(upper), accuracy).pvalue > 1e-4


@pytest.mark.parametrize(("drift", "bound"), [(0, 1), (-1.5, 1), (4, 2.5)])
def test_simulated_times_follow_the_first_passage_distribution(drift, bound):
    k = np.arange(1, 400, 2)[:, None]
    rate = (drift**2 + (k * np.pi / bound) ** 2) / 2
    weight = 2 * np.pi / bound**2 * np.cosh(drift * bound / 2) * k * (-1.0) ** (k // 2) / rate
    time, _ = trials(drift, bound, 30_000)
    assert stats.kstest(time, lambda t: 1 - (weight * np.exp(-rate * t)).sum(axis=0)).pvalue > 1e-3


def test_summaries_are_those_of_pandas():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"cell": [0] * 5 + [1] + [3] * 9, "rt": 1e4 + rng.random(15)})
    table["upper"] = rng.random(15) < 0.5
    found = pd.DataFrame(summarise_trials(*(table[name].to_numpy() for name in table), 4))
    expected = table.groupby("cell").agg(
        n_trials=("rt", "size"),
        n_upper=("upper", "sum"),
        mean_rt=("rt", "mean"),
        var_rt=("rt", "var"),
    )
    pd.testing.assert_frame_equal(found.drop(2), expected, check_names=False)
    assert found.n_trials[2] == 0
