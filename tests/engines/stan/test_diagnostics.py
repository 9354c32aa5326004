import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st

from valcard.engines.stan.diagnostics import diagnose, sorted_quantiles


def autoregressive(rng, shape, memory):
    draws = rng.standard_normal(shape)
    for step in range(1, shape[-1]):
        draws[..., step] += memory * draws[..., step - 1]
    return draws


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    seed=st.integers(0, 1000),
    chains=st.integers(2, 5),
    length=st.integers(50, 400),
    memory=st.floats(-0.7, 0.98),
    shift=st.sampled_from([0, 0.3, 3]),
    decimals=st.sampled_from([1, 12]),
)
def test_diagnostics_are_those_of_arviz(seed, chains, length, memory, shift, decimals):
    draws = autoregressive(np.random.default_rng(seed), (3, chains, length), memory)
    draws[:, 0] += shift
    draws = draws.round(decimals)
    found = diagnose(draws)
    assert found.rhat == pytest.approx(array_stats.rhat(draws), rel=1e-6)
    assert found.ess_bulk == pytest.approx(array_stats.ess(draws, method="bulk"), rel=1e-6)
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    assert found.ess_tail == pytest.approx(tail, rel=1e-6)


def test_the_ess_of_an_autoregression_has_its_closed_form():
    draws = autoregressive(np.random.default_rng(1), (100, 4, 2000), 0.5)
    assert diagnose(draws).ess_bulk.mean() == pytest.approx(8000 * 0.5 / 1.5, rel=0.03)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_only_the_degenerate_quantities_get_no_number(value):
    draws = np.random.default_rng(1).standard_normal((3, 4, 100))
    draws[0] = 2.5
    draws[1, 2, 7] = value
    assert np.isnan(diagnose(draws)).tolist() == [[True, True, False]] * 3


def test_sorted_quantiles_are_numpys():
    rows = np.sort(np.random.default_rng(1).random((3, 77)))
    shares = (0.025, 0.5, 0.975)
    assert sorted_quantiles(rows, shares) == pytest.approx(np.quantile(rows, shares, axis=1))
