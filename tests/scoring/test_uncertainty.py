import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from valcard.scoring import uncertainty

counts = st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(derandomize=True, deadline=None)
@given(counts)
def test_intervals_of_a_share_match_scipy(count):
    hits, n = count
    reference = stats.binomtest(hits, n)
    assert uncertainty.wilson(hits / n, n) == pytest.approx(
        reference.proportion_ci(method="wilson"), abs=1e-9
    )
    assert uncertainty.exact_bounds(hits / n, n, 0.025) == pytest.approx(
        reference.proportion_ci(), abs=1e-9
    )


@settings(derandomize=True, deadline=None)
@given(counts)
def test_independent_trials_get_the_plain_wilson_interval(count):
    hits, n = count
    measure = uncertainty.share((np.arange(n) < hits) * 1.0, np.ones(n))
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert (measure.lower, measure.upper) == pytest.approx(expected, abs=1e-9)


def test_a_mean_leaves_out_missing_values_and_has_a_t_interval():
    measure = uncertainty.mean(np.array([1.0, 2.0, np.nan, 6.0]))
    assert (measure.value, measure.n) == (3, 3)
    assert measure.mcse == pytest.approx(np.sqrt(7 / 3))
    assert (measure.lower, measure.upper) == pytest.approx(
        stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    )


def test_correlations_are_averaged_on_fishers_scale_with_weights():
    measure = uncertainty.correlation(np.tanh([0.5, 1.0]), np.array([13.0, 33.0]))
    z = (10 * 0.5 + 30 * 1.0) / 40
    assert measure.value == pytest.approx(np.tanh(z))
    assert measure.lower == pytest.approx(np.tanh(z - 1.959964 / np.sqrt(40)))


@pytest.mark.parametrize("replications", [5, 25])
def test_intervals_allow_for_dependence_among_the_subjects_of_a_fit(replications):
    rng = np.random.default_rng(1)
    shares = rng.binomial(50, rng.beta(9, 1, (4000, replications))) / 50
    measure = uncertainty.share(shares, np.full(shares.shape, 50.0))
    assert np.mean((measure.lower <= 0.9) & (measure.upper >= 0.9)) > 0.93
    lower, upper = uncertainty.wilson(measure.value, 50 * replications)
    assert np.mean((lower <= 0.9) & (upper >= 0.9)) < 0.7
