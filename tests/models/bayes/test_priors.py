import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from valcard.errors import InputError
from valcard.models.bayes import priors
from valcard.models.bayes.priors import CorrelationPrior, Prior, covariance_root


@pytest.mark.parametrize(
    ("text", "positive", "exact"),
    [
        ("normal(-1.5, 0.5)", False, stats.norm(-1.5, 0.5)),
        ("cauchy(1, 2)", False, stats.cauchy(1, 2)),
        ("student_t(5, 0, 2.5)", False, stats.t(5, 0, 2.5)),
        ("logistic(1, 2)", False, stats.logistic(1, 2)),
        ("normal(0, 0.3)", True, stats.halfnorm(0, 0.3)),
        ("normal(0.2, 0.4)", True, stats.truncnorm(-0.5, np.inf, 0.2, 0.4)),
        ("cauchy(0, 1)", True, stats.halfcauchy()),
        ("exponential(2)", True, stats.expon(0, 0.5)),
        ("gamma(3, 4)", True, stats.gamma(3, 0, 0.25)),
    ],
)
def test_quantiles_and_sds_are_scipys(text, positive, exact):
    prior, shares = Prior.read(text, positive), np.array([0.001, 0.025, 0.4, 0.975, 0.999])
    assert prior.quantile(shares) == pytest.approx(exact.ppf(shares), rel=1e-3)
    sd = exact.std() if np.isfinite(exact.std()) else np.nan
    assert prior.sd == pytest.approx(sd, rel=1e-4, nan_ok=True)


@pytest.mark.parametrize(("shape", "size"), [(2, 2), (1, 3), (2, 6)])
def test_every_drawn_correlation_has_the_lkj_marginal(shape, size):
    prior, rng = CorrelationPrior(shape, size), np.random.default_rng(1)
    partials = np.array([prior.draw_partials(rng) for _ in range(3000)])
    root = covariance_root(np.ones((3000, size)), partials)
    exact = stats.beta(shape - 1 + size / 2, shape - 1 + size / 2, -1, 2)
    for drawn in (root @ root.mT)[:, *np.triu_indices(size, 1)].T:
        assert stats.kstest(drawn, exact.cdf).pvalue > 1e-4
    assert (prior.sd, prior.width) == pytest.approx((exact.std(), 2 * exact.ppf(0.975)), rel=1e-4)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    name=st.sampled_from([*priors.SD_FAMILIES, "Normal", "uniform", ""]),
    arguments=st.lists(st.sampled_from(["0", "1", "-2", ".5", "1e3", "nan", "x", ""]), max_size=4),
)
def test_a_prior_is_refused_or_usable(name, arguments):
    try:
        text = priors.tidy(f"{name}({','.join(arguments)})", priors.SD_FAMILIES, ("here",))
    except InputError as error:
        assert error.place == ("here",)
    else:
        assert priors.tidy(text, priors.SD_FAMILIES, ()) == text
        assert 0 < Prior.read(text, positive=True).width < np.inf
